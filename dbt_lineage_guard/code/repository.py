"""The files that tasks may run or open, read on demand from an export or from disk."""

import copy
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_text, relative, walk

# So many programs have one of these names that the name alone does not tell which is meant.
_COMMON_NAMES = {"__main__", "app", "cli", "entrypoint", "main", "manage", "query", "run", "setup", "start"}
# A method of Repository and its argument. What is worked out from the files depends on the answers to these alone.
Question = tuple[Literal["read", "named", "named_like", "under"], str]


@dataclass
class _Listing:
    paths: list[str] | None = None
    by_name: dict[str, list[str]] | None = None


class Repository:
    """Paths are relative to the root, with slashes. What an export carries outranks what is on disk."""

    def __init__(
        self,
        carried: Mapping[str, str],
        root: Path | None = None,
        mask: Callable[[str, str], str] = lambda _path, text: text,
    ) -> None:
        """`mask` takes the secrets out of a file that is read from disk, given its path and its text."""
        self._carried, self._root, self._mask = carried, root, mask
        self._listing, self._preferred = _Listing(), ""
        # Path -> text of each file that was read from disk.
        self.read_from_disk: dict[str, str] = {}
        self.asked: set[Question] = set()

    def asked_afresh(self) -> "Repository":
        """The same files, with a record of questions of its own."""
        view = copy.copy(self)
        view.asked = set()
        return view

    def preferring(self, folder: str) -> "Repository":
        """The same files, of which `find` takes those below the folder first."""
        view = copy.copy(self)
        view._preferred = f"{posixpath.normpath(folder).strip('/')}/"
        return view

    @property
    def was_listed(self) -> bool:
        return self._listing.paths is not None

    def under(self, folder: str) -> list[str]:
        """The paths below the folder, in order. "." is the root."""
        self.asked.add(("under", folder))
        paths = self._paths
        # "0" is the character after the slash.
        return paths if folder == "." else paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]

    @property
    def _paths(self) -> list[str]:
        """Every file but the hidden ones: those hold credentials more often than code."""
        if self._listing.paths is None:
            self._listing.paths = sorted({*self._carried, *(_files_below(self._root) if self._root else ())})
        return self._listing.paths

    def named(self, name: str) -> list[str]:
        """The paths of the files with this name."""
        self.asked.add(("named", name))
        return self._by_name.get(name, [])

    def named_like(self, pattern: str) -> list[str]:
        """The paths of the files whose names match the regular expression."""
        self.asked.add(("named_like", pattern))
        names = filter(re.compile(pattern).fullmatch, self._by_name)
        return sorted(path for name in names for path in self._by_name[name])

    @property
    def _by_name(self) -> dict[str, list[str]]:
        if self._listing.by_name is None:
            self._listing.by_name = {}
            for path in self._paths:
                self._listing.by_name.setdefault(posixpath.basename(path), []).append(path)
        return self._listing.by_name

    def read(self, path: str) -> str | None:
        """The text of the file at exactly this path, or None if there is none that can be read."""
        path = posixpath.normpath(path)
        self.asked.add(("read", path))
        if path in self._carried:
            return self._carried[path]
        if self._root and path not in self.read_from_disk and path in self._by_name.get(posixpath.basename(path), ()):
            file = self._root / path
            if file.is_file() and file.resolve().is_relative_to(self._root.resolve()):
                with suppress(InputError):
                    self.read_from_disk[path] = self._mask(path, read_text(file))
        return self.read_from_disk.get(path)

    def find(self, path: str, folder: str | None = None) -> str | None:
        """The file that a task means by a path on its own machine: the one that shares the longest ending."""
        wanted = _parts(path, folder)
        candidates = self.named(wanted[-1])
        preferred = [file for file in candidates if self._preferred and file.startswith(self._preferred)]
        best, shared = _closest(preferred or candidates, wanted, self._preferred if preferred else "")
        is_elsewhere = shared == 1 and len(wanted) > 2 and not preferred and all("/" in file for file in best)
        if is_elsewhere and posixpath.splitext(wanted[-1])[0] in _COMMON_NAMES:
            return None
        texts = {self.read(file) for file in best}
        return best[0] if len(texts) == 1 and None not in texts else None

    def text(self, path: str, folder: str | None = None) -> str | None:
        """The text of the file that `find` finds."""
        found = self.find(path, folder)
        return None if found is None else self.read(found)

    def matching(self, pattern: str, folder: str | None = None) -> list[str]:
        """The paths that a shell pattern gives, spelled as the task would see them. `**` is any folders."""
        parts = pattern.split("/")
        fixed = next((index for index, part in enumerate(parts) if set(part) & set("*?[")), len(parts) - 1)
        start = "".join(f"{part}/" for part in parts[:fixed])
        wanted = _parts(start, folder)
        folders = {parent for file in self.under(".") if (parent := _ancestor_named(file, wanted[-1])) is not None}
        best, _ = _closest(sorted(folders), wanted, self._preferred)
        if len(best) != 1:
            return []
        prefix = f"{best[0]}/".lstrip("/")
        below = (file.removeprefix(prefix) for file in self._paths if file.startswith(prefix))
        return [start + file for file in below if _fits(file.split("/"), parts[fixed:])]


def _files_below(root: Path) -> Iterator[str]:
    for folder, _, names in walk(root):
        prefix = "" if folder == root else f"{relative(folder, root)}/"
        yield from (prefix + name for name in names if not name.startswith("."))


def _parts(path: str, folder: str | None) -> list[str]:
    whole = posixpath.normpath(posixpath.join(folder or "", path))
    return [part for part in whole.split("/") if part not in ("", ".", "..")] or [""]


def _closest(paths: list[str], wanted: list[str], top: str) -> tuple[list[str], int]:
    """Those that share the longest ending with `wanted`, and how many parts that has."""
    parts = {path: path.removeprefix(top).split("/") for path in paths}
    shared = {path: len(posixpath.commonprefix([wanted[::-1], parts[path][::-1]])) for path in paths}
    longest = max(shared.values(), default=0)
    best = [path for path in paths if shared[path] == longest]
    # One whose whole path fits is surer than one that lies deeper.
    return [path for path in best if len(parts[path]) == longest] or best, longest


def _ancestor_named(file: str, name: str) -> str | None:
    """The innermost folder of that name around the file. No name is the root."""
    before, found, _ = f"/{file}".rpartition(f"/{name}/")
    return f"{before}/{name}".lstrip("/") if found else None if name else ""


def _fits(parts: list[str], patterns: list[str]) -> bool:
    if patterns[0] == "**":
        return fnmatchcase(parts[-1], patterns[-1])
    return len(parts) == len(patterns) and all(map(fnmatchcase, parts, patterns))
