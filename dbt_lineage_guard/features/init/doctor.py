"""`doctor`: how far a set-up can be trusted."""

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineage_guard.config.loading import find_config
from dbt_lineage_guard.features.check.cached import why_checks_are_not_cached
from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.init.advice import advice_for
from dbt_lineage_guard.features.init.results import CacheState, DbtInUse, Diagnosis
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.readers.airflow.launching import interpreter_for
from dbt_lineage_guard.readers.airflow.loading import uncached_files, why_dags_are_not_cached
from dbt_lineage_guard.readers.airflow.production import open_assumptions
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.system.cache import cache_home, size_limit, stored_entries
from dbt_lineage_guard.system.files import shown

_MOST_ADVICE = 5
_MEGABYTE = 1_000_000


def diagnose(workspace: Workspace, options: LoadOptions) -> Diagnosis:
    """What cannot be loaded is a finding here, not an error."""
    try:
        loaded = load(workspace, options)
    except InputError as error:
        return _of_the_settings(workspace, options, DagExport(), (str(error),))
    coverage = coverage_of(loaded, graphs_of(loaded.assembled.pipeline))
    return replace(
        _of_the_settings(workspace, options, loaded.export, tuple(_problems(loaded, coverage))),
        dbt=tuple(map(_dbt_in_use, loaded.opened)),
        assumptions=tuple(open_assumptions(loaded.export, workspace.settings)),
        assumed_connections=tuple(loaded.assembled.assumed_connections),
        coverage=coverage,
        advice=tuple(advice_for(loaded)[:_MOST_ADVICE]),
        warnings=loaded.warnings,
    )


def _dbt_in_use(opened: OpenedProject) -> DbtInUse:
    name, version = opened.entry.project or opened.project.name, ".".join(map(str, opened.project.dbt_version))
    return DbtInUse(name, version, opened.dbt, opened.files.target.get("name") or None)


def _of_the_settings(
    workspace: Workspace, options: LoadOptions, export: DagExport, problems: tuple[str, ...]
) -> Diagnosis:
    config = find_config(workspace.root)
    return Diagnosis(
        problems=problems,
        configuration=shown(config) if config else None,
        airflow_version=export.airflow_version or None,
        dags_from=_source_of_dags(workspace, options),
        stage=export.stage,
        stub_modules=as_tuple(workspace.settings.airflow.stub_modules),
        cache=CacheState(
            str(cache_home()),
            tuple(_obstacles_to_caching(workspace, options, export)),
            round(sum(size for _, size, _ in stored_entries(cache_home())) / _MEGABYTE, 1),
            size_limit() / _MEGABYTE,
        ),
    )


def _problems(loaded: Loaded, coverage: Coverage) -> Iterator[str]:
    if coverage.failed_files:
        first, paths = coverage.failed_files[0], [failure.location.path for failure in coverage.failed_files]
        yield f"{listed(paths, 2)} failed to load: {first.cause}. {first.hint}"
    yield from loaded.not_production
    yield from [f"There is nothing to check: {coverage.nothing_to_check}"] if coverage.nothing_to_check else ()


def _uses_an_export(workspace: Workspace, options: LoadOptions) -> bool:
    airflow = workspace.settings.airflow
    return bool(airflow.export and not (options.airflow_python and airflow.dags))


def _source_of_dags(workspace: Workspace, options: LoadOptions) -> str | None:
    if _uses_an_export(workspace, options):
        return workspace.settings.airflow.export
    try:
        return shlex.join(interpreter_for(workspace, options.airflow_python))
    except InputError:  # Loading has said so.
        return None


def _obstacles_to_caching(workspace: Workspace, options: LoadOptions, export: DagExport) -> Iterator[str]:
    if obstacle := options.cache(workspace).obstacle if options.use_cache else "--no-cache was given":
        yield f"It is not used: {obstacle}"
    if not _uses_an_export(workspace, options):
        obstacle = why_dags_are_not_cached(workspace, options.airflow_python)
        yield from [f"It is not used for DAGs: {obstacle}"] if obstacle else uncached_files(export)
    if obstacle := why_checks_are_not_cached(workspace):
        yield f"It does not keep the result of `check`, since {obstacle}"
