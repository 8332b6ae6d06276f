"""The values that a repository already holds for its Airflow and dbt, from which `init` fills the configuration."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dbt_lineage_guard.config.environment import env_file_values, read_variables
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_text, relative, walk

_ENV_FILE = re.compile(r"(?i)(.*\.)?env([._-].*)?")
_CODE = re.compile(r"(?i).*\.(py|sh|js|ts|tf|md|json|ya?ml|toml)")
_CONTAINER_FILE = re.compile(r"(?i)(docker-)?compose.*\.ya?ml|dockerfile.*")
# `NAME: value` and `- NAME=value` of a compose file, and `ENV NAME=value` of a Dockerfile.
_CONTAINER_VALUE = re.compile(r"(?m)^[ \t]*(?:- |ENV )?([A-Z][A-Z0-9_]*)(?::[ \t]+|=)(\S.*?)(?:[ \t]+#.*|[ \t]*\\)?$")
_VARIABLES = re.compile(r"(?i).*var(iable)?s.*\.json")
_TEMPLATE = re.compile(r"(?i)example|sample|template|dist|tpl")
# Nearest to production first. The empty pattern places a file whose name says nothing.
_STAGES = (
    r"(?<![a-z])(?<!pre[_-])(?<!non[_-])(prod(uction)?|prd)(?![a-z])",
    "",
    "dev|local",
    "stag|stg|(pre|non)[_-]?prod",
    "test|(?<![a-z])ci(?![a-z])",
)


class Offer(NamedTuple):
    path: str
    values: dict[str, str]
    # An example has blanks and made-up values, so only what is needed is taken from it.
    can_be_used_whole: bool
    distance_from_production: int

    @property
    def is_productions(self) -> bool:
        return self.distance_from_production == 0 and not _TEMPLATE.search(self.path.rpartition("/")[2])


def environment_offers(workspace: Workspace) -> list[Offer]:
    """The env files, compose files and Dockerfiles, the nearest to production first."""
    offers = []
    for file in _files_around(workspace):
        is_env_file = bool(_ENV_FILE.fullmatch(file.name)) and not _CODE.fullmatch(file.name)
        if is_env_file or _CONTAINER_FILE.fullmatch(file.name):
            with suppress(InputError):
                values = _env_values(read_text(file)) if is_env_file else _container_values(read_text(file))
                is_whole = is_env_file and not _TEMPLATE.search(file.name)
                offers.append(Offer(relative(file, workspace.root), values, is_whole, _stage(file, workspace.root)))
    return sorted(offers, key=lambda offer: (offer.distance_from_production, not offer.can_be_used_whole, offer.path))


def variables_file(workspace: Workspace, wanted: Collection[str]) -> Offer | None:
    """A JSON file of Variables that has some of those that are wanted, production's first."""
    files = (folder / name for folder, _, names in walk(workspace.root) for name in names if _VARIABLES.fullmatch(name))
    for file in sorted(files, key=lambda file: (_stage(file, workspace.root), len(file.parts))) if wanted else ():
        with suppress(InputError):
            if not read_variables(file).keys().isdisjoint(wanted):
                is_whole = not _TEMPLATE.search(file.name)
                return Offer(relative(file, workspace.root), {}, is_whole, _stage(file, workspace.root))
    return None


def _files_around(workspace: Workspace) -> Iterator[Path]:
    """In the folders from the root down to the DAGs and dbt projects. Other services have files like these too."""
    settings = workspace.settings
    written = [*as_tuple(settings.airflow.dags), *(entry.project or "." for entry in settings.dbt or ()), "."]
    folders = {folder for path in map(workspace.path, written) for folder in (path, *path.parents)}
    for folder in sorted(folder for folder in folders if folder.is_relative_to(workspace.root)):
        yield from sorted(filter(Path.is_file, folder.glob("*")))


def _stage(file: Path, root: Path) -> int:
    """By its own name, or else by that of its folder."""
    names = [file.name.lower(), *([file.parent.name.lower()] if file.parent != root else [])]
    named = (index for name in names for index, stage in enumerate(_STAGES) if stage and re.search(stage, name))
    return next(named, _STAGES.index(""))


def _env_values(text: str) -> dict[str, str]:
    # Without interpolation, which would copy values from the environment of whoever runs `init`.
    return {name: value for name, value in env_file_values(text, interpolate=False).items() if value}


def _container_values(text: str) -> dict[str, str]:
    found = ((name, value.strip("'\" ")) for name, value in _CONTAINER_VALUE.findall(text))
    return {name: re.sub(r"\$\{\w+:?-([^${}]*)\}", r"\1", value) for name, value in found if value}
