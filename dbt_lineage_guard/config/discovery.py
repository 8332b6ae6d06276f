"""Finds the dbt projects and DAG folders that the configuration does not name."""

import re
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.model.settings import DbtSettings, Workspace
from dbt_lineage_guard.system.files import relative, walk

_NOT_PRODUCTION = {"test", "tests", "integration_tests", "fixtures"}
_MAKES_A_DAG = re.compile(rb"^[^#\n]*(\b(Dbt)?(DAG|Dag)\(|@dag\b)", re.MULTILINE)


def with_discovered(workspace: Workspace) -> Workspace:
    root, settings = workspace.root, workspace.settings
    if settings.dbt is None:
        settings = replace(settings, dbt=tuple(DbtSettings(project=relative(p, root)) for p in _dbt_projects(root)))
    if settings.airflow.dags is None and not settings.airflow.export:
        folders = tuple(relative(folder, root) for folder in _dag_folders(root))
        settings = replace(settings, airflow=replace(settings.airflow, dags=folders))
    return Workspace(root, settings)


def _dbt_projects(root: Path) -> list[Path]:
    found = []
    for folder, folders, files in walk(root):
        folders[:] = [name for name in folders if name.lower() not in _NOT_PRODUCTION]
        if "dbt_project.yml" in files:
            found.append(folder)
            folders.clear()  # A project inside a project is one of its local packages.
    return found


def _dag_folders(root: Path) -> list[Path]:
    """Folders named `dags`; failing that, the outermost folders whose files make a DAG."""
    named, others = [], []
    for folder, folders, files in walk(root):
        folders[:] = [name for name in folders if name.lower() not in _NOT_PRODUCTION]
        if folder.name.lower() == "dags":
            if any(name.endswith(".py") for _, _, inside in walk(folder) for name in inside):
                named.append(folder)
                folders.clear()
        else:
            others.append((folder, files))
    if named:
        return named
    found: list[Path] = []
    for folder, files in others:
        if not any(map(folder.is_relative_to, found)) and any(_makes_a_dag(folder / name) for name in files):
            found.append(folder)
    return found


def _makes_a_dag(path: Path) -> bool:
    try:
        source = path.read_bytes() if path.suffix == ".py" and path.is_file() else b""
    except OSError:
        return False
    return (b"airflow" in source or b"cosmos" in source) and bool(_MAKES_A_DAG.search(source))
