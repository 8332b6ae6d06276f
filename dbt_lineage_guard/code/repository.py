"""The files that tasks may run or open, read on demand from an export or from disk."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_text, relative, walk

# So many programs have one of these names that the name alone does not tell which is meant.
_COMMON_NAMES = {"__main__", "app", "cli", "entrypoint", "main", "manage", "query", "run", "setup", "start"}


class Repository:
    """Paths are relative to the root, with slashes. What an export carries outranks what is on disk."""

    def __init__(self, carried: Mapping[str, str], root: Path | None = None) -> None:
        self._carried, self._root = carried, root
        # Path -> text of each file that was read from disk. A result depends on these, and on `paths`.
        self.read_from_disk: dict[str, str] = {}
        self.was_listed = False

    @cached_property
    def paths(self) -> list[str]:
        """Every file, in order, but for hidden ones: those hold credentials more often than code."""
        self.was_listed = True
        on_disk = []
        if self._root:
            for folder, _, names in walk(self._root):
                prefix = "" if folder == self._root else f"{relative(folder, self._root)}/"
                on_disk += [prefix + name for name in names if not name.startswith(".")]
        return sorted({*self._carried, *on_disk})

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(posixpath.basename(path), []).append(path)
        return found

    def named(self, name: str) -> list[str]:
        """The paths of the files with this name."""
        return self._by_name.get(name, [])

    def read(self, path: str) -> str | None:
        """The text of the file at exactly this path, or None if there is none that can be read."""
        path = posixpath.normpath(path)
        if path in self._carried:
            return self._carried[path]
        if self._root and path not in self.read_from_disk and path in self.named(posixpath.basename(path)):
            file = self._root / path
            if file.is_file() and file.resolve().is_relative_to(self._root.resolve()):
                with suppress(InputError):
                    self.read_from_disk[path] = read_text(file)
        return self.read_from_disk.get(path)

    def find(self, path: str, folder: str | None = None) -> str | None:
        """The file that a task means by a path on its own machine: the one that shares the longest ending."""
        whole = posixpath.normpath(posixpath.join(folder or "", path))
        wanted = [part for part in reversed(whole.split("/")) if part not in ("", "..")] or [""]
        shared = {file: len(posixpath.commonprefix([wanted, file.split("/")[::-1]])) for file in self.named(wanted[0])}
        longest = max(shared.values(), default=0)
        best = [file for file, count in shared.items() if count == longest]
        # A file whose whole path fits is surer than one that lies deeper.
        best = [file for file in best if file.count("/") + 1 == longest] or best
        if not best:
            return None
        is_elsewhere = longest == 1 and "/" in best[0] and len(wanted) > 2
        if is_elsewhere and posixpath.splitext(wanted[0])[0] in _COMMON_NAMES:
            return None
        texts = {self.read(file) for file in best}
        return best[0] if len(texts) == 1 and None not in texts else None

    def text(self, path: str, folder: str | None = None) -> str | None:
        """The text of the file that `find` finds."""
        found = self.find(path, folder)
        return None if found is None else self.read(found)
