"""Starts Airflow once, and loads each DAG file in a forked copy of that process."""

from __future__ import annotations

import gc
import json
import os
import re
import runpy
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from . import EVENT_PREFIX, REPLACEMENTS, isolation, policies, quick_start, stubs
from .assumptions import Assumptions
from .clocks import Clocks
from .dag_file import DagFile, Loader, safe_mode
from .sources import Sources
from .stand_ins import StandIns
from .values import Encoder
from .watcher import Watcher
from .workers import Worker

Send = Callable[..., None]
# Airflow's own time limit gives a better message, so it gets the first chance.
_GRACE_SECONDS = 15
_IMPORTS_AIRFLOW = re.compile(rb"^(?:from|import) (airflow\.[\w.]+)", re.MULTILINE)


def main(request: dict[str, Any]) -> None:
    # Airflow, DAG files and their child processes all print, so events get a descriptor of their own.
    channel = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    process = os.getpid()
    gc.set_threshold(100_000, 50, 100)  # Importing operators makes many objects and little garbage.

    def send(event: str, **details: object) -> None:
        if os.getpid() == process:
            channel.write(f"\n{EVENT_PREFIX}{json.dumps({'event': event, **details})}\n")
            channel.flush()

    # Both sides remove this folder, so it goes whichever is killed. A container cannot see it, and makes its own.
    home = request["home"] if os.path.isdir(request["home"]) else tempfile.mkdtemp(prefix="lineage-guard-airflow-")
    try:
        _probe(request, home, send)
    except BaseException as error:
        has_no_airflow = isinstance(error, ModuleNotFoundError) and error.name == "airflow"
        send("failed", cause=f"{type(error).__name__}: {error}", has_no_airflow=has_no_airflow)
    finally:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)  # A library may have left threads running.


def _probe(request: dict[str, Any], home: str, send: Send) -> None:
    root = Path.cwd()
    bundles = {Path(os.path.abspath(folder)): _absolute(paths) for folder, paths in request["bundles"].items()}
    file_folders = [*bundles, *map(Path, _absolute(request["file_folders"]))]
    _prepare_environment(request, root)
    own_path, parent = list(sys.path), os.getppid()
    version = _import_airflow(home, next(iter(bundles)))
    if home == request["home"]:  # A container cannot see them.
        request["path_map"] |= _awaited_replacements(Path(home, REPLACEMENTS), parent)
    loader = _prepare_loader(request, home, root)
    policies.install(list(bundles))

    with loader.watcher.recording() as folder_inputs:
        files = list(_dag_files(bundles, own_path, root))
        sources = Sources(root)
        encoder = Encoder(root, sources, loader.watcher.is_day_written)
        found = {
            "variables": encoder.encode(request["variables"]),
            **sources.collect(encoder.encode_globals, file_folders),
        }
        wanted = [file for file in files if file.path not in request["skip"]]
        wanted = [file for file in wanted if request["only"] is None or file.path in request["only"]]
        operators = _airflow_modules_in(wanted) if len(wanted) > 1 else []
    _import_all(operators)
    import_module("jinja2").Environment().parse("")  # Or each file would compile Jinja's patterns again.
    _load_all(wanted, loader, request, home, send)

    loader.watcher.note_modules(list(sys.modules))
    for folder in own_path:
        loader.watcher.note("listed", folder)
        for file in Path(folder).glob("*.pth"):  # Python read these before anything was watching.
            loader.watcher.note("read", file)
    send(
        "done",
        export={"airflow_version": version, **found},
        files=[file.path for file in files],
        folder_inputs=folder_inputs.described(),
        shared_inputs=loader.watcher.inputs.described(),
    )


def _absolute(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(os.path.abspath, paths)))


def _prepare_environment(request: dict[str, Any], root: Path) -> None:
    os.environ.update({name: value.replace("${root}", str(root)) for name, value in request["env"].items()})
    if request["write_bytecode"]:
        isolation.keep_bytecode_of_packages()
    if not request["allow_network"]:
        isolation.leave_network()
    # An env file often names the home inside an image, which is nothing here unless it is mapped.
    named_home = os.environ.get("AIRFLOW_HOME", "").rstrip("/")
    if not os.path.isdir(named_home) and not any(
        old.startswith(named_home) or named_home.startswith(old) for old in request["path_map"]
    ):
        os.environ.pop("AIRFLOW_HOME", None)


def _import_airflow(home: str, dags: Path) -> str:
    """Imports Airflow with a throwaway home. DAG files that build paths from AIRFLOW_HOME get the real one."""
    users_home = os.environ.get("AIRFLOW_HOME") or str(dags.parent)
    for name in list(os.environ):
        if isolation.REACHES_PRODUCTION.fullmatch(name):
            del os.environ[name]
    plugins = dags.parent / "plugins"
    os.environ.update(
        AIRFLOW_HOME=home,
        AIRFLOW__CORE__DAGS_FOLDER=str(dags),
        AIRFLOW__CORE__PLUGINS_FOLDER=str(plugins if plugins.is_dir() else Path(home, "plugins")),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACKS="True",
        AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH="100",
        AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
        AIRFLOW__COSMOS__ENABLE_CACHE="False",
        AIRFLOW__COSMOS__CACHE_DIR=os.path.join(home, "cosmos"),
    )
    version = quick_start.import_airflow()
    os.environ["AIRFLOW_HOME"] = os.path.abspath(users_home)
    return version


def _awaited_replacements(file: Path, parent: int) -> dict[str, str]:
    """Our side lists them once dbt has parsed its projects."""
    while not file.exists() and file.parent.exists() and os.getppid() == parent:
        time.sleep(0.01)
    return dict(json.loads(file.read_bytes()))


def _prepare_loader(request: dict[str, Any], home: str, root: Path) -> Loader:
    sys.path += [path for path in _absolute(request["python_path"]) if path not in sys.path]
    path_map = {old: os.path.abspath(new) for old, new in request["path_map"].items()}
    assumptions = Assumptions()
    watcher = Watcher(str(root), path_map, home, os.environ["AIRFLOW_HOME"], assumptions)
    watcher.install()
    if not request["allow_network"]:
        isolation.refuse_sockets()
    stubs.install(request["stub_modules"])
    stand_ins = StandIns(request, assumptions)
    stand_ins.install()
    os.chdir(request["working_dir"])
    exec(compile(request["prelude"], "prelude", "exec"), {})
    for number, script in enumerate(request["before_import"]):
        if "\n" not in script and script.endswith(".py"):
            runpy.run_path(str(root / script))
        else:
            exec(compile(script, f"before_import[{number}]", "exec"), {})
    return Loader(root, watcher, stand_ins, Clocks())


def _dag_files(bundles: dict[Path, list[str]], own_path: list[str], root: Path) -> Iterator[DagFile]:
    from airflow.utils.file import list_py_file_paths

    seen = set()
    for folder, paths in bundles.items():
        python_path = [path for path in paths if path not in own_path] if len(bundles) > 1 else []
        for file in sorted(list_py_file_paths(str(folder), safe_mode=safe_mode())):
            if "site-packages" not in file[len(str(folder)) :] and file not in seen:
                seen.add(file)
                yield DagFile(folder, file, Path(os.path.relpath(file, root)).as_posix(), python_path)


def _airflow_modules_in(files: list[DagFile]) -> list[str]:
    """Airflow too imports these before it forks, so that no file pays for them."""
    names = set()
    for dag_file in files:
        with suppress(OSError):
            names.update(_IMPORTS_AIRFLOW.findall(Path(dag_file.file).read_bytes()))
    return sorted(name.decode("ascii") for name in names)


def _import_all(modules: Iterable[str]) -> None:
    for name in modules:
        if name not in sys.modules:
            with suppress(Exception):  # The file that needs it will say what is wrong.
                import_module(name)


def _load_all(files: list[DagFile], loader: Loader, request: dict[str, Any], home: str, send: Send) -> None:
    waiting = files[::-1]
    running: dict[str, Worker] = {}
    # The first file runs alone, since the others will need most of what it imports.
    most = 1
    while waiting or running:
        if waiting and len(running) < most:
            dag_file = waiting.pop()
            send("loading", path=dag_file.path, number=len(files) - len(waiting), total=len(files))
            running[dag_file.path] = Worker(partial(loader.load, dag_file), request["timeout"] + _GRACE_SECONDS, home)
        elif path := next((path for path, worker in running.items() if worker.is_over()), None):
            worker, most = running.pop(path), request["processes"]
            send("loaded", path=path, report=worker.result and worker.result.report, status=worker.status)
            if worker.result and waiting:
                _import_all(worker.result.libraries)
                loader.clocks.take_in(worker.result.clocks)
        else:
            time.sleep(0.002)
