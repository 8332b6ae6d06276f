"""The file of `runs pull`: a line with its version, and then one try of a task on each line."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.runs import PULLED_FORMAT, PULLED_VERSION, PulledTry
from dbt_lineage_guard.system.files import MAX_FILE_BYTES, read_text, shown, write_atomically


class _Head(msgspec.Struct):
    format: str
    format_version: int
    pulled_at: datetime | None = None


class Pulled(NamedTuple):
    at: datetime | None
    tries: list[PulledTry]


def read_pulled(path: Path) -> Pulled:
    lines = read_text(path, MAX_FILE_BYTES).split("\n") if os.path.exists(path) else []
    head, tries = None, []
    for number, line in enumerate(lines, start=1):
        try:
            if head and line.strip():
                tries.append(msgspec.json.decode(line, type=PulledTry))
            elif line.strip():
                head = msgspec.json.decode(line, type=_Head)
                if head.format != PULLED_FORMAT:
                    raise ValueError(f"its format is not {PULLED_FORMAT}")
                if head.format_version > PULLED_VERSION:
                    raise InputError(f"{shown(path)}: its version is newer than this release reads; upgrade it")
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(
                f"{shown(path)}:{number}: is not as `runs pull` wrote it ({error}). Move it away."
            ) from error
    return Pulled(head.pulled_at if head else None, tries)


def write_pulled(path: Path, at: datetime, tries: Iterable[PulledTry]) -> None:
    lines = [_Head(PULLED_FORMAT, PULLED_VERSION, at), *sorted(tries, key=lambda attempt: attempt.key)]
    write_atomically(path, msgspec.json.Encoder().encode_lines(lines))
