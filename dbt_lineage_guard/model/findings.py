"""What the commands report."""

from hashlib import md5
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import LoadFailure, Location
from dbt_lineage_guard.model.evidence import Edge, Loader, Record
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
    job: str | None
    relation: str | None
    # The views between the reader and the relation, nearest the reader first.
    via: tuple[str, ...] = ()
    writers: tuple[str, ...] = ()
    timing: Timing | None = None
    message: str
    location: Location
    # The way from reader to table, as people are shown it.
    chain: tuple[str, ...] = ()
    # The writers that decided the timing, and that a wait would be for.
    unawaited: tuple[str, ...] = ()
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


class Comparison(Struct, frozen=True):
    """The earlier revision of `check --base`."""

    ref: str
    commit: str
    fixed: tuple[Finding, ...]
    # How many findings both revisions have, and the files that load in neither.
    unchanged: int
    still_failing: tuple[str, ...]


class CheckResult(Struct, frozen=True):
    findings: tuple[Finding, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    # How many findings were left out because they are in the baseline, or were rejected.
    baselined: int = 0
    rejected: int = 0
    base: Comparison | None = None

    def exit_status(self, fail_on: FailOn = "error", *, allow_partial: bool = False) -> int:
        excused = self.base.still_failing if self.base else ()
        has_failures = any(each.location.path not in excused for each in self.coverage.failed_files)
        if (has_failures or self.coverage.nothing_to_check) and not allow_partial:
            return 3
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return int(any(finding.severity in failing for finding in self.findings))


class JobSummary(Struct, frozen=True):
    job: str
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

    job: str
    relation: str
    access: Literal["read", "write"]
    kind: Literal["only-observed", "never-observed"]
    last_seen: str | None = None


class JobsResult(Struct, frozen=True):
    jobs: tuple[JobSummary, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()


class Oddity(Struct, frozen=True):
    """Run records of one kind that were odd or left out, with the first few places or names."""

    kind: str
    count: int
    examples: tuple[str, ...]


class Intake(Struct, frozen=True):
    """The run records that were read. `newest` is a day, in UTC."""

    files: int = 0
    records: int = 0
    newest: str | None = None
    oddities: tuple[Oddity, ...] = ()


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


class SqlFile(Struct, frozen=True):
    path: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    dynamic: bool
    unknown: tuple[str, ...]


class SqlResult(Struct, frozen=True):
    files: tuple[SqlFile, ...]


class Explanation(Struct, frozen=True):
    rule: str
    severity: str
    meaning: str
    fix: str
    finding: Finding | None = None


class Written(Struct, frozen=True):
    """A file that `init` or `probe` wrote, and what could not be loaded on the way."""

    path: str
    dags: int
    failed_files: tuple[LoadFailure, ...] = ()
    warnings: tuple[str, ...] = ()


class DbtFiles(Struct, frozen=True):
    """What `dbt install` or `dbt export` wrote, or with `--check` would have to."""

    changed: tuple[str, ...]
    unchanged: tuple[str, ...] = ()
    # Why nothing was exported.
    incomplete: str | None = None
    warnings: tuple[str, ...] = ()
