"""The facts about a DAG file that failed to load, taken from the error itself."""

from __future__ import annotations

import ast
import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .assumptions import Assumptions
from .sources import Sources

_LONGEST_CHAIN = 10


def keep_errors() -> dict[str, BaseException]:
    """Airflow keeps only the text of an error. This maps each such text to its error."""
    errors: dict[str, BaseException] = {}
    format_exc = traceback.format_exc

    def format_and_keep(*args: Any, **kwargs: Any) -> str:
        text, error = format_exc(*args, **kwargs), sys.exc_info()[1]
        errors.update({text: error} if error else {})
        return text

    traceback.format_exc = format_and_keep
    return errors


def described(error: BaseException | str, file: str, sources: Sources, assumptions: Assumptions) -> dict[str, Any]:
    if isinstance(error, str):
        return {"line": 1, "cause": _on_one_line(error, sources)}
    chain = list(_chain(error))
    frames = [frame for link in chain for frame in _frames(link)]
    local = [frame for frame in frames if sources.is_local(frame[0])]
    libraries = [f"{path.rpartition('-packages' + os.sep)[2]}:{line}" for path, line in frames if "-packages" in path]
    is_deeper = libraries and frames[-1] not in local and isinstance(chain[-1], (TypeError, AttributeError))
    places = [f" (in {libraries[-1]})"] if is_deeper else []
    places += [f" (at {sources.relative(local[-1][0])}:{local[-1][1]})"] if local and local[-1][0] != file else []
    summaries = [_on_one_line(_summary(link), sources) for link in chain]
    modules = [link.name for link in chain if isinstance(link, ModuleNotFoundError) and link.name][:1]
    return {
        "line": next((line for path, line in reversed(local) if path == file), 1),
        "cause": summaries[0],
        "root_cause": summaries[-1] if str(chain[-1]) not in str(error) or not str(chain[-1]) else "",
        "places": "".join(places),
        "libraries": libraries,
        "error_types": [kind.__name__ for link in chain for kind in type(link).__mro__],
        "modules": modules and [*modules, *_other_missing_modules({path for path, _ in local}, modules[0])],
        "imported": modules and _imported_in_full(modules[0], local),
        "key": str(chain[-1].args[0]) if isinstance(chain[-1], KeyError) and chain[-1].args else None,
        "path": next(_missing_paths(chain), None),
        "environment_on_the_line": next((assumptions.unset_at.get(frame) for frame in local[-1:]), None),
        **{kind: assumptions.names(kind) for kind in ("environment", "variable", "connection")},
    }


def values_in_reach(error: BaseException | str, sources: Sources) -> list[dict[str, Any]]:
    """The texts and mappings that the repository's code held. The error may quote a secret among them."""
    links = _chain(error) if isinstance(error, BaseException) else ()
    frames = [frame for link in links for frame, _ in traceback.walk_tb(link.__traceback__)]
    own = [frame for frame in frames if sources.is_local(frame.f_code.co_filename)]
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    namespaces = [namespace for namespace in modules if sources.is_local(str(namespace.get("__file__")))]
    namespaces += [namespace for frame in own for namespace in (frame.f_globals, frame.f_locals)]
    return [
        {name: value for name, value in namespace.items() if isinstance(value, (str, dict)) and name[:2] != "__"}
        for namespace in namespaces
    ]


def _chain(error: BaseException) -> Iterator[BaseException]:
    """An error, and those that caused it."""
    link: BaseException | None = error
    for _ in range(_LONGEST_CHAIN):
        if link is not None:
            yield link
            link = link.__cause__ if link.__suppress_context__ else link.__context__


def _frames(error: BaseException) -> list[tuple[str, int]]:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    is_in_a_file = isinstance(error, SyntaxError) and error.filename
    return [*frames, (error.filename, error.lineno or 1)] if is_in_a_file else frames  # type: ignore[attr-defined]


def _summary(error: BaseException) -> str:
    lines = traceback.format_exception_only(type(error), error)
    return lines[-1] if isinstance(error, SyntaxError) else "".join(lines)


def _on_one_line(text: str, sources: Sources) -> str:
    return " ".join(text.replace(f"{sources.root}{os.sep}", "").split())


def _missing_paths(chain: list[BaseException]) -> Iterator[str]:
    """Libraries such as Cosmos raise an error of their own, and quote the path in it."""
    for error in chain:
        if isinstance(error, FileNotFoundError) and isinstance(error.filename, (str, os.PathLike)):
            yield os.fsdecode(error.filename)
    for error in chain:
        if re.search("(?i)no such file|not find|not exist|n't exist|not ?found", f"{type(error).__name__} {error}"):
            quoted = re.findall(r"'(/[^']+)'|(?<![\w.:/])(/[\w./-]*\w)", str(error))
            yield from (path for path in map("".join, quoted) if not os.path.exists(path))


def _imported_in_full(module: str, frames: list[tuple[str, int]]) -> str:
    """Python names only the first part that it misses, which any folder of that name would seem to be."""
    lines = (linecache.getline(file, line) for file, line in frames[-1:])
    found = re.search(rf"(?:from|import)\s+({re.escape(module)}\.[\w.]+)", "".join(lines))
    return found[1] if found else module


def _other_missing_modules(files: set[str], known: str) -> list[str]:
    """What these files would have failed to import next."""
    names: set[str] = set()
    for file in files:
        with suppress(OSError, SyntaxError, ValueError):
            for node in ast.parse(Path(file).read_bytes()).body:
                if isinstance(node, ast.Import):
                    names.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level and node.module:
                    names.add(node.module)
                elif "sys.path" in ast.unparse(node):
                    break  # Later imports may be found there.
    tops = sorted({name.partition(".")[0] for name in names} - {known, *sys.modules, *sys.builtin_module_names})
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    return [name for name in tops if not any(finder.find_spec(name, None) for finder in finders)]
