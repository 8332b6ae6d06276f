"""Loads each DAG file in turn, announcing it first so that a hang or crash can be laid at its door."""

from __future__ import annotations

import gc
import inspect
import json
import os
import re
import runpy
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import EVENT_PREFIX, isolation, stubs
from .clocks import Clocks
from .dags import Describer
from .sources import Sources
from .stand_ins import StandIns
from .values import Encoder

Send = Callable[..., None]


def main(request: dict[str, Any]) -> None:
    # Airflow, DAG files and their child processes all print, so events get a descriptor of their own.
    channel = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    process = os.getpid()
    gc.set_threshold(100_000, 50, 100)  # Importing Airflow makes many objects and little garbage.

    def send(event: str, **details: object) -> None:
        if os.getpid() == process:
            channel.write(f"\n{EVENT_PREFIX}{json.dumps({'event': event, **details})}\n")
            channel.flush()

    # Both sides remove this folder, so it goes whichever is killed. A container cannot see it, and makes its own.
    home = request["home"] if os.path.isdir(request["home"]) else tempfile.mkdtemp(prefix="lineage-guard-airflow-")
    try:
        _probe(request, home, send)
    except BaseException as error:
        send("failed", cause=f"{type(error).__name__}: {error}")
    finally:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)  # A DAG file may have left threads running.


def _probe(request: dict[str, Any], home: str, send: Send) -> None:
    root = Path.cwd()
    folders = [Path(os.path.abspath(folder)) for folder in request["dags"]]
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
    version = _import_airflow(home, folders[0])
    sys.path += [path for path in map(os.path.abspath, request["python_path"]) if path not in sys.path]
    path_map = {old: os.path.abspath(new) for old, new in request["path_map"].items()}
    watcher = isolation.Watcher(path_map, home, os.environ["AIRFLOW_HOME"])
    watcher.install(allow_network=request["allow_network"])
    stubs.install(request["stub_modules"])
    stand_ins = StandIns(request["variables"])
    stand_ins.install()
    os.chdir(request["working_dir"])
    for number, script in enumerate(request["before_import"]):
        if "\n" not in script and script.endswith(".py"):
            runpy.run_path(str(root / script))
        else:
            exec(compile(script, f"before_import[{number}]", "exec"), {})

    sources, clocks = Sources(root), Clocks()
    encoder = Encoder(root, sources, request["sensitive_names"])
    describer = Describer(sources, encoder, stand_ins, clocks)
    files = [(folder, file) for folder in folders for file in _dag_files(folder)]
    dags: dict[str, dict[str, Any]] = {}
    failures = []
    for number, (folder, file) in enumerate(files, start=1):
        path = sources.relative(file)
        if path not in request["skip"]:
            send("loading", path=path, number=number, total=len(files))
            stand_ins.loading = file
            causes = _load(_empty_bag(folder), file, describer, dags)
            failures += [_failure(cause, path, sources, stand_ins) for cause in causes[:1]]
    send("loaded")
    export = {
        "airflow_version": version,
        "dags": [dags[key] for key in sorted(dags)],
        "clocks": clocks.described,
        "unset_variables": sorted({name for names in stand_ins.unset_by_file.values() for name in names}),
        "variables": encoder.encode(request["variables"]),
        **sources.collect(encoder.encode_globals, [*folders, *(Path(root, p) for p in request["file_folders"])]),
    }
    send("done", export=export, failures=failures, inputs=watcher.inputs(), secrets=sorted(encoder.secrets))


def _import_airflow(home: str, dags: Path) -> str:
    """With a throwaway home; DAG files that build paths from AIRFLOW_HOME then get the real one back."""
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
    import airflow

    _bag_class()
    os.environ["AIRFLOW_HOME"] = os.path.abspath(users_home)
    return str(airflow.__version__)


def _bag_class() -> Any:
    try:
        from airflow.dag_processing.dagbag import DagBag
    except ImportError:
        from airflow.models.dagbag import DagBag
    return DagBag


def _empty_bag(folder: Path) -> Any:
    """One for each file, as in Airflow itself: a shared one refuses a DAG that another file has imported."""
    examples = {"include_examples": False} if "include_examples" in inspect.signature(_bag_class()).parameters else {}
    return _bag_class()(dag_folder=str(folder), collect_dags=False, **examples)


def _safe_mode() -> bool:
    return os.environ.get("AIRFLOW__CORE__DAG_DISCOVERY_SAFE_MODE", "true").lower() not in ("false", "f", "0")


def _dag_files(folder: Path) -> list[str]:
    from airflow.utils.file import list_py_file_paths

    return sorted(
        file
        for file in list_py_file_paths(str(folder), safe_mode=_safe_mode())
        if "site-packages" not in file[len(str(folder)) :]
    )


def _load(bag: Any, file: str, describer: Describer, dags: dict[str, dict[str, Any]]) -> list[str]:
    """Adds the file's DAGs, and returns what went wrong."""
    folder = os.getcwd()
    try:
        for dag in bag.process_file(file, safe_mode=_safe_mode()):
            described = describer.dag(dag, file)
            first = dags.setdefault(dag.dag_id, described)
            if first["location"] != described["location"] and (first["tasks"] or described["tasks"]):
                return [f"the DAG id {dag.dag_id} is already used in {first['location']['path']}"]
    except BaseException:  # On Airflow 2, sys.exit() in a DAG file gets this far.
        return [traceback.format_exc()]
    finally:
        os.chdir(folder)
    return [str(cause) for cause in bag.import_errors.values()]


def _failure(trace: str, path: str, sources: Sources, stand_ins: StandIns) -> dict[str, Any]:
    frames = re.findall(r'File "([^"]+)", line (\d+)', trace)
    local = [(file, int(line)) for file, line in frames if sources.is_local(file)]
    own = [(sources.relative(file), line) for file, line in local]
    after_frames = re.split(r'\n  File "[^"]+", line \d+.*(?:\n {4}.*)*', f"\n{trace}")[-1]
    cause = " ".join(after_frames.replace(f"{sources.root}{os.sep}", "").split())
    innermost = [f"{file.rpartition('-packages' + os.sep)[2]}:{line}" for file, line in frames if "-packages" in file]
    is_deeper = (
        bool(innermost) and not sources.is_local(frames[-1][0]) and cause.startswith(("TypeError", "AttributeError"))
    )
    places = [f" (in {innermost[-1]})"] if is_deeper else []
    places += [f" (at {own[-1][0]}:{own[-1][1]})"] if own and own[-1][0] != path else []
    return {
        "path": path,
        "line": next((line for file, line in reversed(own) if file == path), 1),
        "cause": cause,
        "places": "".join(places),
        "libraries": innermost,
        "unset_environment": next((stand_ins.unset_environment.get(frame) for frame in local[-1:]), None),
        "unset_variables": sorted(stand_ins.unset_by_file.get(stand_ins.loading, ())),
    }
