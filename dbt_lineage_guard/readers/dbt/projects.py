"""Chooses each project's manifest: the one named, the one in target/, or one that we parse."""

import functools
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.config.environment import SHELL_VARIABLES
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings, Workspace
from dbt_lineage_guard.readers.dbt.cloud_jobs import read_cloud_jobs
from dbt_lineage_guard.readers.dbt.invocations import Invocation
from dbt_lineage_guard.readers.dbt.manifest import read_manifest, usual_place
from dbt_lineage_guard.readers.dbt.parse_record import RECORD_NAME, is_proven_current
from dbt_lineage_guard.readers.dbt.parsing import parsed_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, read_project_files
from dbt_lineage_guard.readers.dbt.project_texts import ProjectTexts, read_texts
from dbt_lineage_guard.readers.dbt.staleness import why_stale
from dbt_lineage_guard.system.cache import Cache, digest
from dbt_lineage_guard.system.files import read_json_bytes, relative, shown
from dbt_lineage_guard.system.programs import Progress, find_program


class OpenedProject(NamedTuple):
    # Decodes the manifest once. A check that is answered from the cache does without.
    read: Callable[[], DbtProject]
    # Changes with the manifest, and with anything that its SQL may depend on.
    identity: str
    files: ProjectFiles
    data: bytes
    # Its entry in the settings, and what the scheduled commands add to that.
    entry: DbtSettings
    invocation: Invocation
    inputs: ProjectTexts
    # The dbt that can parse it, unless there is none or the settings name a manifest.
    dbt: str | None = None
    # Where Cosmos DAGs will look for the manifest, if that is not the one in use.
    replaces: Path | None = None
    warning: str | None = None
    # Why the manifest is not production's.
    problem: str | None = None

    @property
    def project(self) -> DbtProject:
        return self.read()


def open_project(
    entry: DbtSettings,
    invocation: Invocation,
    workspace: Workspace,
    cache: Cache,
    progress: Progress,
    airflow_python: str | None = None,
) -> OpenedProject:
    wanted = invocation.applied_to(entry)
    files = read_project_files(wanted, workspace)
    inputs, cloud_jobs = read_texts(files, workspace.root), read_cloud_jobs(files, workspace.root)
    usual = usual_manifest(files)
    environment = {name: value for name, value in files.environment.items() if name not in SHELL_VARIABLES}
    around = digest(inputs.fingerprint, replace(files, environment=environment), cloud_jobs)

    def opened(data: bytes, origin: str) -> OpenedProject:
        @functools.cache
        def read() -> DbtProject:
            return replace(read_manifest(data, origin, files), cloud_jobs=cloud_jobs)

        return OpenedProject(read, digest(around, sha256(data).hexdigest()), files, data, entry, invocation, inputs)

    if entry.manifest:
        path = workspace.path(entry.manifest)
        named = opened(read_json_bytes(path), shown(path))._replace(replaces=usual if usual != path else None)
        return _judged(
            named, relative(path, workspace.root), "Write it again, or leave out `manifest`", workspace, cache
        )

    assert usual is not None
    existing = opened(read_json_bytes(usual), shown(usual)) if usual.exists() else None
    dbt, name = find_dbt(entry, workspace, airflow_python), relative(usual, workspace.root)
    if existing and _is_current(existing, usual, cache):
        return existing._replace(dbt=dbt)
    if dbt is None:
        if existing is None:
            raise InputError(
                f"{shown(usual)}: does not exist, and no dbt was found to make it. Run `dbt parse` in "
                f"{files.shown_folder}, or set `executable` or `manifest` in its `dbt` entry in {CONFIG_NAME}."
            )
        if entry.target or entry.vars:
            doubt = "it does not record which target and vars it was made with"
            existing = existing._replace(
                warning=f"{name} may be out of date ({doubt}), and no dbt was found to renew it."
            )
        return _judged(
            existing, name, "No dbt was found to renew it: run `dbt parse`, or set `executable`", workspace, cache
        )
    try:
        data = parsed_manifest(dbt, wanted, files, inputs, cache, progress)
    except InputError as error:
        if existing is None or wanted != replace(entry, target=None, vars={}):
            raise
        if _judged(existing, name, "", workspace, cache).problem:
            raise
        # It may have been made where dbt has its packages, adapter and variables.
        return existing._replace(warning=f"{name} may be out of date, and could not be renewed. {error}")
    return opened(data, f"the manifest of {files.shown_folder}")._replace(dbt=dbt, replaces=usual)


def usual_manifest(files: ProjectFiles) -> Path | None:
    return files.folder / files.setting("target-path", "target") / "manifest.json" if files.folder else None


def _is_current(opened: OpenedProject, path: Path, cache: Cache) -> bool:
    """dbt's record leaves out what the profile says, so that is compared with where the models are built."""
    files, slot = opened.files, f"current-{digest(opened.files.shown_folder)}"
    if cache.get(slot, opened.identity, bool):
        return True
    place = files.places.get(files.target.get("name", ""))
    is_in_place = place is not None and _is_same_place(usual_place(opened.project), place)
    is_current = is_in_place and is_proven_current(opened.data, path.with_name(RECORD_NAME), files, opened.inputs)
    if is_current:
        cache.put(slot, opened.identity, is_current)
    return is_current


def _judged(opened: OpenedProject, name: str, remedy: str, workspace: Workspace, cache: Cache) -> OpenedProject:
    """Notes how a manifest that we did not make differs from the project's files or target."""
    slot, is_renamed = f"stale-{digest(opened.files.shown_folder, name)}", bool(workspace.settings.rename)
    key = digest(opened.identity, remedy, is_renamed)
    problem = cache.get(slot, key, str)
    if problem is None:
        problem = _problem_of(opened, name, remedy, is_renamed=is_renamed) or ""
        cache.put(slot, key, problem)
    return opened._replace(problem=problem or None)


def _problem_of(opened: OpenedProject, name: str, remedy: str, *, is_renamed: bool) -> str | None:
    files, project = opened.files, opened.project
    if difference := why_stale(project, files, opened.inputs.texts):
        return f"{name} is out of date: {difference}. {remedy} in its `dbt` entry."
    target, place = files.target.get("name", ""), usual_place(project)
    made_for = [other for other, own in files.places.items() if _is_same_place(place, own)]
    is_comparable = target in files.places and not is_unknown(str(files.places[target]))
    if is_comparable and made_for and target not in made_for and not is_renamed:
        return (
            f"{name} was made for the dbt target {made_for[0]}, but production's is {target}. "
            f"Write it with `dbt parse --target {target}`, or set `target` or `rename` in {CONFIG_NAME}."
        )
    return None


def _is_same_place(built: tuple[str, str], of_target: tuple[str, str]) -> bool:
    pairs = zip(built, of_target, strict=True)
    return all(first.lower() == second.lower() for first, second in pairs if first and second)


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
