"""`init`: discovers the projects, tries to load them, and adds to the configuration what that took."""

import os
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.config.editing import NEW_CONFIG, ConfigFile
from dbt_lineage_guard.config.loading import workspace_root
from dbt_lineage_guard.features.init.repairs import Repairs
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.features.init.suggestions import with_suggestions, without_suggestions
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings, Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load_dags, loaded_from, open_projects, read_inputs
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.system.files import relative, shown, write_atomically

_MOST_TRIES = 100
_MOST_NAMED = 10


def initialize(folder: Path, options: LoadOptions, *, force: bool) -> Written:
    config = ConfigFile(workspace_root(folder))
    try:
        before = config.settings()
    except InputError as error:
        if not force:
            raise InputError(f"{error}\nMend it, or use --force to start again.") from error
        config.text, before = NEW_CONFIG, Settings()
    config.text = without_suggestions(config.text)
    repairs = Repairs(config)
    repairs.prepare(_python_to_write(options.airflow_python, config.path.parent))
    # What the cache could not keep of one try is not worth a notice.
    trying = options._replace(progress=lambda message: options.progress(str(message)))
    loaded, problems = _load_with_repairs(repairs, trying)
    config.text = with_suggestions(config.text, loaded, problems)

    warnings = [*problems, *_what_was_assumed(before, repairs), *(loaded.not_production if loaded else ())]
    warnings += loaded.warnings if loaded else ()
    if force and config.original is not None and config.original != config.content():
        warnings.append(f"The earlier configuration is now in {shown(_kept(config.path, config.original))}.")
    config.save()
    export = loaded.export if loaded else DagExport()
    return Written(shown(config.path), len(export.dags), export.failures, tuple(warnings))


def _python_to_write(python: str | None, root: Path) -> str | None:
    if not python or "/" not in python:
        return python
    path = Path(os.path.abspath(python))
    return python if not path.exists() else relative(path, root) if path.is_relative_to(root) else str(path)


def _kept(path: Path, content: bytes) -> Path:
    """Makes a copy under a new name: an earlier copy may hold lines that were written by hand."""
    names = (f"{path.name}.bak{number or ''}" for number in count())
    copy = next(candidate for candidate in map(path.with_name, names) if not os.path.lexists(candidate))
    write_atomically(copy, content)
    shutil.copymode(path, copy)
    return copy


def _load_with_repairs(repairs: Repairs, options: LoadOptions) -> tuple[Loaded | None, list[str]]:
    """Tries until there is nothing more to add. Returns what loaded in the end, and the errors that remain."""
    failed: list[str] = []
    for _ in range(_MOST_TRIES):
        before = repairs.config.text
        workspace, opened, problems = _with_projects_that_open(repairs, options)
        if repairs.config.text != before:
            continue
        try:
            # Most of a try's time goes to the files that load, so the others are mended first.
            inputs = None if failed else read_inputs(workspace, options)
            export = inputs.export if inputs else load_dags(workspace, opened, options._replace(only=failed))
            repairs.after_loading(export)
            if inputs and repairs.config.text == before:
                loaded = loaded_from(workspace, inputs, options)
                repairs.after_reading(loaded.wrong_defaults)
                if repairs.config.text == before:
                    return loaded, problems
        except InputError as error:
            return None, [*problems, str(error)]
        failed = [failure.location.path for failure in export.failures] if repairs.config.text != before else []
    return None, [f"It still did not load after {_MOST_TRIES} tries. Run `init` again."]


def _with_projects_that_open(
    repairs: Repairs, options: LoadOptions
) -> tuple[Workspace, list[OpenedProject], list[str]]:
    """If a dbt project is the trouble, the DAGs and the other projects can still be tried."""
    root, settings = repairs.workspace.root, repairs.workspace.settings
    entries, opened, problems = [], [], []
    for entry in settings.dbt or ():
        try:
            opened += open_projects(Workspace(root, replace(settings, dbt=(entry,))), options)
            entries.append(entry)
        except InputError as error:
            repairs.after_error(entry, str(error))
            problems.append(str(error))
    return Workspace(root, replace(settings, dbt=tuple(entries))), opened, problems


def _what_was_assumed(before: Settings, repairs: Repairs) -> Iterator[str]:
    airflow = repairs.workspace.settings.airflow
    if repairs.doubts:
        yield (
            f"These may not be production's, and can end up in table names: {', '.join(repairs.doubts)}. "
            "Correct those that differ under `airflow`."
        )
    if stubs := [name for name in as_tuple(airflow.stub_modules) if name not in as_tuple(before.airflow.stub_modules)]:
        yield f"Stand-ins now replace {listed(stubs, _MOST_NAMED)}. Install any that DAG files make tasks with."
    if blanks := [name for name, value in airflow.env.items() if value == UNKNOWN]:
        yield f"Only you know production's {', '.join(blanks)}. Replace the placeholders under `airflow.env`."
