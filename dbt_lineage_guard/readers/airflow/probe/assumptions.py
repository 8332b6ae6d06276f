"""Notes what the repository's code asked for while it loaded and did not get, and where it asked."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import UNKNOWN
from .paths import is_installed
from .stages import production_value

# These fetch a setting or a file for their caller.
_MIDDLEMEN = {
    *("os", "collections", "_collections_abc", "genericpath", "posixpath", "pathlib", "glob", "configparser", "codecs"),
    *("gzip", "decouple", "environ", "environs", "pandas"),
}
_ASKS_FOR_ITSELF = {"<module>", "__iter__", "copy", "expanduser", "get_exec_path", "makedirs"}
_LISTS_A_FOLDER = {"glob", "iglob", "rglob", "select_from", "walk"}
_DATA_FILE = re.compile(r"(?i)\.(json|jsonl|ya?ml|csv|tsv|txt|toml|msgpack|pickle|pkl|parquet|list)$")
_OPTIONAL_FILE = re.compile(
    r"(?i)^\.|(^|[^a-z])(local|dev|override|user|secret|credential|key|cache|skip|ignore|exclude|disable|version"
    r"|requirement)[sd]?([^a-z]|$)"
)

Place = tuple[str, int]


def callers() -> Iterator[FrameType]:
    """The stack, innermost first, from the code that called into the probe."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    while frame:
        yield frame
        frame = frame.f_back


def is_repositorys(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return os.path.isabs(file) and not is_installed(file)


def direct_caller() -> Place | None:
    """Where the repository's code made this call, or None if a library made it for reasons of its own."""
    for frame in callers():
        if is_repositorys(frame):
            return frame.f_code.co_filename, frame.f_lineno
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _MIDDLEMEN or frame.f_code.co_name in _ASKS_FOR_ITSELF:
            return None
    return None


def nearest_caller() -> Place | None:
    """The innermost line of the repository's code, through any library."""
    return next(((frame.f_code.co_filename, frame.f_lineno) for frame in callers() if is_repositorys(frame)), None)


def is_importing_a_library() -> bool:
    innermost = next((frame for frame in callers() if frame.f_code.co_name == "<module>"), None)
    return bool(innermost and is_installed(innermost.f_code.co_filename))


class Assumptions:
    def __init__(self) -> None:
        self._noted: dict[tuple[str, str], dict[str, Any]] = {}
        # The lines that have found a file, and the names of the files that were found.
        self._found: set[Place | str] = set()
        # Each line that asked for an environment variable which is not set.
        self.unset_at: dict[Place, str] = {}
        # Whether importing a library did something that counts for this DAG file alone.
        self.library_had_effects = False

    def note(self, kind: str, name: str, place: Place | None, default: object = None, **facts: bool) -> None:
        text = None if default is None else str(default)
        self._noted.setdefault((kind, name), {"kind": kind, "name": name, "place": place, "default": text, **facts})

    def names(self, kind: str) -> list[str]:
        """Those of a kind for which the code had no default, the latest first."""
        noted = reversed(self._noted.values())
        return [asked["name"] for asked in noted if asked["kind"] == kind and asked["default"] is None]

    def note_effect(self) -> None:
        self.library_had_effects = self.library_had_effects or is_importing_a_library()

    def note_path(self, path: str, *, is_there: bool, is_listed: bool) -> None:
        place = direct_caller()
        if place and is_there:
            self._found.update((place, os.path.basename(path)))
        elif place:
            is_listed = is_listed or any(
                frame.f_code.co_name in _LISTS_A_FOLDER and not is_repositorys(frame) for frame in callers()
            )
            self.note("file", path, place)
            if is_listed:
                self._noted["file", path]["is_listed"] = True

    def finding_lines(self) -> list[Place]:
        return sorted(place for place in self._found if not isinstance(place, str))

    def described(self, dags: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Each with `is_essential`: whether these DAGs' tasks are made from it."""
        ids = [name for dag in dags for name in (dag["id"], *(task["id"] for task in dag["tasks"]))]
        has_placeholder_id = any(UNKNOWN in name.lower() for name in ids)
        has_empty_dag = any(not dag["tasks"] for dag in dags)
        described = []
        for asked in self._noted.values():
            if asked["kind"] == "file":
                # It is one of several places that are tried, or the DAG file makes it.
                if os.path.basename(asked["name"]) in self._found or os.path.exists(asked["name"]):
                    continue
                is_essential = self._is_a_list(asked, has_empty_dag=has_empty_dag)
            elif asked.get("is_placeholder"):
                is_essential = has_placeholder_id and asked["kind"] != "connection"
            else:
                is_essential = has_empty_dag and asked["default"] in ("", "[]", "{}", "()")
            stage = None
            if asked["kind"] in ("environment", "variable") and asked["place"]:
                stage = production_value(asked["name"], asked["default"], *asked["place"])
            described.append({**asked, "is_essential": is_essential or bool(stage), "production_value": stage})
        return described

    def _is_a_list(self, asked: dict[str, Any], *, has_empty_dag: bool) -> bool:
        """Whether a missing file holds what tasks are made from. To a line that finds others, it is optional."""
        name = os.path.basename(asked["name"])
        if name.endswith("manifest.json"):
            return True
        if asked["place"] in self._found or _OPTIONAL_FILE.search(name):
            return False
        return bool(has_empty_dag or asked.get("is_listed") or _DATA_FILE.search(name))
