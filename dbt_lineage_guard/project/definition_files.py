"""Finds the files of DDL: those that `views` lists, and those that lie anywhere else in the repository."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_text, relative, walk

_SUFFIXES = (".sql", ".ddl", ".pgsql", ".psql", ".hql", ".sql.j2", ".sql.jinja")
_DEFINES = re.compile(
    r"\b(?:create|alter|drop)\s+(?:[^\s;(]+\s+){0,8}?"
    r"(?:view|function|procedure|proc|macro|trigger|stream|synonym|stage|pipe|server|(?:external|foreign|dynamic)\s+table)\s"
    r"|\bpartition\s+(?:of|by\s+list)\b|\battach\s+partition\b|\binherits\s*\(|\blocation\s*=?\s*['@]",
    re.IGNORECASE,
)
_NOT_PRODUCTION = {"test", "tests", "integration_tests", "fixtures", "examples", "docs", "archive", "deprecated"}
# dbt reads these itself.
_OF_A_DBT_PROJECT = {"analyses", "analysis", "macros", "models", "seeds", "snapshots"}
_UNDOES_A_MIGRATION = re.compile(r"(^|[/._])(down|revert|rollback|undo)[/.]|(^|/)U\d+[\d._]*__", re.IGNORECASE)
_UNDOING_PART = re.compile(r"^--\s*(migrate:down|\+(goose|migrate) down)\b.*", re.IGNORECASE | re.MULTILINE | re.DOTALL)
# A larger one is a dump of data.
_LARGEST_FOUND = 10_000_000


class DefinitionFile(Struct, frozen=True):
    path: str
    text: str
    is_listed: bool = False
    connection: str | None = None
    params: dict[str, Any] = {}
    # The path is an entry of `views` that no file fits.
    is_missing: bool = False


def definition_files(workspace: Workspace) -> list[DefinitionFile]:
    """A file that defines nothing, such as a plain query, is left out."""
    listed = list(_listed(workspace))
    paths = {file.path for file in listed}
    return [
        replace(file, text=_UNDOING_PART.sub("", file.text))
        for file in (*listed, *_found(workspace.root, paths))
        if file.is_missing or (not _UNDOES_A_MIGRATION.search(file.path) and _DEFINES.search(file.text))
    ]


def _listed(workspace: Workspace) -> Iterator[DefinitionFile]:
    for entry in workspace.settings.view_files:
        for pattern in as_tuple(entry.files):
            files = list(_matching(pattern, workspace))
            if not files:
                yield DefinitionFile(pattern, "", is_listed=True, is_missing=True)
            for file in files:
                yield DefinitionFile(
                    relative(file, workspace.root), read_text(file), True, entry.connection, entry.params
                )


def _found(root: Path, listed: set[str]) -> Iterator[DefinitionFile]:
    for file in _sql_files(root):
        if (path := relative(file, root)) not in listed:
            with suppress(InputError):  # Nobody asked for it; what calls on it stays unknown.
                yield DefinitionFile(path, read_text(file, _LARGEST_FOUND))


def _matching(pattern: str, workspace: Workspace) -> Iterator[Path]:
    whole = workspace.path(pattern)
    if glob.has_magic(pattern) and not whole.exists():
        matches = glob.glob(os.path.expanduser(pattern), root_dir=workspace.root, recursive=True)
        paths = [workspace.root / match for match in sorted(matches)]
    else:
        paths = [whole]
    for path in paths:
        if path.is_dir():
            inside = (file for file in path.rglob("*") if file.name.lower().endswith(_SUFFIXES) and file.is_file())
            yield from sorted(
                file for file in inside if not any(p.startswith(".") for p in file.relative_to(path).parts)
            )
        elif path.exists():
            yield path


def _sql_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in walk(root):
        left_out = _NOT_PRODUCTION | _OF_A_DBT_PROJECT if "dbt_project.yml" in names else _NOT_PRODUCTION
        folders[:] = [name for name in folders if name.lower() not in left_out]
        for file in (folder / name for name in names if name.lower().endswith(_SUFFIXES)):
            if file.is_file() and (not file.is_symlink() or file.resolve().is_relative_to(root.resolve())):
                yield file
