"""Reads a workspace into a Pipeline: DAGs in one process while dbt's SQL is read in others."""

import functools
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.config.environment import secrets_of, supplied_environment
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.evidence import Evidence
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.observations import Observations
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.runs import Intake
from dbt_lineage_guard.model.settings import CONFIG_NAME, Settings, Workspace
from dbt_lineage_guard.project.dags_beside import DagsBeside
from dbt_lineage_guard.project.database_defaults import WrongDefault, wrong_defaults
from dbt_lineage_guard.project.dbt_projects import ProjectOpener
from dbt_lineage_guard.project.dbt_targets import scheduled_commands, target_problems, target_warnings
from dbt_lineage_guard.project.definition_files import DefinitionFile, definition_files
from dbt_lineage_guard.project.task_cache import remembered_tasks
from dbt_lineage_guard.readers.airflow.exports import read_export
from dbt_lineage_guard.readers.airflow.loading import DbtAids, probe_dags
from dbt_lineage_guard.readers.airflow.production import (
    dag_warnings,
    open_assumptions,
    task_warnings,
    why_not_production,
)
from dbt_lineage_guard.readers.dbt.project_sql import with_sql
from dbt_lineage_guard.readers.dbt.projects import OpenedProject, find_dbt
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.files import decoded
from dbt_lineage_guard.system.programs import Progress, quiet

if TYPE_CHECKING:
    from dbt_lineage_guard.project.pipeline import Assembled, Readings

_NEEDED_NEXT = ("graphs.schedule", "project.pipeline", "project.following", "readers.airflow.tasks")


class LoadOptions(NamedTuple):
    airflow_python: str | None = None
    use_cache: bool = True
    progress: Progress = quiet
    # A temporary copy has a new path each time, so it names the cache to use instead of making one more.
    cache_for: Path | None = None
    # Load only these DAG files.
    only: Collection[str] | None = None
    # Python that makes a copy's DAG files load as the original's do. The two can still share their cached DAGs.
    prelude: str = ""

    def cache(self, workspace: Workspace) -> Cache:
        return Cache.for_workspace(self.cache_for or workspace.root, enabled=self.use_cache)

    def opener(self, workspace: Workspace) -> ProjectOpener:
        return ProjectOpener(workspace, self.cache(workspace), self.progress, self.airflow_python)


class Loaded(NamedTuple):
    workspace: Workspace
    export: DagExport
    projects: Sequence[DbtProject]
    assembled: "Assembled"
    warnings: tuple[str, ...]
    opened: Sequence[OpenedProject]
    readings: "Readings"
    # The files that tasks were found to run or open.
    files: Repository
    # When the files were read.
    started: float
    finished: float
    intake: Intake = Intake()
    # Why this is not production's pipeline. Each names a cause and the setting that mends it.
    not_production: tuple[str, ...] = ()
    wrong_defaults: tuple[WrongDefault, ...] = ()


class Inputs(NamedTuple):
    """What the readers found, before it is put together."""

    opened: Sequence[OpenedProject]
    # With their SQL, which is read on the first call.
    projects: Callable[[], Sequence[DbtProject]]
    export: DagExport
    view_files: list[DefinitionFile]
    environment: dict[str, str]
    started: float


def load(workspace: Workspace, options: LoadOptions, observations: Observations | None = None) -> Loaded:
    """A copy of a workspace is given the original's `observations`, and reads no run records."""
    return loaded_from(workspace, read_inputs(workspace, options), options, observations)


def read_inputs(workspace: Workspace, options: LoadOptions) -> Inputs:
    return _inputs_with(lambda: options.opener(workspace).open_all(as_last_time=True), workspace, options, time.time())


def _inputs_with(
    open_dbt: Callable[[], Sequence[OpenedProject]], workspace: Workspace, options: LoadOptions, started: float
) -> Inputs:
    @functools.cache
    def projects() -> list[DbtProject]:
        read = functools.partial(with_sql, cache=cache, progress=options.progress, beside_airflow=dags.is_loading())
        return [read(reading.project, reading.files.environment) for reading in opened]

    cache = options.cache(workspace)
    with DagsBeside(functools.partial(_load_dags, workspace, options)) as dags:
        opened = open_dbt()
        dags.supply(opened)
        if dags.is_loading():  # There is nothing else to do meanwhile.
            projects()
            for name in takewhile(lambda _: dags.is_loading(), _NEEDED_NEXT):
                import_module(f"dbt_lineage_guard.{name}")
            import_module("dbt_lineage_guard.code.descriptions").built_in("operators")
        export = dags.export()
    return Inputs(opened, projects, export, definition_files(workspace), supplied_environment(workspace), started)


def loaded_from(
    workspace: Workspace, inputs: Inputs, options: LoadOptions, observations: Observations | None = None
) -> Loaded:
    # A check that is answered from the cache does not pay for these.
    from dbt_lineage_guard.project.dbt_services import unmatched_writers
    from dbt_lineage_guard.project.pipeline import Readings, assemble, joined
    from dbt_lineage_guard.project.script_cache import ScriptCache

    settings, opener = workspace.settings, options.opener(workspace)
    files, evidence = _read_tasks(workspace, inputs, options)
    opened = opener.as_run_by(inputs.opened, scheduled_commands(inputs.export, evidence, inputs.projects()))
    if any(now.project is not first.project for now, first in zip(opened, inputs.opened, strict=True)):
        # DAGs that are made from a manifest may be different too.
        first_export, inputs = inputs.export, _inputs_with(lambda: opened, workspace, options, inputs.started)
        if inputs.export != first_export:
            files, evidence = _read_tasks(workspace, inputs, options)
    _, _, export, view_files, environment, started = inputs
    projects = inputs.projects()
    runs = list(zip(opened, scheduled_commands(export, evidence, projects), strict=True))
    variants = [opener.variants_of(reading) for reading in opened]
    scripts = ScriptCache(options.cache(workspace), secrets_of(workspace).masked)
    readings = Readings(export, evidence, projects, view_files, environment, _text_reader(workspace))
    readings = readings._replace(dbt_variants=variants, effects_of=scripts.effects_of)
    assembled, intake, of_records = assemble(readings, settings), Intake(), list[str]()
    scripts.keep()
    for own in variants:
        own.command_sql.keep()
    if observations is None and workspace.has_run_records:
        from dbt_lineage_guard.project.observations.records import read_records

        cache = options.cache(workspace)
        observations, intake, of_records = read_records(workspace, assembled, evidence, options.progress, cache)
    if observations is not None:
        readings, assembled = readings._replace(observations=observations), joined(assembled, observations, settings)
    warnings = (
        *(reading.warning for reading in opened if reading.warning),
        *(
            warning
            for own, (_, commands) in zip(variants, runs, strict=True)
            for warning in target_warnings(own, commands)
        ),
        *unmatched_writers(projects, evidence),
        *dag_warnings(export, workspace),
        *task_warnings(evidence.values(), workspace),
        *assembled.warnings,
        *_unmatched_jobs(settings, evidence),
        *of_records,
    )
    of_dbt = (relation for lineage in assembled.lineages for relation in lineage.relations.values())
    defaults = tuple(wrong_defaults(open_assumptions(export, workspace.settings), assembled.pipeline, of_dbt))
    not_production = (
        *map(str, defaults),
        *why_not_production(export, workspace),
        *(reading.problem for reading in opened if reading.problem),
        *(problem for reading, commands in runs for problem in target_problems(reading, commands, settings)),
    )
    loaded = Loaded(workspace, export, projects, assembled, warnings, opened, readings, files, started, time.time())
    return loaded._replace(intake=intake, not_production=not_production, wrong_defaults=defaults)


def _read_tasks(workspace: Workspace, inputs: Inputs, options: LoadOptions) -> tuple[Repository, dict[JobId, Evidence]]:
    options.progress("Reading the tasks")
    files = Repository(inputs.export.files, workspace.root, secrets_of(workspace).masked_file)
    cache = options.cache(workspace)
    return files, remembered_tasks(inputs.export, workspace, inputs.environment, files, cache)


def open_projects(workspace: Workspace, options: LoadOptions) -> list[OpenedProject]:
    return options.opener(workspace).open_all()


def load_dags(workspace: Workspace, opened: Sequence[OpenedProject], options: LoadOptions) -> DagExport:
    return _load_dags(workspace, options, lambda: opened, lambda: None)


def _load_dags(
    workspace: Workspace,
    options: LoadOptions,
    opened: Callable[[], Sequence[OpenedProject]],
    on_start: Callable[[], None],
) -> DagExport:
    """`on_start` is called if Airflow has to be started."""

    def manifests() -> dict[Path, bytes]:
        return {reading.replaces: reading.data for reading in opened() if reading.replaces}

    airflow = workspace.settings.airflow
    if airflow.export and not (options.airflow_python and airflow.dags):
        return read_export(workspace.path(airflow.export))
    programs = (find_dbt(entry, workspace, options.airflow_python) for entry in workspace.settings.dbt or ())
    aids = DbtAids(manifests, next(filter(None, programs), None))
    cache, python = options.cache(workspace), options.airflow_python
    return probe_dags(workspace, python, aids, cache, options.progress, options.only, on_start, options.prelude)


def _unmatched_jobs(settings: Settings, jobs: Collection[str]) -> Iterator[str]:
    for pattern in settings.jobs:
        if pattern not in jobs and not any(fnmatchcase(job, pattern) for job in jobs):
            yield f"{CONFIG_NAME}: the `jobs` entry {pattern!r} matches no job.{did_you_mean(pattern, jobs)}"


def _text_reader(workspace: Workspace) -> Callable[[str], str | None]:
    def text_of(path: str) -> str | None:
        file = workspace.root / path
        return decoded(file.read_bytes()) if os.access(file, os.R_OK) and file.is_file() else None

    return text_of
