"""`external`: records in the configuration that the tables of a cause are loaded from outside."""

from collections.abc import Sequence

from msgspec.structs import replace

from dbt_lineage_guard.config.editing import record_external
from dbt_lineage_guard.features.check.results import CheckResult, ExternalResult
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import seconds_in
from dbt_lineage_guard.model.settings import External, Workspace
from dbt_lineage_guard.reconciler.rules import rule_of
from dbt_lineage_guard.system.files import relative


def refuse_vague_entry(entry: External) -> None:
    if entry.static == bool(entry.fresh_within):
        raise InputError("give either --fresh-within, or --static for tables that never change")
    if entry.fresh_within and not seconds_in(entry.fresh_within):
        raise InputError(f"--fresh-within {entry.fresh_within}: give a duration such as 90m, 6h or 2d")


def list_as_external(workspace: Workspace, result: CheckResult, ids: Sequence[str], like: External) -> ExternalResult:
    """Adds an entry like `like` for each table. A pattern for their schema would hide the next one too."""
    names = sorted({name for typed in ids for name in _tables_without_a_writer(typed, result)})
    entries = [replace(like, relation=name.replace("[", "[[]")) for name in names]
    return ExternalResult(relative(record_external(workspace.root, entries), workspace.root), tuple(names))


def _tables_without_a_writer(typed: str, result: CheckResult) -> list[str]:
    _, findings = result.named(typed)
    if any(finding.writers or "external-entry" not in rule_of(finding).remedies for finding in findings):
        raise InputError(f"{typed} is not about tables that no job writes; `lineage-guard explain {typed}` shows it")
    return [finding.relation for finding in findings if finding.relation]
