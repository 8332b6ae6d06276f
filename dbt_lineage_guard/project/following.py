"""The one loop that follows calls: a script may start Python, which starts another script."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.images import Image, image_name, images_in
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.python.state import Knowledge
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell.scripts import read_script
from dbt_lineage_guard.code.shell.state import Budget
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import (
    Call,
    Clue,
    Evidence,
    Place,
    ProgramCall,
    PythonCall,
    ShellCall,
    SqlUse,
    TableUse,
    without_repeats,
)
from dbt_lineage_guard.model.names import DISK, UNKNOWN, is_unknown
from dbt_lineage_guard.model.storage import location_at, location_named
from dbt_lineage_guard.model.unknowns import Unknown

_MAX_DEPTH = 12
_MAX_CALLS = 500
_PACKAGE_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
# As each of those files spells a console script.
_CONSOLE_SCRIPT = re.compile(
    r"""(?:^|["'])[ \t]*([\w.-]+)["']?[ \t]*=[ \t]*["']?([\w.]+:[A-Za-z_][\w.]*)""", re.MULTILINE
)


class _Pending(NamedTuple):
    clue: Clue
    # What it takes over from the calls that led to it.
    files: Repository
    place: Place = Place()
    depth: int = 0


class CallFollower:
    def __init__(self, modules: Modules, knowledge: Knowledge) -> None:
        self._modules, self._knowledge, self._files = modules, knowledge, knowledge.around.files

    def followed(self, evidence: Evidence) -> Evidence:
        """Puts what each call does in its place."""
        code = list(evidence.code)
        found, stated = self.follow(evidence.found, code), without_repeats(self.follow(evidence.stated))
        if any(isinstance(clue, DbtCommand) for clue in stated):
            found = [clue for clue in found if not isinstance(clue, DbtCommand)]
        if connection := evidence.correction.connection:
            found = [_on_connection(clue, connection) for clue in found]
        correction = replace(evidence.correction, clue_count=len(stated))
        return replace(evidence, clues=(*without_repeats(found), *stated), correction=correction, code=tuple(code))

    def follow(self, clues: Iterable[Clue], code: list[str] | None = None) -> list[Clue]:
        """Also adds the source of what it follows to `code`."""
        done: list[Clue] = []
        pending = [_Pending(clue, self._files) for clue in clues][::-1]
        budget, calls = Budget(), 0
        while pending:
            clue, files, place, depth = pending.pop()
            if not isinstance(clue, Call):
                done.append(_placed(clue, place))
                continue
            # A mapped task has a call for each instance.
            budget, calls = (budget, calls + 1) if depth else (Budget(), 0)
            if depth > _MAX_DEPTH or calls > _MAX_CALLS:
                done.append(Unknown("not-followed", "its programs call each other too deeply or too often"))
                continue
            if isinstance(clue, ShellCall):
                clue = self._in_its_image(clue)
                files = files.preferring(clue.source_folder) if clue.source_folder else files
                place = clue.place if clue.place.connection else place
            if code is not None:
                code.append(_source_of(clue, files))
            pending += [_Pending(inner, files, place, depth + 1) for inner in self._read(clue, files, budget)][::-1]
        return done

    def _read(self, call: Call, files: Repository, budget: Budget) -> Iterable[Clue]:
        if isinstance(call, PythonCall):
            return self._python(call, files)
        if isinstance(call, ProgramCall):
            return [self._program(call, files)]
        if call.image is not None and not call.script.strip():
            cause = f"it runs the entry point of {call.image or 'an image'}, whose tables cannot be seen"
            return [Unknown("not-followed", cause)]
        return _with_runs_joined(read_script(call, files, budget), files)

    def _python(self, call: PythonCall, files: Repository) -> Iterable[Clue]:
        from dbt_lineage_guard.code.python.programs import read_program  # It is slow to import.

        if call.kind == "file":
            path = files.find(call.target, call.folder) or files.find(f"{call.target}/__main__.py", call.folder)
            if path is None and is_unknown(posixpath.basename(call.target)):
                return [Unknown("run-time", "the Python program that it runs is only known at run time")]
            if path is None:
                shown = call.target.rpartition(f"{UNKNOWN}/")[2]
                return [Unknown("not-followed", f"it runs {shown}, which was not found in the repository")]
            call = replace(call, target=path, folder=_working_folder(call.target, path, call.folder))
        elif call.kind == "module":
            stem = call.target.replace(".", "/")
            for written in (f"{stem}.py", f"{stem}/__main__.py"):
                if path := files.find(written, call.folder):
                    call = replace(call, folder=_working_folder(written, path, call.folder))
        clues = read_program(call, self._modules, self._knowledge)
        return [*clues, *_unused_locations(call, clues)]

    def _program(self, call: ProgramCall, files: Repository) -> Clue:
        """A script that names its interpreter in its first line, or a console script of a package."""
        name = posixpath.basename(call.name)
        path = files.find(call.name, call.folder)
        text = (files.read(path) if path else None) or ""
        if re.match(r"#!.*python", text):
            return PythonCall("file", call.name, call.arguments, call.environment, call.folder)
        if re.match(r"#!.*\b(ba|da|z)?sh\b", text):
            return ShellCall(text, call.environment, call.folder, arguments=(f"/{path}", *call.arguments))
        defined = self._console_scripts.get(name, {})
        package = next(iter(defined)) if len(defined) == 1 else files.find("pyproject.toml", call.folder)
        if package in defined:
            folder = posixpath.dirname(package) or None
            return PythonCall("entry-point", defined[package], call.arguments, call.environment, folder)
        return Unknown("not-followed", f"it runs {name}, whose tables cannot be seen")

    def _in_its_image(self, call: ShellCall) -> ShellCall:
        image = self._images.get(image_name(call.image)) if call.image else None
        if image is None:
            return call
        script = call.script
        if call.uses_entry_point:
            script = f"{shlex.join(image.entry_point)} {script.strip() or shlex.join(image.command)}"
        return replace(
            call,
            script=script,
            environment=tuple((image.environment | dict(call.environment)).items()),
            folder=call.folder or image.folder,
            source_folder=call.source_folder or image.source_folder,
        )

    @cached_property
    def _images(self) -> dict[str, Image]:
        return images_in(self._files)

    @cached_property
    def _console_scripts(self) -> dict[str, dict[str, str]]:
        """A command's name -> each file that defines it -> `module:function`."""
        scripts: dict[str, dict[str, str]] = {}
        for path, text in self._package_files():
            for name, target in _CONSOLE_SCRIPT.findall(text):
                scripts.setdefault(name, {})[path] = target
        return scripts

    def _package_files(self) -> Iterator[tuple[str, str]]:
        for path in (path for name in _PACKAGE_FILES for path in self._files.named(name)):
            yield path, self._files.read(path) or ""


def _unused_locations(call: PythonCall, clues: list[Clue]) -> Iterator[Unknown]:
    """A program that is given a location, and was not seen to use it, most likely does so through some library."""
    seen = repr(clues)
    for given in (found[0] for argument in call.arguments if (found := re.search(r"\w+://[^*\s,]+", argument))):
        if (location := location_named(given)) and location.database != DISK and given.rstrip("/") not in seen:
            yield Unknown("not-followed", f"it is given {location_at(given)}, and what it does there cannot be seen")


def _with_runs_joined(clues: list[Clue], files: Repository) -> list[Clue]:
    """Reads a program once where the ways through a script differ only in variables that its file does not name."""
    joined: list[Clue] = []
    for clue in clues:
        last = joined[-1] if joined else None
        if isinstance(clue, PythonCall) and isinstance(last, PythonCall) and clue.kind == "file":
            differing = {name for name, _ in set(clue.environment) ^ set(last.environment)}
            source = f"PYTHONPATH {_source_of(clue, files)}"
            if replace(clue, environment=last.environment) == last and not any(name in source for name in differing):
                environment = dict(last.environment) | dict.fromkeys(sorted(differing), UNKNOWN)
                joined[-1] = replace(last, environment=tuple(environment.items()))
                continue
        joined.append(clue)
    return joined


def _source_of(call: Call, files: Repository) -> str:
    if isinstance(call, PythonCall) and call.kind == "file":
        return files.text(call.target, call.folder) or ""
    return call.script if isinstance(call, ShellCall) else ""


def _working_folder(written: str, path: str, folder: str | None) -> str | None:
    """The folder of the repository from which the path, as it was written, leads to the file."""
    written = posixpath.normpath(written)
    if path == written:
        return None
    return path.removesuffix(f"/{written}") if path.endswith(f"/{written}") else folder


def _placed(clue: Clue, place: Place) -> Clue:
    """An entry's connection is where its command's SQL belongs, unless that names its own."""
    if not (place.connection and isinstance(clue, (SqlUse, TableUse))) or clue.place.connection:
        return clue
    own = clue.place
    # A client says little about the engine, since psql also talks to Redshift.
    placed = Place(place.connection, place.dialect, own.database or place.database, own.schema or place.schema)
    return replace(clue, place=placed)


def _on_connection(clue: Clue, connection: str) -> Clue:
    if isinstance(clue, (SqlUse, TableUse)):
        return replace(clue, place=replace(clue.place, connection=connection))
    return clue
