"""Checking a project, and setting one up."""

from collections.abc import Sequence
from pathlib import Path

from dbt_lineage_guard.api._loading import load_folder, workspace_of
from dbt_lineage_guard.features.check.results import (
    CheckResult,
    Comparison,
    Explanation,
    ExternalResult,
    JobsResult,
    SqlFile,
    SqlResult,
)
from dbt_lineage_guard.features.dbt_macro.results import DbtFiles
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.findings import Cause, Coverage, Finding, JobSummary
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.settings import External
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.reconciler.rules import RULES
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = [
    "Cause",
    "CheckResult",
    "Comparison",
    "Coverage",
    "DbtFiles",
    "Explanation",
    "ExternalResult",
    "Finding",
    "InputError",
    "JobSummary",
    "JobsResult",
    "LoadFailure",
    "Location",
    "SqlFile",
    "SqlResult",
    "Written",
    "check",
    "dbt_export",
    "dbt_install",
    "explain",
    "external",
    "init",
    "jobs",
    "probe",
    "sql",
]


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
        from dbt_lineage_guard.features.check.cached import remembered_check

        options = LoadOptions(airflow_python, use_cache, progress)
        return remembered_check(workspace_of(folder), options, teams, dags)
    from dbt_lineage_guard.features.check.base import compare
    from dbt_lineage_guard.features.check.base_workspace import Base
    from dbt_lineage_guard.features.check.checking import Filters

    workspace = workspace_of(folder)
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
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.features.check.checking import list_jobs

    return list_jobs(loaded, dags)


def sql(files: Sequence[str | Path], *, dialect: str, folder: str | Path = ".") -> SqlResult:
    """List the tables that SQL files read and write."""
    from dbt_lineage_guard.features.check.sql_files import read_sql_files

    return read_sql_files(files, dialect, Path(folder))


def explain(
    rule_or_id: str,
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Explanation:
    """Say what a rule, a finding or a cause means. Only an id, or its start, needs the project to be loaded."""
    if rule := RULES.get(rule_or_id.lower()):
        return Explanation(rule.name, rule.severity, rule.meaning, rule.fix)
    if len(rule_or_id) < 4 or rule_or_id.lower().strip("0123456789abcdef"):
        raise InputError(f"{rule_or_id} is neither a rule nor an id.{did_you_mean(rule_or_id, RULES)}")
    result = check(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    cause, findings = result.named(rule_or_id)
    rule = RULES[findings[0].rule]
    return Explanation(rule.name, rule.severity, rule.meaning, rule.fix, findings[0], cause, findings if cause else ())


def external(
    ids: Sequence[str],
    folder: str | Path = ".",
    *,
    owner: str | None = None,
    fresh_within: str | None = None,
    loaded_at: str | None = None,
    connection: str | None = None,
    static: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ExternalResult:
    """List the tables of some causes or findings under `external` in the configuration."""
    from dbt_lineage_guard.features.check.external_entries import list_as_external, refuse_vague_entry

    entry = External(
        "", owner=owner, static=static, connection=connection, loaded_at=loaded_at, fresh_within=fresh_within
    )
    refuse_vague_entry(entry)
    result = check(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return list_as_external(workspace_of(folder), result, ids, entry)


def init(
    folder: str | Path = ".",
    *,
    force: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Written:
    """Write a commented lineage_guard.yml for the projects below a folder."""
    from dbt_lineage_guard.features.init.steps import initialize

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
    from dbt_lineage_guard.features.init.probe import export_dags

    options = LoadOptions(airflow_python, use_cache, progress)
    return export_dags(workspace_of(folder), Path(out) if out else None, options)


def dbt_install(folder: str | Path = ".") -> DbtFiles:
    """Copy the dbt package into each dbt project, and list it among the project's packages."""
    from dbt_lineage_guard.features.dbt_macro.install import install_package

    return install_package(workspace_of(folder))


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
    from dbt_lineage_guard.features.dbt_macro.export import export_snapshots

    loaded = load_folder(folder, airflow_python, use_cache, progress)
    return export_snapshots(loaded, write=not check, allow_partial=allow_partial)
