"""A YAML file with one sorted record on each line, which git can merge line by line."""

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_text, shown, write_atomically
from dbt_lineage_guard.system.yaml_files import MAX_YAML_BYTES, parse_yaml
from dbt_lineage_guard.system.yaml_text import yaml_text

Record = TypeVar("Record", bound=Struct)


def read_records(path: Path, key: str, kind: type[Record], version: int) -> list[Record]:
    if not path.exists():
        return []
    text = read_text(path, MAX_YAML_BYTES)
    if marker := re.search(r"^(<{7}|>{7}) ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(
            f"{shown(path)}:{line}: has an unfinished merge. Keep both sides' lines and delete the markers."
        )
    document = parse_yaml(text, shown(path))
    if (
        not isinstance(document, dict)
        or not isinstance(document.get("version"), int)
        or document.keys() - {"version", key}
    ):
        raise InputError(f"{shown(path)}: must have `version`, `{key}` and nothing else. Restore it, or delete it.")
    if document["version"] > version:
        raise InputError(f"{shown(path)}: version {document['version']} is newer than this release reads; upgrade it")
    try:
        return msgspec.convert(document.get(key) or [], list[kind])  # type: ignore[valid-type]
    except msgspec.ValidationError as error:
        index = re.search(r"\$\[(\d+)\]", str(error))
        starts = [number for number, line in enumerate(text.splitlines(), start=1) if re.match(r"\s{0,2}- ", line)]
        line = starts[int(index[1])] if index and int(index[1]) < len(starts) else 1
        raise InputError(f"{shown(path)}:{line}: {error}") from error


def write_records(path: Path, key: str, records: Iterable[Struct], version: int, header: str) -> None:
    """Writes the records, and keeps each comment that people added with the record that it stands on or above."""
    above, beside = _comments(read_text(path) if path.exists() else f"# {header}\n")
    lines = [*above.pop("", []), f"version: {version}", f"{key}:"]
    for record in records:
        fields = msgspec.to_builtins(record, builtin_types=[date])
        lines += [f"  {comment}" for comment in above.pop(fields["id"], [])]
        lines.append(f"  - {yaml_text(fields, plain='[a-z][a-z-]*')}{beside.get(fields['id'], '')}")
    lines += [comment for comments in above.values() for comment in comments]
    newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    write_atomically(path, newline.join([*lines, ""]).encode())


def _comments(text: str) -> tuple[dict[str, list[str]], dict[str, str]]:
    above: dict[str, list[str]] = {}
    beside: dict[str, str] = {}
    pending: list[str] = []
    for line in text.splitlines():
        record = re.match(r"\s*- \{?id: \W?(\w+)", line)
        if line.lstrip().startswith("#"):
            pending.append(line.strip())
        elif record or line.startswith("version"):
            above.setdefault(record[1] if record else "", []).extend(pending)
            pending = []
            if record and (comment := re.search(r"\}(\s+#[^\"]*)$", line)):
                beside[record[1]] = comment[1]
    above.setdefault("end" if above else "", []).extend(pending)
    return above, beside
