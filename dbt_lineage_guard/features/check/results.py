"""What `check`, `jobs`, `sql` and `explain` report."""

from msgspec import Struct

from dbt_lineage_guard.model.findings import (
    SEVERITIES,
    Coverage,
    Disagreement,
    FailOn,
    Finding,
    JobSummary,
)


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
        has_failures = any(file.location.path not in excused for file in self.coverage.failed_files)
        if (has_failures or self.coverage.nothing_to_check) and not allow_partial:
            return 3
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return int(any(finding.severity in failing for finding in self.findings))


class JobsResult(Struct, frozen=True):
    jobs: tuple[JobSummary, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()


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
