"""lineage_guard_baseline.yml"""

from collections.abc import Iterable
from pathlib import Path

from dbt_lineage_guard.model.decisions import Adopted
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.decided import extent_of
from dbt_lineage_guard.system.yaml_records import read_records, write_records

BASELINE_NAME = "lineage_guard_baseline.yml"
_VERSION = 1
_HEADER = "Findings that were there already, which `lineage-guard check` leaves out. Commit this file."


def read_baseline(root: Path) -> dict[str, Adopted]:
    return {entry.id: entry for entry in read_records(root / BASELINE_NAME, "findings", Adopted, _VERSION)}


def write_baseline(root: Path, findings: Iterable[Finding]) -> None:
    read_baseline(root)  # Refuses a file of a newer release rather than replacing it.
    ordered = sorted(findings, key=lambda entry: (entry.job or "", entry.relation or "", entry.rule, entry.includes))
    records = (
        Adopted(entry.id, entry.rule, entry.job, entry.relation, entry.severity, extent_of(entry).includes)
        for entry in ordered
    )
    write_records(root / BASELINE_NAME, "findings", records, _VERSION, _HEADER)
