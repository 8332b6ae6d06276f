"""Finds the place in the repository of a path that DAG files expect on production's machines."""

import posixpath
import re
from pathlib import Path

from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import relative, walk
from dbt_lineage_guard.system.yaml_editing import Edit

_A_FOLDER = "(DIR|DIRECTORY|FOLDER|PATH|HOME|ROOT|BASE)"


def edit_for_path(path: str, workspace: Workspace) -> Edit | None:
    """Maps the first part of a path whose rest is in exactly one place in the repository."""
    root = workspace.root
    path = relative(Path(path), root) if Path(path).is_relative_to(root) else posixpath.normpath(path)
    # A manifest is supplied where its project would have it.
    parts = re.sub(r"(^|/)target/manifest\.json$", r"\1dbt_project.yml", path).split("/")
    folders = [folder for folder, _, _ in walk(root)]
    is_a_manifest = path.endswith("manifest.json")
    for index in range(not parts[0], len(parts) - is_a_manifest):
        fitting = [folder for folder in folders if folder.joinpath(*parts[index:]).exists()]
        if len(fitting) == 1 and ".." not in parts[index:]:
            written, place = "/".join(parts[: index + 1]), relative(fitting[0] / parts[index], root)
            return Edit(("airflow", "path_map", written), place) if written != place else None
    projects = [entry.project for entry in workspace.settings.dbt or () if entry.project]
    if (
        is_a_manifest
        and len(projects) == 1
        and path != (usual := posixpath.normpath(f"{projects[0]}/target/manifest.json"))
    ):
        return Edit(("airflow", "path_map", path), usual)
    return None


def folder_named_by(name: str, workspace: Workspace) -> str | None:
    """The folder that a variable such as DAG_FOLDER stands for, as a value under `env`."""
    dags = as_tuple(workspace.settings.airflow.dags)
    projects = [entry.project for entry in workspace.settings.dbt or () if entry.project]
    project = projects[0] if len(projects) == 1 else None
    meanings = {
        rf"(\w+_)?DAGS?_{_A_FOLDER}": dags[0] if len(dags) == 1 else None,
        rf"DBT_TARGET_{_A_FOLDER}": project and f"{project}/target",
        rf"DBT_((PROJECT|ROOT)_)?{_A_FOLDER}(_PATH)?": project,
        rf"(AIRFLOW_)?(REPO|PROJECT)_{_A_FOLDER}(_PATH|_DIR)?": posixpath.dirname(dags[0]) or "." if dags else None,
    }
    folder = next((folder for pattern, folder in meanings.items() if re.fullmatch(pattern, name)), None)
    return folder and posixpath.normpath(f"${{root}}/{folder}")
