"""Redirects the paths that DAG files hard-code, and notes everything that loading them depends on."""

from __future__ import annotations

import builtins
import functools
import io
import os
import pathlib
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import FileFinder
from typing import Any

from .assumptions import Assumptions, callers
from .paths import exists, is_installed, path_kind
from .today import written_days

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
# Python runs `file`, `uname` and `ldconfig` for libraries such as croniter. No edit changes their answers.
_ASKS_ABOUT_THE_MACHINE = {"platform", "ctypes.util", "uuid"}
# These list folders to find modules, and the names that they look for are noted instead.
_FINDS_MODULES = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_GIT_QUESTIONS = {"--version", "describe", "rev-list", "rev-parse", "version"}
_DBT_READS_ONLY_FILES = {"deps", "list", "ls", "parse"}
_DBT_FILES = (".dbtignore", ".md", ".py", ".sql", ".yaml", ".yml")
_IS_NOT_DBTS_INPUT = re.compile(r"\..*|__pycache__|logs|target")


class Inputs:
    """What a part of the loading depends on."""

    def __init__(self) -> None:
        self.paths: dict[str, set[str]] = {"read": set(), "listed": set(), "replaced": set(), "installed": set()}
        # What each path was when it was first met, which it must still be.
        self.kinds: dict[str, str] = {}
        # The folder and the arguments of each question to git, which can be asked again.
        self.questions: list[tuple[str, list[str]]] = []
        # Each day near today that was met, and whether it is written in the repository.
        self.days: dict[str, bool] = {}
        # Why the rest cannot be known.
        self.unseen: str | None = None

    def described(self) -> dict[str, Any]:
        paths = {how: sorted(paths) for how, paths in self.paths.items()}
        answers = {"kinds": dict(self.kinds), "questions": self.questions, "days": self.days}
        return {**paths, **answers, "unseen": self.unseen}


class Watcher:
    def __init__(
        self, root: str, path_map: dict[str, str], scratch: str, airflow_home: str, assumptions: Assumptions
    ) -> None:
        self._root, self._airflow_home, self._assumptions = root, airflow_home, assumptions
        self._path_map = {os.path.abspath(old): new for old, new in path_map.items()}
        self._longest_first = sorted(self._path_map, key=len, reverse=True)
        self._ignored = (scratch, "/proc/", "/sys/", "/dev/")
        # What loading has made for itself. Only what its links lead to is an input.
        self._temporary: tuple[str, ...] = ()
        self._is_resolving = False
        self._written_days: set[str] | None = None
        self.inputs = Inputs()

    @contextmanager
    def recording(self) -> Iterator[Inputs]:
        """Notes the inputs of one part apart from the rest."""
        outer, self.inputs = self.inputs, Inputs()
        try:
            yield self.inputs
        finally:
            self.inputs = outer

    def install(self) -> None:
        sys.addaudithook(self._audit)
        self._watch_imports()
        # Python 3.10 and older keep their own references to these functions for pathlib.
        accessor = getattr(pathlib, "_NormalAccessor", None)
        for owner, names in (
            (os, ("stat", "lstat", "listdir", "scandir", "access", "chdir", "open")),
            (io, ("open",)),
            (builtins, ("open",)),
        ):
            for name in names:
                original = getattr(owner, name)
                redirected = self._redirected(original, name)
                setattr(owner, name, redirected)
                if accessor and getattr(accessor, name, None) is original:
                    setattr(accessor, name, staticmethod(redirected))
                for features in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                    if original in features:
                        features.add(redirected)

    def is_day_written(self, day: str) -> bool:
        """The answer is the input. With the files that it comes from, any edit would make the DAG load again."""
        if self._written_days is None:
            with self.recording():
                self._written_days = written_days(self._root)
        return self.inputs.days.setdefault(day, day in self._written_days)

    def note_modules(self, names: Iterable[str]) -> None:
        """Notes their sources, which Python does not open where it has their bytecode."""
        for name in names:
            self.note("read", getattr(sys.modules.get(name), "__dict__", {}).get("__file__"))

    def note(self, how: str, path: object) -> None:
        if self._is_resolving or not isinstance(path, (str, bytes, os.PathLike)):
            return
        absolute = os.path.abspath(os.fsdecode(path))
        if absolute.startswith(self._temporary):
            absolute = self._behind_links(absolute)
        if absolute.startswith((*self._ignored, *self._temporary)) or "/__pycache__" in absolute:
            return
        if not is_installed(absolute):
            self.inputs.paths.get(how, set()).add(absolute)
            if absolute not in self.inputs.kinds:
                self.inputs.kinds[absolute] = path_kind(absolute)
        elif how != "looked_for" and "-packages" in absolute:
            self.inputs.paths["installed" if how == "read" else how].add(absolute)

    def _behind_links(self, path: str) -> str:
        self._is_resolving = True  # Resolving looks at paths too.
        try:
            return os.path.realpath(path)
        finally:
            self._is_resolving = False

    def _audit(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open":
            is_only_written = isinstance(details[2], int) and details[2] & os.O_WRONLY
            if not is_only_written:
                self.note("read", details[0])
        elif event in ("os.listdir", "os.scandir"):
            if not next(_calling_modules(), "").startswith(_FINDS_MODULES):
                self.note("listed", details[0] or ".")
        elif event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            self._temporary += (os.fsdecode(details[0]), os.path.realpath(os.fsdecode(details[0])))
        elif event == "sqlite3.connect":
            if not str(details[0]).startswith((*self._ignored, *self._temporary, ":memory:")):
                self.inputs.unseen = "opens a SQLite database"
        elif event in _STARTS_A_PROGRAM:
            self._note_program(event, details)

    def _note_program(self, event: str, details: tuple[Any, ...]) -> None:
        modules = list(_calling_modules())
        is_announced_twice = event == "os.posix_spawn" and modules[:1] == ["subprocess"]
        is_the_probes_own = sys._getframe(2).f_globals.get("__package__") == __package__
        if is_announced_twice or is_the_probes_own or _ASKS_ABOUT_THE_MACHINE.intersection(modules):
            return
        words = _command_in(event, details)
        program = os.path.basename(words[0]) if words else "another process"
        folder = os.path.abspath(os.fsdecode(details[2] if event == "subprocess.Popen" and details[2] else "."))
        if program == "git" and _GIT_QUESTIONS.intersection(words[1:2]):
            self.inputs.questions.append((folder, words[1:]))
        elif program == "dbt" and _DBT_READS_ONLY_FILES.intersection(words[1:3]) and "--state" not in words:
            self._note_what_dbt_reads(words, folder)
            environment = (details[3] if event == "subprocess.Popen" else None) or os.environ
            if logs := environment.get("DBT_LOG_PATH"):  # Cosmos reads the log that this run writes.
                self._temporary += (os.path.join(folder, logs, "dbt.log"),)
        elif words[1:] in (["--version"], ["-V"]):  # Libraries ask this of the programs that they might use.
            self._note_installed_program(words[0])
        else:
            self.inputs.unseen = f"runs {program}"

    def _note_installed_program(self, name: str) -> None:
        if path := shutil.which(name):
            self.inputs.paths["installed"].add(os.path.realpath(path))

    def _note_what_dbt_reads(self, words: list[str], folder: str) -> None:
        """Cosmos runs `dbt ls` in a temporary folder of links to the project."""
        options = dict(zip(words, words[1:]))  # noqa: B905, RUF007
        if "--project-dir" not in options or "--profiles-dir" not in options:
            self.inputs.unseen = "runs dbt without naming its project and profiles"
            return
        program = os.path.realpath(shutil.which(words[0]) or words[0])
        self.note("read", program)
        for packages in pathlib.Path(program).parents[1].glob("lib/*/site-packages"):
            self.note("listed", packages)
        self.note("read", os.path.realpath(os.path.join(folder, options["--profiles-dir"], "profiles.yml")))
        for inner, folders, files in os.walk(os.path.join(folder, options["--project-dir"]), followlinks=True):
            real = os.path.realpath(inner)
            is_a_loop = os.path.realpath(os.path.dirname(inner)).startswith(real + os.sep) or "pyvenv.cfg" in files
            folders[:] = [] if is_a_loop else [name for name in folders if not _IS_NOT_DBTS_INPUT.fullmatch(name)]
            self.note("listed", real)
            for name in files:
                if name.endswith(_DBT_FILES):
                    self.note("read", os.path.realpath(os.path.join(inner, name)))

    def _watch_imports(self) -> None:
        """A new file beside a DAG file matters only if it has a name that was looked for."""
        find_spec = FileFinder.find_spec

        def find_noted_spec(finder: FileFinder, name: str, target: Any = None) -> Any:
            if not is_installed(finder.path):
                stem = os.path.join(finder.path, name.rpartition(".")[2])
                for path in (stem, f"{stem}.py", *([f"{stem}/__init__.py"] if exists(stem) else [])):
                    self.note("looked_for", path)
            return find_spec(finder, name, target)

        FileFinder.find_spec = find_noted_spec  # type: ignore[assignment, method-assign]

    def _redirected(self, original: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            keyword = None if args else next((key for key in ("file", "path") if key in kwargs), None)
            given = args[0] if args else kwargs.get(keyword or "")
            if not isinstance(given, (str, os.PathLike)) or kwargs.get("dir_fd") is not None:
                return original(*args, **kwargs)
            path = self._mapped(given)
            how = args[1] if len(args) > 1 else kwargs.get("mode", kwargs.get("flags", "r"))
            if name != "open" or not (how & os.O_CREAT if isinstance(how, int) else set("wax") & set(str(how))):
                self._note_use(name, given, path)
            return original(**{**kwargs, keyword: path}) if keyword else original(path, *args[1:], **kwargs)

        # A built-in function stored on a class does not become a method, and a partial does not either.
        return functools.update_wrapper(functools.partial(call), original)

    def _note_use(self, function: str, given: Any, path: Any) -> None:
        if function in ("stat", "lstat", "access"):
            self.note("looked_for", path)
        asked = os.path.abspath(os.fsdecode(given))
        is_ours = asked.startswith((*self._ignored, *self._temporary))
        is_asked_by_probe = sys._getframe(2).f_globals.get("__package__") == __package__
        if function != "lstat" and not (is_asked_by_probe or is_ours or is_installed(asked)):
            self._assumptions.note_path(asked, is_there=exists(path), is_listed=function in ("listdir", "scandir"))

    def _mapped(self, path: Any) -> Any:
        if not path or not isinstance(os.fspath(path), str):
            return path
        if not os.path.isabs(path) and not self._exists(path) and self._exists(os.path.join(self._airflow_home, path)):
            return os.path.join(self._airflow_home, path)  # Airflow's images start in its home.
        if not self._path_map:
            return path
        start = current = os.path.abspath(path)
        for _ in range(2):  # A mapped folder may hold a manifest that is itself mapped.
            old = next((old for old in self._longest_first if (current + os.sep).startswith(old + os.sep)), None)
            if old is None or (current != start and current != old):
                break
            current = self._path_map[old] + current[len(old) :]
            self.inputs.paths["replaced"].add(old)
        return path if current == start else current

    def _exists(self, path: Any) -> bool:
        self.note("looked_for", path)
        return exists(path)


def _calling_modules() -> Iterator[str]:
    return (str(frame.f_globals.get("__name__")) for frame in callers())


def _command_in(event: str, details: tuple[Any, ...]) -> list[str]:
    """The program and its arguments. A shell stands for the one plain command that it is given."""
    if event == "os.fork":
        return []
    given = ["sh", "-c", details[0]] if event == "os.system" else details[1]
    words = [os.fsdecode(word) for word in ([given] if isinstance(given, (str, bytes, os.PathLike)) else given)]
    if len(words) == 3 and words[1] == "-c" and all(shlex.quote(word) == word for word in words[2].split()):
        return words[2].split()
    return words
