"""What the commands report."""

from hashlib import md5
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Edge, Loader, Record
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Lineage

Severity = Literal["error", "warning", "info"]
Timing = Literal["same-dag", "same-tick", "clock-only", "other-cadence", "on-demand"]
FailOn = Literal["error", "warning", "info", "never"]

# Both run from worst to mildest.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
TIMINGS: tuple[Timing, ...] = ("same-dag", "same-tick", "clock-only", "other-cadence", "on-demand")


def finding_id(rule: str, job: str | None, relation: str | None) -> str:
    """MD5, because the dbt macro makes the same ids and has no other hash."""
    return md5("\n".join((rule, job or "", relation or "")).encode(), usedforsecurity=False).hexdigest()[:12]


class Finding(Struct, frozen=True, kw_only=True):
    id: str
    rule: str
    severity: Severity
    job: JobId | None
    relation: str | None
    # The views between the reader and the relation, nearest the reader first.
    via: tuple[str, ...] = ()
    writers: tuple[JobId, ...] = ()
    timing: Timing | None = None
    message: str
    location: Location
    # The way from reader to table, as people are shown it.
    chain: tuple[str, ...] = ()
    # The writers that decided the timing, and that a wait would be for.
    unawaited: tuple[JobId, ...] = ()
    team: str | None = None
    relation_team: str | None = None
    source: str | None = None
    # With --base: what the change did that brought it about.
    cause: str | None = None
    # From run records: how the need fared, the latest sight of the read, and who loads a table that no job writes.
    record: Record | None = None
    observed: Edge | None = None
    loaded_by: tuple[Loader, ...] = ()


class Coverage(Struct, frozen=True):
    dags: int
    jobs: int
    jobs_understood: int
    jobs_partial: int
    jobs_unknown: int
    models: int
    models_parsed: int
    reads_checked: int
    failed_files: tuple[LoadFailure, ...]
    # Set when a clean result would mean nothing.
    nothing_to_check: str | None = None

    @property
    def is_complete(self) -> bool:
        return not self.failed_files and not self.nothing_to_check


class JobSummary(Struct, frozen=True):
    job: JobId
    # Stored tables; `views_read` has the views that were looked through to reach them.
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    lineage: Lineage
    views_read: tuple[str, ...]
    views_defined: tuple[str, ...]
    guards: tuple[str, ...]
    dbt_nodes: tuple[str, ...]
    unknown: tuple[str, ...]
    operator: str
    team: str | None
    location: Location
    # Each relation that it names or was seen to use, and how that is known.
    edges: tuple[Edge, ...] = ()
    seconds: float | None = None


class Disagreement(Struct, frozen=True):
    """The code and the run records both seem to show all of a job's tables, and they differ."""

    job: JobId
    relation: str
    access: Literal["read", "write"]
    kind: Literal["only-observed", "never-observed"]
    last_seen: str | None = None
