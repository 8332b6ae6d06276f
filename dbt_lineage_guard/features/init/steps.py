"""`init`: discovers the projects, tries to load them, and writes down what that took."""

import os
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.loading import find_config
from dbt_lineage_guard.features.init.repairs import Repairs, unset_variables
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.features.init.starter_config import Survey, starter_config
from dbt_lineage_guard.model.airflow_settings import AirflowSettings
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.settings import CONFIG_NAME, Settings, Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.system.files import read_bytes, relative, shown, write_atomically

_MAX_TRIES = 20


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
    repairs = Repairs(workspace)
    settings, loaded, problems = _load_with_repairs(root, repairs, options)
    survey = _survey(settings, loaded, problems)._replace(origins=repairs.origins)
    path = existing or root / CONFIG_NAME
    text = starter_config(survey).encode()
    if existing and (old := read_bytes(existing)) != text:
        problems.append(f"The earlier configuration is now in {shown(_kept(existing, old))}.")
    write_atomically(path, text)
    export = loaded.export if loaded else DagExport()
    return Written(shown(path), len(export.dags), export.failures, tuple(problems))


def _kept(path: Path, content: bytes) -> Path:
    """It may hold lines that were written by hand, and so may an earlier copy."""
    names = (f"{path.name}.bak{number or ''}" for number in count())
    copy = next(candidate for candidate in map(path.with_name, names) if not os.path.lexists(candidate))
    write_atomically(copy, content)
    shutil.copymode(path, copy)
    return copy


def _load_with_repairs(root: Path, repairs: Repairs, options: LoadOptions) -> tuple[Settings, Loaded | None, list[str]]:
    problems: list[str] = []
    loaded, settings = None, repairs.prepared()
    for _ in range(_MAX_TRIES):
        try:
            # If a dbt project is the trouble, the DAGs can still be tried.
            loaded = load(Workspace(root, replace(settings, dbt=()) if problems else settings), options)
            repaired = repairs.after_loading(settings, loaded.export)
        except InputError as error:
            repaired = repairs.after_error(settings, str(error))
            if repaired == settings:
                is_first = not problems
                problems += [str(error)] if str(error) not in problems else []
                if is_first and settings.dbt:
                    continue
        if repaired == settings:
            break
        settings = repaired
    return settings, loaded, problems


def _survey(settings: Settings, loaded: Loaded | None, problems: list[str]) -> Survey:
    if loaded is None:
        return Survey(settings, problems)
    pipeline = loaded.assembled.pipeline
    jobs = pipeline.jobs.values()

    def most_used(section: str) -> list[tuple[str, int]]:
        uses = Counter(
            name
            for job in jobs
            for name in sorted({unknown.subject for unknown in job.unknowns if unknown.section == section})
            if name
        )
        return sorted(uses.items(), key=lambda pair: (-pair[1], pair[0]))

    unwritten = {need.relation for need in graphs_of(pipeline).needs if not need.writers and not need.table.node}
    return Survey(
        settings,
        problems,
        failures=loaded.export.failures,
        variables=unset_variables(loaded.export),
        connections=loaded.assembled.assumed_connections,
        operators=most_used("operators"),
        functions=most_used("functions"),
        unknown_selections=[job.id for job in jobs if job.has_unknown_selection] if loaded.projects else [],
        owners=sorted({job.owner_team for job in jobs if job.owner_team}),
        unwritten_schemas=sorted({relation.schema for relation in unwritten if relation.schema}),
    )
