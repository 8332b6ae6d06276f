"""Makes Airflow's Python take the repository's own modules from a copy of it.

This file's text is run there before the DAGs are loaded, so it imports nothing of ours.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder


def import_from_the_copy(original: str, copy: str) -> None:
    def moved(path: str) -> str:
        """The same place in the copy. What the copy only links to, such as an environment, stays where it is."""
        inner = os.path.relpath(os.path.realpath(path), original)
        is_outside = inner.split(os.sep)[0] == os.pardir or _is_in_an_environment(path, original)
        there = os.path.normpath(os.path.join(copy, inner))
        return path if is_outside or os.path.realpath(there) == os.path.realpath(path) else there

    class Finder:
        """Editable installations may have finders of their own, which do not go by sys.path."""

        def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
            others = (finder for finder in editable if path is None)
            spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
            if spec is None or spec.origin is None or moved(spec.origin) == spec.origin:
                return None
            folder = os.path.dirname(moved(spec.origin))
            found = PathFinder.find_spec(name, [os.path.dirname(folder) if spec.submodule_search_locations else folder])
            if found is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return found

    editable = [finder for finder in sys.meta_path if "editable" in finder.__module__]
    sys.path[:] = map(moved, sys.path)
    sys.meta_path.insert(0, Finder())


def _is_in_an_environment(path: str, original: str) -> bool:
    environment = os.path.realpath(sys.prefix)
    return environment.startswith(original + os.sep) and os.path.realpath(path).startswith(environment)
