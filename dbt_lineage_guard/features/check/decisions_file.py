"""lineage_guard_decisions.yml"""

from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.system.files import locked, read_text
from dbt_lineage_guard.system.yaml_records import read_records, write_records

DECISIONS_NAME = "lineage_guard_decisions.yml"
_VERSION = 1
_HEADER = "What was decided about lineage-guard's suggestions, one a line. Commit this file."


def read_decisions(root: Path) -> dict[str, Decision]:
    """A merge can leave two lines for one suggestion; the later decision holds."""
    records = read_records(root / DECISIONS_NAME, "decisions", Decision, _VERSION)
    return {
        record.id: record
        for record in sorted(records, key=lambda decision: (decision.date or date.min, decision.applied or date.min))
    }


def record_decisions(root: Path, decisions: Iterable[Decision]) -> None:
    new = {decision.id: decision for decision in decisions}
    with locked(root):
        merged = read_decisions(root) | new
        write_records(root / DECISIONS_NAME, "decisions", (merged[key] for key in sorted(merged)), _VERSION, _HEADER)


def decision_locations(root: Path, keys: Collection[str]) -> dict[str, Location]:
    lines = list(enumerate(read_text(root / DECISIONS_NAME).splitlines(), start=1)) if keys else []
    return {key: Location(DECISIONS_NAME, next((number for number, line in lines if key in line), 1)) for key in keys}
