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
    return short_id(rule, job or "", relation or "")


def short_id(*parts: str) -> str:
    """A digest of the parts. It is MD5, because the dbt macro makes the same ids and has no other hash."""
    return md5("\n".join(parts).encode(), usedforsecurity=False).hexdigest()[:12]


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
    # The model or SQL that reads, where that is not the task itself.
    read_location: Location | None = None
    # The faults that it stands for: the model with the hidden ref, or each read that relies on the broken sensor.
    includes: tuple[str, ...] = ()

    @property
    def shared_id(self) -> str:
        """The id of its rule, job and relation. Only hidden refs can have several findings for one of these."""
        return finding_id(self.rule, self.job, self.relation)


class Cause(Struct, frozen=True, kw_only=True):
    """The findings that one edit or one decision settles."""

    id: str
    severity: Severity
    summary: str
    # Their ids, the worst first.
    findings: tuple[str, ...]
    # The rule of the worst of them.
    rule: str
    # What goes wrong on a real day, where the schedules tell.
    effect: str | None = None
    # The edit, where it is made, and by whom.
    edit: str
    location: Location
    team: str | None = None
    # What the data reaches afterwards: how many tables, and which of dbt's exposures.
    downstream_tables: int = 0
    exposures: tuple[str, ...] = ()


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
    # The reads whose only wait is a sensor with dates that could not be computed. They are not in `reads_checked`.
    reads_unchecked: int = 0
    # The models that some job builds, or that need no building.
    models_built: int = 0
    # Why what was loaded is not production's pipeline.
    not_production: tuple[str, ...] = ()

    @property
    def is_complete(self) -> bool:
        return not (self.failed_files or self.nothing_to_check or self.not_production)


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
