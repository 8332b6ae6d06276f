"""`probe`: an export of the DAGs, for a repository that has no Airflow."""

from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace
from dbt_lineage_guard.project.load import LoadOptions, export_warnings, load_dags, open_projects
from dbt_lineage_guard.readers.airflow.exports import write_export
from dbt_lineage_guard.system.files import shown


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
        write_export(path, export)
    else:
        warnings.append(f"No DAGs were found, so {shown(path)} was not written.")
    return Written(shown(path), len(export.dags), export.failures, (*warnings, *export_warnings(export)))
