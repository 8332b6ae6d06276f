"""What `check`, `jobs`, `sql`, `explain` and `external` report."""

from msgspec import Struct

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import (
    SEVERITIES,
    Cause,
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
    # The ids of the findings for needs that were met in that revision. They fail the check whatever their severity.
    regressions: tuple[str, ...] = ()


class CheckResult(Struct, frozen=True):
    findings: tuple[Finding, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    # How many findings were left out because they are in the baseline, or were rejected.
    baselined: int = 0
    rejected: int = 0
    base: Comparison | None = None
    # The most harmful first. Each finding is in exactly one.
    causes: tuple[Cause, ...] = ()

    @property
    def regressions(self) -> tuple[str, ...]:
        return self.base.regressions if self.base else ()

    def findings_by_cause(self) -> list[tuple[Cause, tuple[Finding, ...]]]:
        by_id = {finding.id: finding for finding in self.findings}
        return [(cause, tuple(by_id[key] for key in cause.findings)) for cause in self.causes]

    def named(self, typed: str) -> tuple[Cause | None, tuple[Finding, ...]]:
        """The one finding, or the one cause with its findings, whose id starts so."""
        groups = [*self.findings_by_cause(), *((None, (finding,)) for finding in self.findings)]
        matching = [(cause, found) for cause, found in groups if (cause or found[0]).id.startswith(typed.lower())]
        if len(matching) != 1:
            count = len(matching) or "no"
            raise InputError(f"{count} findings or causes have the id {typed}; `check` lists the current ones")
        return matching[0]

    def exit_status(self, fail_on: FailOn = "error", *, allow_partial: bool = False) -> int:
        excused = self.base.still_failing if self.base else ()
        has_failures = any(file.location.path not in excused for file in self.coverage.failed_files)
        if (has_failures or self.coverage.nothing_to_check or self.coverage.not_production) and not allow_partial:
            return 3
        if fail_on == "never":
            return 0
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return int(bool(self.regressions) or any(finding.severity in failing for finding in self.findings))


class JobsResult(Struct, frozen=True):
    jobs: tuple[JobSummary, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()


class ExternalResult(Struct, frozen=True):
    # The configuration, and the tables that were added to it.
    path: str
    relations: tuple[str, ...]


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
    # For a cause's id: the cause and all of its findings. `finding` is the worst of them.
    cause: Cause | None = None
    findings: tuple[Finding, ...] = ()
