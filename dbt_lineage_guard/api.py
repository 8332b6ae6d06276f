"""Each command as a typed function. Only the names in this module are public.

Bad input raises `InputError`, whose message names the file and the cause.
"""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.model.airflow import LoadFailure, Location
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import (
    CheckResult,
    Comparison,
    Coverage,
    DbtFiles,
    Explanation,
    Finding,
    JobsResult,
    JobSummary,
    SqlFile,
    SqlResult,
    Written,
)
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.rules import RULES
from dbt_lineage_guard.model.suggestions import (
    ApplyResult,
    BaselineResult,
    Decided,
    Decision,
    ManualStep,
    Price,
    SensorsResult,
    Suggestion,
    SuggestResult,
    TableSensor,
)
from dbt_lineage_guard.system.programs import Progress, quiet
from dbt_lineage_guard.workflows.load import Loaded, LoadOptions, load

if TYPE_CHECKING:
    from dbt_lineage_guard.workflows.suggest import Proposal

__all__ = [
    "ApplyResult",
    "BaselineResult",
    "CheckResult",
    "Comparison",
    "Coverage",
    "DbtFiles",
    "Decided",
    "Decision",
    "Explanation",
    "Finding",
    "InputError",
    "JobSummary",
    "JobsResult",
    "LoadFailure",
    "Location",
    "ManualStep",
    "Price",
    "Review",
    "SensorsResult",
    "SqlFile",
    "SqlResult",
    "SuggestResult",
    "Suggestion",
    "TableSensor",
    "Written",
    "accept",
    "apply",
    "baseline",
    "check",
    "dbt_export",
    "dbt_install",
    "explain",
    "init",
    "jobs",
    "probe",
    "reject",
    "review",
    "sensors",
    "sql",
    "suggest",
]

# Each function imports its workflow when it is called, so that none pays for another's libraries.


def check(
    folder: str | Path = ".",
    *,
    teams: Sequence[str] = (),
    dags: Sequence[str] = (),
    base: str | None = None,
    base_manifests: Sequence[str | Path] = (),
    base_export: str | Path | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> CheckResult:
    """Find the reads that nothing waits for. `exit_status()` on the result is the command's verdict.

    With `base`, a git revision, only what has been introduced since is reported.
    """
    if base is None and (base_manifests or base_export):
        raise InputError("--base-manifest and --base-export need --base")
    if base is None:
        loaded = _load(folder, airflow_python, use_cache, progress)
        from dbt_lineage_guard.workflows.check import Filters, check

        return check(loaded, Filters(teams, dags))
    from dbt_lineage_guard.workflows.check import Filters
    from dbt_lineage_guard.workflows.compare import Base, compare

    workspace = load_workspace(Path(folder))
    manifests = tuple(workspace.path(str(path)) for path in base_manifests)
    earlier = Base(base, manifests, workspace.path(str(base_export)) if base_export else None)
    return compare(workspace, earlier, Filters(teams, dags), LoadOptions(airflow_python, use_cache, progress))


def jobs(
    folder: str | Path = ".",
    *,
    dags: Sequence[str] = (),
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> JobsResult:
    """List what each job reads and writes."""
    loaded = _load(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.workflows.check import list_jobs

    return list_jobs(loaded, dags)


def sql(files: Sequence[str | Path], *, dialect: str, folder: str | Path = ".") -> SqlResult:
    """List the tables that SQL files read and write."""
    from dbt_lineage_guard.workflows.sql_files import read_sql_files

    return read_sql_files(files, dialect, Path(folder))


def explain(
    rule_or_id: str,
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Explanation:
    """Say what a rule or a finding means. Only a finding's id, or its start, needs the project to be loaded."""
    rule, finding = rule_or_id.lower(), None
    if rule not in RULES:
        if len(rule) < 4 or rule.strip("0123456789abcdef"):
            raise InputError(f"{rule_or_id} is neither a rule nor a finding's id.{did_you_mean(rule, RULES)}")
        result = check(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
        matching = [each for each in result.findings if each.id.startswith(rule)]
        if len(matching) != 1:
            raise InputError(
                f"{len(matching) or 'no'} findings have the id {rule_or_id}; `check` lists the current ones"
            )
        rule, finding = matching[0].rule, matching[0]
    return Explanation(rule, RULES[rule].severity, RULES[rule].meaning, RULES[rule].fix, finding)


def init(
    folder: str | Path = ".",
    *,
    force: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Written:
    """Write a commented lineage_guard.yml for the projects below a folder."""
    from dbt_lineage_guard.workflows.init import initialize

    return initialize(Path(folder), LoadOptions(airflow_python, use_cache, progress), force=force)


def probe(
    folder: str | Path = ".",
    *,
    out: str | Path | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Written:
    """Write an export of the DAGs. `out` is relative to the folder, and defaults to `airflow.export`."""
    from dbt_lineage_guard.workflows.probe import export_dags

    options = LoadOptions(airflow_python, use_cache, progress)
    return export_dags(load_workspace(Path(folder)), Path(out) if out else None, options)


def suggest(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SuggestResult:
    """Propose the least set of fixes, and advice for the findings that have none."""
    return review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress).result


def review(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> "Review":
    """Load the project once, to look at suggestions and decide on them one at a time."""
    from dbt_lineage_guard.workflows.suggest import propose

    return Review(propose(_load(folder, airflow_python, use_cache, progress), progress))


class Review:
    """What `review` returns. Each decision is written at once. The start of an id will do."""

    def __init__(self, proposal: "Proposal") -> None:
        self._proposal = proposal
        self.result: SuggestResult = proposal.result

    def diff(self, suggestion_id: str) -> str:
        """What the fix would change, or nothing if it must be made by hand."""
        return self._proposal.diff_for(suggestion_id)

    def accept(self, *ids: str, reason: str = "", until: date | None = None, by: str | None = None) -> Decided:
        from dbt_lineage_guard.workflows.decide import decide

        return decide(self._proposal, ids, "accepted", reason=reason, until=until, by=by)

    def reject(self, *ids: str, reason: str, until: date | None = None, by: str | None = None) -> Decided:
        from dbt_lineage_guard.workflows.decide import decide

        return decide(self._proposal, ids, "rejected", reason=reason, until=until, by=by)


def accept(
    ids: Sequence[str],
    folder: str | Path = ".",
    *,
    reason: str = "",
    until: date | None = None,
    by: str | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Decided:
    """Record that these suggestions are wanted. `apply` writes them."""
    session = review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return session.accept(*ids, reason=reason, until=until, by=by)


def reject(
    ids: Sequence[str],
    folder: str | Path = ".",
    *,
    reason: str,
    until: date | None = None,
    by: str | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Decided:
    """Record that these suggestions are not wanted, which quiets their findings."""
    session = review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return session.reject(*ids, reason=reason, until=until, by=by)


def apply(
    folder: str | Path = ".",
    *,
    diff: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ApplyResult:
    """Write the accepted fixes. With `diff`, only show them."""
    from dbt_lineage_guard.workflows.apply import apply_accepted
    from dbt_lineage_guard.workflows.suggest import propose

    proposal = propose(_load(folder, airflow_python, use_cache, progress), progress)
    return apply_accepted(proposal, LoadOptions(airflow_python, use_cache, progress), preview=diff)


def sensors(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SensorsResult:
    """Generate a sensor for each external table that a job reads."""
    from dbt_lineage_guard.workflows.suggest import list_sensors

    return list_sensors(_load(folder, airflow_python, use_cache, progress))


def baseline(
    folder: str | Path = ".",
    *,
    allow_partial: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> BaselineResult:
    """Adopt the current findings, so that `check` reports only later ones."""
    from dbt_lineage_guard.workflows.decide import adopt_findings

    return adopt_findings(_load(folder, airflow_python, use_cache, progress), allow_partial=allow_partial)


def dbt_install(folder: str | Path = ".") -> DbtFiles:
    """Copy the dbt package into each dbt project, and list it among the project's packages."""
    from dbt_lineage_guard.workflows.dbt_install import install_package

    return install_package(load_workspace(Path(folder)))


def dbt_export(
    folder: str | Path = ".",
    *,
    check: bool = False,
    allow_partial: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> DbtFiles:
    """Write each dbt project's snapshot of the schedule. With `check`, only say which are out of date."""
    from dbt_lineage_guard.workflows.dbt_export import export_snapshots

    loaded = _load(folder, airflow_python, use_cache, progress)
    return export_snapshots(loaded, write=not check, allow_partial=allow_partial)


def _load(folder: str | Path, airflow_python: str | None, use_cache: bool, progress: Progress) -> Loaded:

    return load(load_workspace(Path(folder)), LoadOptions(airflow_python, use_cache, progress))
