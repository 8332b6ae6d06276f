"""`external`: records in the configuration that the tables of a cause are loaded from outside."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.config.loading import find_config
from dbt_lineage_guard.features.check.results import CheckResult, ExternalResult
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import seconds_in
from dbt_lineage_guard.model.settings import CONFIG_NAME, External, Workspace
from dbt_lineage_guard.reconciler.rules import rule_of
from dbt_lineage_guard.system.files import locked, read_text, relative, write_atomically
from dbt_lineage_guard.system.yaml_files import parse_yaml
from dbt_lineage_guard.system.yaml_text import yaml_text


def refuse_vague_entry(entry: External) -> None:
    if entry.static == bool(entry.fresh_within):
        raise InputError("give either --fresh-within, or --static for tables that never change")
    if entry.fresh_within and not seconds_in(entry.fresh_within):
        raise InputError(f"--fresh-within {entry.fresh_within}: give a duration such as 90m, 6h or 2d")


def record_external(workspace: Workspace, result: CheckResult, ids: Sequence[str], like: External) -> ExternalResult:
    """Adds an entry like `like` for each table. A pattern for their schema would hide the next one too."""
    names = sorted({name for typed in ids for name in _tables_without_a_writer(typed, result)})
    entries = [replace(like, relation=name.replace("[", "[[]")) for name in names]
    fields = [{key: value for key, value in msgspec.structs.asdict(entry).items() if value} for entry in entries]
    path = find_config(workspace.root) or workspace.root / CONFIG_NAME
    shown = relative(path, workspace.root)
    with locked(workspace.root):
        old = read_text(path).replace("\r\n", "\n") if path.exists() else ""
        new = _with_entries(old, shown, fields)
        if not _only_adds(old, new, fields):
            lines = "".join(f"\n  - {yaml_text(entry)}" for entry in fields)
            raise InputError(f"{shown}: its layout cannot be added to. Put these under `external` by hand:{lines}")
        newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        write_atomically(path, new.replace("\n", newline).encode())
    return ExternalResult(shown, tuple(names))


def _tables_without_a_writer(typed: str, result: CheckResult) -> list[str]:
    _, findings = result.named(typed)
    if any(finding.writers or "external-entry" not in rule_of(finding).remedies for finding in findings):
        raise InputError(f"{typed} is not about tables that no job writes; `lineage-guard explain {typed}` shows it")
    return [finding.relation for finding in findings if finding.relation]


def _with_entries(text: str, origin: str, entries: Sequence[dict[str, Any]]) -> str:
    """Puts the entries first under `external`, and leaves the rest of the text as it is."""
    document, items = parse_yaml(text, origin, positions=True), [yaml_text(entry) for entry in entries]
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
    if not document or "external" not in document:
        return "".join([*lines, "external:\n", *(f"  - {item}\n" for item in items)])
    listed = document["external"]
    if listed is not None and (not listed or listed.fa.flow_style()):
        row, column = document.lc.value("external")
        added = ", ".join(items) + (", " if listed else "")
        lines[row] = lines[row][: column + 1] + added + lines[row][column + 1 :]
    else:
        row, indent = document.lc.key("external")[0] + 1, " " * (listed.lc.col if listed else 2)
        lines[row:row] = [f"{indent}- {item}\n" for item in items]
    return "".join(lines)


def _only_adds(old: str, new: str, entries: Sequence[dict[str, Any]]) -> bool:
    before = parse_yaml(old, CONFIG_NAME) or {}
    try:
        return bool(parse_yaml(new, CONFIG_NAME) == {**before, "external": [*entries, *(before.get("external") or ())]})
    except InputError:
        return False
