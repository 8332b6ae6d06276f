"""`probe`: an export of the DAGs, for a repository that has no Airflow."""

from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.environment import secrets_of, supplied_environment
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace
from dbt_lineage_guard.project.load import LoadOptions, load_dags, open_projects
from dbt_lineage_guard.project.task_cache import remembered_tasks
from dbt_lineage_guard.readers.airflow.exports import python_files, source_digest, write_export
from dbt_lineage_guard.readers.airflow.production import dag_warnings, why_not_production
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.files import relative, shown


def export_dags(workspace: Workspace, out: Path | None, options: LoadOptions) -> Written:
    settings = workspace.settings
    if out is None and settings.airflow.export is None:
        raise InputError(f"name the file to write with --out, or with `airflow.export` in {CONFIG_NAME}")
    path = workspace.path(str(out or settings.airflow.export))
    live = with_discovered(Workspace(workspace.root, replace(settings, airflow=replace(settings.airflow, export=None))))
    warnings = []
    try:
        projects = open_projects(live, options)
    except InputError as error:  # Only Cosmos DAGs need a manifest, and they will say so.
        projects = []
        warnings.append(f"The DAGs were loaded without a manifest from us. {error}")
    export = load_dags(live, projects, options)
    if export.dags:
        write_export(path, _standing_alone(export, live))
    else:
        warnings.append(f"No DAGs were found, so {shown(path)} was not written.")
    warnings += [*why_not_production(export, live), *dag_warnings(export, live)]
    return Written(shown(path), len(export.dags), export.failures, tuple(warnings))


def _standing_alone(export: DagExport, workspace: Workspace) -> DagExport:
    """With the files that its tasks run, and with what shows later whether it is out of date."""
    files = Repository(export.files, workspace.root, secrets_of(workspace).masked_file)
    remembered_tasks(export, workspace, supplied_environment(workspace), files, Cache(None))
    carried = files.read_from_disk
    folders = (relative(workspace.path(folder), workspace.root) for folder in as_tuple(workspace.settings.airflow.dags))
    export = replace(export, files=dict(sorted((export.files | carried).items())), folders=tuple(folders), uncached={})
    # Python files that Airflow ignores need only be known, so that they are not taken for new ones.
    digests = dict.fromkeys(python_files(export, workspace), "") | export.digests
    digests |= {path: source_digest(workspace.root / path) for path in carried}
    return replace(export, digests=dict(sorted(digests.items())))
