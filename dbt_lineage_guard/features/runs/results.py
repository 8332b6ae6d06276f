"""What `observe`, `audit` and `runs pull` report."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Record
from dbt_lineage_guard.model.findings import Coverage, Disagreement
from dbt_lineage_guard.model.runs import Intake


class ObserveResult(Struct, frozen=True):
    path: str
    changed: bool
    intake: Intake
    # How many entries of each kind the file has.
    entries: dict[str, int]
    disagreements: tuple[Disagreement, ...]
    coverage: Coverage
    # Why nothing was written.
    incomplete: str | None = None
    warnings: tuple[str, ...] = ()


class AuditedNeed(Struct, frozen=True):
    job: str
    relation: str
    writers: tuple[str, ...]
    # The id of its finding, if it has one of its own.
    finding: str | None
    location: Location
    record: Record
    # How many of its stale reads were not reported before, and came after `--since`.
    new: int


class UnrecordedNeed(Struct, frozen=True):
    job: str
    relation: str
    # Whose runs are missing.
    lacks: Literal["reader", "writer"]


class AuditResult(Struct, frozen=True):
    # The worst first.
    needs: tuple[AuditedNeed, ...]
    # Unmet needs of which the records say nothing, and how many were left out as rejected.
    unrecorded: tuple[UnrecordedNeed, ...]
    rejected: int
    intake: Intake
    coverage: Coverage
    # Set when a clean result would mean nothing.
    nothing_to_audit: str | None = None
    warnings: tuple[str, ...] = ()

    def exit_status(self, *, allow_partial: bool = False) -> int:
        if (self.coverage.failed_files or self.nothing_to_audit) and not allow_partial:
            return 3
        return int(any(need.new for need in self.needs))


class PullResult(Struct, frozen=True):
    path: str
    airflow_version: str
    # Tries of task instances: how many the server gave, and how many the file now has.
    pulled: int
    kept: int
    warnings: tuple[str, ...] = ()
