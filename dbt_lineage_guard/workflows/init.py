"""`init`: discovers the projects, tries to load them, and writes down what that took."""

import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.loading import find_config
from dbt_lineage_guard.model.airflow import DagExport, LoadFailure
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Written
from dbt_lineage_guard.model.settings import CONFIG_NAME, AirflowSettings, Settings, Workspace, each
from dbt_lineage_guard.readers.airflow.load_hints import folder_holding, missing_module, missing_path
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.render.starter_config import Survey, starter_config
from dbt_lineage_guard.system.files import relative, shown, walk, write_atomically
from dbt_lineage_guard.workflows.load import Loaded, LoadOptions, load

_MAX_TRIES = 6


def initialize(folder: Path, options: LoadOptions, *, force: bool) -> Written:
    root = folder.resolve()
    if not root.is_dir():
        raise InputError(f"{folder}: is not a folder")
    existing = find_config(root)
    if existing and not force:
        raise InputError(f"{shown(existing)}: already exists. Use --force to replace it.")
    python = options.airflow_python
    if python and "/" in python and Path(python).absolute().is_relative_to(root):
        python = relative(Path(python).absolute(), root)
    workspace = with_discovered(Workspace(root, Settings(airflow=AirflowSettings(python=python))))
    workspace, loaded, problems = _load_with_repairs(workspace, options)
    path = existing or root / CONFIG_NAME
    write_atomically(path, starter_config(_survey(workspace.settings, loaded, problems)).encode())
    export = loaded.export if loaded else DagExport()
    return Written(shown(path), len(export.dags), export.failures, tuple(problems))


def _load_with_repairs(workspace: Workspace, options: LoadOptions) -> tuple[Workspace, Loaded | None, list[str]]:
    problems: list[str] = []
    loaded, settings = None, workspace.settings
    for _ in range(_MAX_TRIES):
        try:
            loaded = load(Workspace(workspace.root, replace(settings, dbt=()) if problems else settings), options)
        except InputError as error:
            # If a dbt project is the trouble, the DAGs can still be tried.
            is_last = bool(problems) or not settings.dbt
            problems += [str(error)] if str(error) not in problems else []
            if is_last:
                break
            continue
        airflow = settings.airflow
        for failure in loaded.export.failures:
            airflow = _repaired(airflow, failure, workspace.root)
        if airflow == settings.airflow:
            break
        settings = replace(settings, airflow=airflow)
    return Workspace(workspace.root, settings), loaded, problems


def _repaired(airflow: AirflowSettings, failure: LoadFailure, root: Path) -> AirflowSettings:
    module, path = missing_module(failure.cause), missing_path(failure.cause)
    folder = folder_holding(module, root) if module else None
    if folder and folder not in each(airflow.python_path):
        return replace(airflow, python_path=(*each(airflow.python_path), folder))
    return replace(airflow, path_map=airflow.path_map | _mapping_for(path, root)) if path else airflow


def _mapping_for(path: str, root: Path) -> dict[str, str]:
    """The first folder of a production path that has exactly one namesake in the repository."""
    parts = re.sub(r"/target/manifest\.json$", "/dbt_project.yml", path).split("/")
    folders = [folder for folder, _, _ in walk(root)]
    for index in range(1, len(parts) - 1):
        fitting = [
            each for each in folders if each.name == parts[index] and each.joinpath(*parts[index + 1 :]).exists()
        ]
        if len(fitting) == 1:
            return {"/".join(parts[: index + 1]): relative(fitting[0], root)}
    return {}


def _survey(settings: Settings, loaded: Loaded | None, problems: list[str]) -> Survey:
    if loaded is None:
        return Survey(settings, problems)
    pipeline = loaded.assembled.pipeline
    jobs = pipeline.jobs.values()

    def most_used(section: str) -> list[tuple[str, int]]:
        uses = Counter(
            name for job in jobs for name in sorted({gap.subject for gap in job.gaps if gap.section == section}) if name
        )
        return sorted(uses.items(), key=lambda pair: (-pair[1], pair[0]))

    in_templates = {name for dag in loaded.export.dags for task in dag.tasks for name in task.unset_variables}
    unwritten = {need.relation for need in graphs_of(pipeline).needs if not need.writers and not need.table.node}
    return Survey(
        settings,
        problems,
        failures=loaded.export.failures,
        variables=sorted({*loaded.export.unset_variables, *in_templates}),
        connections=loaded.assembled.assumed_connections,
        operators=most_used("operators"),
        functions=most_used("functions"),
        unknown_selections=[job.id for job in jobs if job.has_unknown_selection],
        owners=sorted({job.owner_team for job in jobs if job.owner_team}),
        unwritten_schemas=sorted({relation.schema for relation in unwritten if relation.schema}),
    )
