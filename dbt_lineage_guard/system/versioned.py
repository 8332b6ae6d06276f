"""JSON files of ours that begin with their format and its version."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_json_bytes, shown

T = TypeVar("T")


class _Head(msgspec.Struct):
    format: str = ""
    format_version: int = 0


def read_versioned(path: Path, kind: type[T], name: str, version: int, advice: str) -> T | None:
    """None if there is no such file."""
    if not os.path.exists(path):
        return None
    data = read_json_bytes(path)
    try:
        head = msgspec.json.decode(data, type=_Head)
        if head.format != name or head.format_version < 1:
            raise ValueError(f"its format is not {name}")
        if head.format_version > version:
            raise InputError(
                f"{shown(path)}: version {head.format_version} is newer than this release reads; "
                "upgrade dbt-lineage-guard"
            )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{shown(path)}: cannot be used: {_cause(error, data)}. {advice}") from error


def _cause(error: Exception, data: bytes) -> str:
    if b"\n<<<<<<< " in data:
        return "it has an unfinished merge"
    return "it is empty or cut short" if "truncated" in str(error) else str(error)
