"""The JSON files that dbt writes beside the manifest."""

from pathlib import Path
from typing import TypeVar

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_json_bytes, shown

T = TypeVar("T")


def read_artifact(path: Path, kind: type[T], name: str) -> T:
    try:
        return msgspec.json.decode(read_json_bytes(path), type=kind)
    except msgspec.ValidationError as cause:
        raise InputError(f"{shown(path)}: it is not dbt's {name} ({cause})") from cause
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as cause:
        raise InputError(f"{shown(path)}: it is cut short or is not JSON ({cause})") from cause
