"""What a manifest leaves out: the project's variables, its target, and which files it is made from."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from dbt_lineage_guard.config.environment import as_environment, supplied_environment
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.settings import DbtSettings, Workspace
from dbt_lineage_guard.system.files import decoded, quickly_read, relative, shown, walk
from dbt_lineage_guard.system.yaml_files import read_yaml

ENV_VAR = re.compile(r"""env_var\(\s*["'](\w+)["']\s*(?:,\s*(?:default\s*=\s*)?["']?([^"')]*)["']?\s*)?\)""")
SNAPSHOT_NAME = "lineage_guard_snapshot.sql"
# A node that refers to something other than its parents depends on every relation. That is noted, and checked in
# the cache, as if it had looked up this environment variable.
EVERY_RELATION = "=relations"

_RESOURCE_FOLDERS = {
    "model-paths": "models",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "macro-paths": "macros",
    "test-paths": "tests",
    "analysis-paths": "analyses",
    "function-paths": "functions",
}
_SUFFIXES = (".sql", ".yml", ".yaml", ".py", ".csv", ".j2", ".jinja", ".jinja2")
_TOP_FILES = (
    "dbt_project.yml",
    "packages.yml",
    "dependencies.yml",
    "package-lock.yml",
    "selectors.yml",
    ".dbtignore",
    "vars.yml",
)
# Profile keys that decide names. `dbt parse` connects to nothing, so any value will do for the rest.
NAMING_KEYS = {
    "type",
    "method",
    "database",
    "dbname",
    "project",
    "catalog",
    "schema",
    "dataset",
    "path",
    "external_root",
}
_PRODUCTION_NAMES = ("prod", "production", "prd", "live")


class ProjectFiles(Struct, frozen=True):
    folder: Path | None = None
    shown_folder: str | None = None
    name: str = ""
    document: dict[str, Any] = {}
    profiles: Path | None = None
    profile: str = ""
    variables: dict[str, Any] = {}
    # Only the target's name, database and schema: never its credentials.
    target: dict[str, str] = {}
    environment: dict[str, str] = {}
    # The database and schema of each target of the profile, as far as they are known, and the one that dbt would take.
    places: dict[str, tuple[str, str]] = {}
    default_target: str = ""
    # Where dbt-duckdb puts the files of external models that name no location.
    external_root: str = UNKNOWN

    @property
    def target_names(self) -> tuple[str, ...]:
        return tuple(self.places)

    @property
    def likely_target(self) -> str | None:
        """The target that is named like production, if that is not the default."""
        names = list(filter(is_named_like_production, (self.default_target, *self.places)))
        return names[0] if names and names[0] != self.default_target else None

    @property
    def packages_folder(self) -> str:
        return posixpath.normpath(self.setting("packages-install-path", "dbt_packages"))

    def text_of(self, path: str) -> str | None:
        if self.folder is None:
            return None
        try:
            return decoded(quickly_read(os.path.join(self.folder, path)))
        except (OSError, ValueError):
            return None

    def setting(self, key: str, default: str) -> str:
        value = _filled(self.document.get(key, default), self.environment)
        return value if isinstance(value, str) and not is_unknown(value) else default

    def resource_files(self, *keys: str) -> list[str]:
        """The files below the folders that dbt_project.yml names under the keys; by default under all."""
        listed = (self.document.get(key) or _RESOURCE_FOLDERS[key] for key in keys or _RESOURCE_FOLDERS)
        names = (name for entry in listed for name in (entry if isinstance(entry, list) else [entry]))
        folders = [self.folder / str(_filled(name, self.environment)) for name in names if self.folder]
        files = (file for folder in folders for file in files_below(folder))
        return [file for file in files if not file.endswith(os.sep + SNAPSHOT_NAME)]

    def paths_below(self, *keys: str) -> list[str]:
        """`resource_files`, as paths within the project."""
        return [file[len(str(self.folder)) + 1 :].replace("\\", "/") for file in self.resource_files(*keys)]

    def top_files(self) -> list[Path]:
        return [self.folder / name for name in _TOP_FILES if self.folder and (self.folder / name).exists()]


def is_named_like_production(target: str) -> bool:
    return target.lower() in _PRODUCTION_NAMES


def files_below(top: Path) -> Iterator[str]:
    """Those that dbt may read. Like dbt, it follows links, and takes a suffix in any case."""
    visited = set()
    for folder, folders, names in os.walk(top, followlinks=True) if os.path.isdir(top) else ():
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in visited:
            folders.clear()
            continue
        visited.add((status.st_dev, status.st_ino))
        folders[:] = sorted(name for name in folders if name != ".git")
        read = (name for name in sorted(names) if name.lower().endswith(_SUFFIXES) and name[0] != ".")
        yield from (folder + os.sep + name for name in read)


def read_project_files(entry: DbtSettings, workspace: Workspace) -> ProjectFiles:
    environment = {**os.environ, **supplied_environment(workspace), **as_environment(entry.env, workspace)}
    named = {"name": entry.target} if entry.target else {}
    if entry.project is None:
        return ProjectFiles(variables={"": entry.vars}, target=named, environment=environment)
    folder = workspace.path(entry.project)
    document = read_yaml(folder / "dbt_project.yml", repeats=True)
    if not isinstance(document, dict):
        raise InputError(f"{shown(folder / 'dbt_project.yml')}: does not describe a dbt project")
    chosen = entry.profile or environment.get("DBT_ENGINE_PROFILE") or environment.get("DBT_PROFILE")
    profile_name = chosen or str(_filled(document.get("profile"), environment))
    profiles, profile = _find_profile(entry, workspace, profile_name, environment)
    default = environment.get("DBT_ENGINE_TARGET") or environment.get("DBT_TARGET")
    default = default or str(_filled(profile.get("target", ""), environment))
    outputs = {str(name): as_mapping(output) for name, output in as_mapping(profile.get("outputs")).items()}
    places = {name: _place(output, environment) for name, output in outputs.items()}
    target_name = entry.target or default
    output = outputs.get(target_name, {})
    database, schema = places.get(target_name, ("", ""))
    target = {"name": target_name, "database": database, "schema": schema}
    apart = as_mapping(read_yaml(folder / "vars.yml", repeats=True)) if (folder / "vars.yml").is_file() else {}
    variables = as_mapping(apart.get("vars") or document.get("vars"))
    return ProjectFiles(
        folder=folder,
        shown_folder=relative(folder, workspace.root),
        name=str(document.get("name", "")),
        document=document,
        profiles=profiles,
        profile=profile_name,
        variables={str(key): value for key, value in variables.items()} | {"": entry.vars},
        target={key: value for key, value in target.items() if value and not is_unknown(value)},
        environment=_credential_stand_ins(outputs.values()) | environment,
        places=places,
        default_target=default,
        external_root=str(_filled(output.get("external_root", "."), environment)) if output else UNKNOWN,
    )


def _place(output: Mapping[str, Any], environment: Mapping[str, str]) -> tuple[str, str]:
    filled = {key: str(_filled(value, environment)) for key, value in output.items() if key in NAMING_KEYS and value}
    database = next((filled[key] for key in ("database", "dbname", "project", "catalog") if key in filled), "")
    schema = filled.get("schema") or filled.get("dataset") or ""
    if filled.get("type") == "duckdb":
        return database or Path(filled.get("path", "memory").replace("md:", "").strip(":")).stem, schema or "main"
    return database, schema


def _find_profile(
    entry: DbtSettings, workspace: Workspace, name: object, environment: Mapping[str, str]
) -> tuple[Path | None, dict[str, Any]]:
    """Where dbt would look, then any file of the repository that looks like one, as a Dockerfile might copy."""
    if entry.profiles_dir:
        given = workspace.path(entry.profiles_dir)
        file = given / "profiles.yml" if given.is_dir() else given
        return file, as_mapping(as_mapping(read_yaml(file, repeats=True)).get(name))

    def candidates() -> Iterator[Path]:
        if named := environment.get("DBT_ENGINE_PROFILES_DIR") or environment.get("DBT_PROFILES_DIR"):
            yield workspace.path(named) / "profiles.yml"
        yield from (folder / "profiles.yml" for folder in (workspace.path(entry.project or "."), Path.home() / ".dbt"))
        for folder, _, names in walk(workspace.root):
            yield from (folder / name for name in names if re.fullmatch(r"(dbt[_-])?profiles?\.ya?ml", name))

    for file in filter(Path.is_file, candidates()):
        profiles = as_mapping(read_yaml(file, repeats=True))
        if name in profiles:
            return file, as_mapping(profiles[name])
    return None, {}


def profiles_folders(root: Path) -> list[Path]:
    folders = (place for folder, _, _ in walk(root) for place in (folder, folder / ".dbt"))
    return [folder for folder in folders if (folder / "profiles.yml").is_file()]


def folder_meant(written: str, project: Path, folders: Sequence[Path]) -> Path | None:
    """The folder that a `--profiles-dir` names: from the project, or else by the longest ending that they share."""
    if (from_project := Path(os.path.normpath(project / written))) in folders:
        return from_project
    wanted = Path(os.path.normpath(written)).parts[::-1]
    shared = {folder: len(posixpath.commonprefix([wanted, folder.parts[::-1]])) for folder in folders}
    best = [folder for folder in folders if shared[folder] == max(shared.values()) > 0]
    return best[0] if len(best) == 1 else None


def _credential_stand_ins(outputs: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Of every target, since the project's own files may ask for another target's warehouse or role."""
    asked = [
        (match[1], key in NAMING_KEYS)
        for output in outputs
        for key, value in output.items()
        for match in ENV_VAR.finditer(str(value))
        if match[2] is None
    ]
    in_names = {name for name, is_in_a_name in asked if is_in_a_name}
    return {name: "1" for name, _ in asked if name not in in_names}


def as_mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _filled(value: Any, environment: Mapping[str, str]) -> Any:
    """Renders a value of dbt_project.yml or profiles.yml."""
    if not isinstance(value, str) or "{" not in value:
        return value
    from dbt_lineage_guard.code.jinja.rendering import render  # Jinja is slow to import, and most values are plain.

    return render(value, {"env_var": lambda name, default=UNKNOWN: environment.get(name, default)})
