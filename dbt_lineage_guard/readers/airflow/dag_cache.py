"""Keeps what each DAG file gave, for as long as everything that loading it read is the same."""

import os
import subprocess
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.readers.airflow.probe.paths import path_kind
from dbt_lineage_guard.readers.airflow.probe.today import written_days
from dbt_lineage_guard.system.cache import Cache, digest, digest_bytes, file_digest
from dbt_lineage_guard.system.files import changed_since


class Inputs(Struct, frozen=True):
    """What loading depends on. Paths in the repository are relative to the root, so they fit a copy of it too."""

    read: frozenset[str] = frozenset()
    listed: frozenset[str] = frozenset()
    # Mapped paths that were used.
    replaced: frozenset[str] = frozenset()
    # Files of installed packages. They are too many to read, so their sizes and times stand for them.
    installed: frozenset[str] = frozenset()
    # Each path that was looked for, and what was there.
    kinds: frozenset[tuple[str, str]] = frozenset()
    # The folder and the arguments of each question to git.
    questions: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    # Each day near today that was met, and whether it is written in the repository.
    days: frozenset[tuple[str, bool]] = frozenset()


def all_of(parts: Iterable[Inputs]) -> Inputs:
    columns = zip(*map(msgspec.structs.astuple, parts), strict=True)
    return Inputs(*(frozenset().union(*column) for column in columns))


class _Entry(Struct):
    export: DagExport
    inputs: Inputs
    fingerprint: str
    # The slot of the inputs that all files of its run share: Airflow, the packages and the set-up.
    shared: str | None = None


class DagCache:
    def __init__(self, store: Cache, key: str, root: Path, replacements: Callable[[], Mapping[Path, bytes]]) -> None:
        """`replacements` is called only when there is an entry to compare or to keep."""
        self._store, self._key, self._root = store, key, str(root)
        self._top = str(next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root))
        self._replacements = cache(
            lambda: {self._portable(os.path.abspath(path)): data for path, data in replacements().items()}
        )
        # Of the entries that were found.
        self._used: dict[str, Inputs] = {}
        self._shared: dict[str, Inputs | None] = {}
        self._look, self._written_days = cache(self._look_at), cache(lambda: written_days(self._root))
        # Inputs that changed while Airflow was loading, so that what read them could not be kept.
        self.unsteady: set[str] = set()

    def whole(self) -> DagExport | None:
        """All DAGs, if nothing at all has changed."""
        entry = self._store.get("dags", self._key, _Entry)
        return entry.export if entry and self._holds(entry) else None

    def unchanged_files(self) -> dict[str, DagExport]:
        """A copy of a workspace can use the original's entries too."""
        found = {}
        for store in (self._store, self._store.original):
            for path in store.get("dag-files", self._key, list[str]) or ():
                entry = None if path in found else store.get(_slot_of(path), self._key, _Entry)
                shared = self._shared_inputs(store, entry.shared) if entry and entry.shared else None
                if entry and entry.shared and shared and self._holds(entry):
                    found[path] = entry.export
                    self._used.update({path: entry.inputs, entry.shared: shared})
        return found

    def inputs_from(self, noted: Mapping[str, Any]) -> Inputs | None:
        """The probe's notes, or None if it saw something that cannot be checked again."""
        if noted["unseen"]:
            return None
        # The folders around the root are met whenever a path is resolved.
        kinds = (pair for pair in noted["kinds"].items() if not self._root.startswith(pair[0].rstrip("/") + "/"))
        return Inputs(
            read=frozenset(map(self._portable, noted["read"])),
            listed=frozenset(map(self._portable, noted["listed"])),
            replaced=frozenset(map(self._portable, noted["replaced"])),
            installed=frozenset(noted["installed"]),
            kinds=frozenset((self._portable(path), kind) for path, kind in kinds),
            questions=frozenset((self._portable(folder), tuple(words)) for folder, words in noted["questions"]),
            days=frozenset(noted["days"].items()),
        )

    def keep_files(
        self, paths: list[str], loaded: Mapping[str, tuple[DagExport, Inputs]], shared: Inputs, started: float
    ) -> None:
        """`paths` are all DAG files, and `loaded` those that were loaded just now and can be kept."""
        self._look.cache_clear()
        self._written_days.cache_clear()
        shared = all_of([shared, *(Inputs(installed=inputs.installed) for _, inputs in loaded.values())])
        self._store.put("dag-files", self._key, paths)
        if loaded and (common := self._entry(DagExport(), shared, started)):
            slot = f"dag-shared-{digest(common.fingerprint, sorted(shared.kinds))}"
            self._store.put(slot, self._key, common)
            for path, (export, inputs) in loaded.items():
                if entry := self._entry(export, msgspec.structs.replace(inputs, installed=frozenset()), started, slot):
                    self._store.put(_slot_of(path), self._key, entry)

    def keep_whole(self, export: DagExport, inputs: Iterable[Inputs], started: float) -> None:
        if entry := self._entry(export, all_of([*inputs, *self._used.values()]), started):
            self._store.put("dags", self._key, entry)

    def _entry(self, export: DagExport, inputs: Inputs, started: float, shared: str | None = None) -> _Entry | None:
        """None if an input changed while Airflow was loading, since it may have been seen either way."""
        fingerprint = self._fingerprint(inputs)
        # Python's own bytecode changes the folders of installed packages, and uv's links their files.
        own = (path for path in (*inputs.read, *inputs.listed) if "-packages" not in path)
        if changed := {path for path in own if changed_since(self._absolute(path), started)}:
            self.unsteady |= changed
            return None
        if any(_stamp(path).modified >= started for path in inputs.installed):
            return None
        return _Entry(export, inputs, fingerprint, shared) if fingerprint else None

    def _shared_inputs(self, store: Cache, slot: str) -> Inputs | None:
        if slot not in self._shared:
            entry = store.get(slot, self._key, _Entry)
            self._shared[slot] = entry.inputs if entry and self._holds(entry) else None
        return self._shared[slot]

    def _holds(self, entry: _Entry) -> bool:
        return entry.fingerprint == self._fingerprint(entry.inputs)

    def _fingerprint(self, inputs: Inputs) -> str | None:
        """None if something has appeared, gone or been linked elsewhere since the probe met it."""
        if any(self._look("kind", path) != kind for path, kind in inputs.kinds):
            return None
        if any((day in self._written_days()) != is_written for day, is_written in inputs.days):
            return None
        kinds = ("read", "listed", "replaced", "installed", "questions")
        found = [[(item, self._look(how, item)) for item in sorted(getattr(inputs, how))] for how in kinds]
        return digest(found, sorted(self._replacements()))

    def _look_at(self, how: str, item: Any) -> object:
        match how:
            case "kind":
                return path_kind(self._absolute(item))
            case "read":
                return file_digest(Path(self._absolute(item)))
            case "listed":
                return _listing(self._absolute(item))
            case "replaced":
                return digest_bytes(self._replacements().get(item, b""))
            case "installed":
                return _stamp(item)
        return _answer_of_git(self._absolute(item[0]), item[1])

    def _portable(self, path: str) -> str:
        return os.path.relpath(path, self._root) if (path + os.sep).startswith(self._top + os.sep) else path

    def _absolute(self, path: str) -> str:
        return path if path.startswith(os.sep) else os.path.normpath(os.path.join(self._root, path))


def _slot_of(path: str) -> str:
    return f"dag-{digest(path)}"


class _Stamp(Struct, frozen=True):
    """Without the time of the last change of any kind, which moves whenever uv links the file into an environment."""

    size: int = 0
    modified: float = 0
    inode: int = 0


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return _Stamp()
    return _Stamp(status.st_size, status.st_mtime, status.st_ino)


def _listing(folder: str) -> list[str] | None:
    try:
        return sorted(set(os.listdir(folder)) - {"__pycache__"})
    except OSError:
        return None


def _answer_of_git(folder: str, arguments: tuple[str, ...]) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return digest(done.returncode, done.stdout)
