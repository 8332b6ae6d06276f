"""Chooses each project's manifest: the one named, the one in target/, or one that we parse."""

from pathlib import Path
from typing import NamedTuple

from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings, Workspace
from dbt_lineage_guard.readers.dbt.manifest import read_manifest
from dbt_lineage_guard.readers.dbt.parsing import parsed_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, read_project_files
from dbt_lineage_guard.readers.dbt.staleness import why_stale
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.files import read_json_bytes, relative, shown
from dbt_lineage_guard.system.programs import Progress, find_program


class OpenedProject(NamedTuple):
    project: DbtProject
    files: ProjectFiles
    data: bytes
    # Where Cosmos DAGs will look for the manifest, if that is not the one in use.
    replaces: Path | None = None
    warning: str | None = None


def open_project(
    entry: DbtSettings, workspace: Workspace, cache: Cache, progress: Progress, airflow_python: str | None = None
) -> OpenedProject:
    files = read_project_files(entry, workspace)
    usual = files.folder / files.setting("target-path", "target") / "manifest.json" if files.folder else None
    if entry.manifest:
        path = workspace.path(entry.manifest)
        data = read_json_bytes(path)
        project = read_manifest(data, shown(path), files)
        stale = why_stale(project, path, files)
        warning = f"{relative(path, workspace.root)} may be out of date: {stale}." if stale else None
        return OpenedProject(project, files, data, usual if usual != path else None, warning)

    assert usual is not None
    data = read_json_bytes(usual) if usual.exists() else b""
    existing = read_manifest(data, shown(usual), files) if usual.exists() else None
    doubt = why_stale(existing, usual, files) if existing else None
    if entry.target or entry.vars:
        doubt = doubt or "it does not record which target and vars it was made with"
    if existing and not doubt:
        return OpenedProject(existing, files, data)
    if dbt := find_dbt(entry, workspace, airflow_python):
        data = parsed_manifest(dbt, entry, files, cache, progress)
        return OpenedProject(read_manifest(data, f"the manifest of {files.shown_folder}", files), files, data, usual)
    if existing:
        warning = f"{relative(usual, workspace.root)} may be out of date ({doubt}), and no dbt was found to renew it."
        return OpenedProject(existing, files, data, warning=warning)
    raise InputError(
        f"{shown(usual)}: does not exist, and no dbt was found to make it. Run `dbt parse` in "
        f"{files.shown_folder}, or set `executable` or `manifest` in its `dbt` entry in {CONFIG_NAME}."
    )


def find_dbt(entry: DbtSettings, workspace: Workspace, airflow_python: str | None = None) -> str | None:
    """The project's own environment and Airflow's come before PATH, since they have the project's adapter."""
    root = workspace.root
    if entry.executable:
        if found := find_program(entry.executable, root):
            return found
        raise InputError(f"{CONFIG_NAME}: the dbt executable {entry.executable} was not found")
    python = airflow_python and (find_program(airflow_python, Path.cwd()) or find_program(airflow_python, root))
    python = python or find_program(workspace.settings.airflow.python or "", root)
    own = sorted(workspace.path(entry.project).glob("*/bin/dbt")) if entry.project else []
    candidates = [*own, *([Path(python).with_name("dbt")] if python else []), "dbt", *sorted(root.glob("*/bin/dbt"))]
    return next(filter(None, (find_program(str(candidate), root) for candidate in candidates)), None)
