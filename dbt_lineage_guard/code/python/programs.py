"""Reads a whole Python program of the repository, with its arguments and its environment."""

import posixpath

from dbt_lineage_guard.code.python import calls, classes, names, statements
from dbt_lineage_guard.code.python.environment import environment_of
from dbt_lineage_guard.code.python.interpreter import clues_of, follow
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.python.state import Knowledge, Process, State
from dbt_lineage_guard.code.values import Module
from dbt_lineage_guard.model.evidence import Clue, PythonCall
from dbt_lineage_guard.model.unknowns import Unknown


def read_program(call: PythonCall, modules: Modules, knowledge: Knowledge) -> list[Clue]:
    """What the program does when it is run as `__main__`, or from its entry point."""
    key = ("program", call)
    if key not in modules.remembered:
        environment = environment_of({**knowledge.around.environment, **dict(call.environment)})
        process = Process(environment, arguments=[call.target, *call.arguments], folder=call.folder, is_program=True)
        process.search_path = _search_path(call, modules, environment.get("PYTHONPATH", ""))
        state = State(modules, knowledge, process)
        follow(state, lambda: _start(state, call))
        modules.remembered[key] = clues_of(state)
    return list(modules.remembered[key])


def _search_path(call: PythonCall, modules: Modules, python_path: str) -> list[str]:
    """Python's own path, and then the folders that an image or an installed project would add."""
    folder = call.folder or "."
    own = posixpath.dirname(call.target) or "." if call.kind == "file" else folder
    given = [found for entry in python_path.split(":") if entry and (found := _placed(modules, entry, folder))]
    parents = [posixpath.normpath(posixpath.join(own, *[".."] * depth)) for depth in range(1, own.count("/") + 2)]
    usual = [place for base in (folder, *parents, ".") for place in (base, posixpath.normpath(f"{base}/src"))]
    return list(dict.fromkeys([own, *given, *usual]))


def _placed(modules: Modules, entry: str, folder: str) -> str | None:
    """The folder of the repository that a path on the job's machine means, by its longest ending."""
    parts = posixpath.normpath(posixpath.join(folder, entry)).strip("/").split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((ending for ending in endings if modules.files.under(ending)), None)


def _start(state: State, call: PythonCall) -> None:
    dotted, _, function = call.target.partition(":")
    path: str | None = call.target
    if call.kind == "code":
        path = f"<code {len(state.modules.remembered)}>"
        state.modules.add_source(path, call.target)
    elif call.kind != "file":
        module = state.modules.on_path(dotted, tuple(state.process.search_path))
        if isinstance(module, Module) and module.folder and call.kind == "module":
            module = state.modules.submodule(module, "__main__")
        path = module.path if isinstance(module, Module) else None
    if path is None:
        state.clues.append(Unknown("not-followed", f"it runs the module {dotted}, whose source was not found"))
    elif call.kind == "entry-point":
        names.run_module(state, path)
        callee: object = Module(dotted, path)
        for name in function.split("."):
            callee = classes.attribute(state, callee, name)
        calls.call(state, callee, [], {})
    else:
        scope = names.module_scope(state, path)
        scope.names["__name__"] = "__main__"
        state.loaded.add(path)
        statements.run(state, names.body_of(state, path), scope)
