"""Gets the DAGs: from an export, from the cache, or by running the probe."""

import configparser
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dbt_lineage_guard.config.environment import supplied_environment, supplied_variables
from dbt_lineage_guard.model.airflow import DagExport
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace, each
from dbt_lineage_guard.readers.airflow.load_hints import explained
from dbt_lineage_guard.readers.airflow.probe_process import Launch, NoAirflowError, run_probe
from dbt_lineage_guard.system.cache import Cache, digest, file_digest
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Progress, find_program

# The options of airflow.cfg that change which DAGs load and when they run.
_SHAPING_OPTIONS = {
    "core": ("default_timezone", "dag_ignore_file_syntax", "dag_discovery_safe_mode"),
    "scheduler": ("create_cron_data_intervals", "create_delta_data_intervals"),
}
_CHANGES_WITH_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES")
_HOW_TO_SUPPLY_AIRFLOW = (
    "Name the Python that has Airflow with --airflow-python, or with `airflow.python` in "
    f"{CONFIG_NAME}; or set `airflow.export` to a file that `lineage-guard probe` wrote."
)


class DbtAids(NamedTuple):
    """What Cosmos DAGs need from the dbt side in order to load."""

    # Where a DAG expects a manifest -> the current one, when the file there is missing or old.
    manifests: Mapping[Path, bytes]
    executable: str | None


class _Cached(Struct):
    export: DagExport
    inputs: dict[str, list[str]]
    fingerprint: str


def probe_dags(workspace: Workspace, python: str | None, aids: DbtAids, cache: Cache, progress: Progress) -> DagExport:
    """`python` is the command line's interpreter, which outranks the settings."""
    airflow = workspace.settings.airflow
    if not each(airflow.dags):
        return DagExport()
    request = _request(workspace)
    launch = _launch(workspace, python, aids)
    is_wrapped = bool(airflow.command) and not python
    stable = {name: value for name, value in launch.environment.items() if name not in _CHANGES_WITH_THE_SHELL}
    key = digest(request, launch.command, stable, {str(path): digest(data) for path, data in aids.manifests.items()})
    cached = cache.get("dags", key, _Cached)
    if cached and cached.fingerprint == _fingerprint(cached.inputs):
        return cached.export

    progress("Starting Airflow")
    started = time.time()
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        # A container cannot see our scratch folder.
        for number, (usual, data) in enumerate(() if is_wrapped else aids.manifests.items()):
            Path(scratch, f"{number}.json").write_bytes(data)
            request["path_map"][str(usual)] = str(Path(scratch, f"{number}.json"))
        try:
            result = run_probe(launch, request, progress)
        except NoAirflowError as error:
            raise InputError(
                f"{launch.command[0]}: has no Airflow to load the DAGs with. {_HOW_TO_SUPPLY_AIRFLOW}"
            ) from error
    failures = sorted((explained(each, workspace.root) for each in result["failures"]), key=lambda f: f.location)
    export = msgspec.structs.replace(msgspec.convert(result["export"], DagExport), failures=tuple(failures))
    if result["inputs"] and not (failures or is_wrapped or airflow.allow_network):
        inputs = {
            how: [path for path in paths if not path.startswith(scratch)] for how, paths in result["inputs"].items()
        }
        if not any(_changed_since(path, started) for path in inputs["read"]):
            cache.put("dags", key, _Cached(export, inputs, _fingerprint(inputs)))
    return export


def _request(workspace: Workspace) -> dict[str, Any]:
    """Paths are relative to the workspace, which a container may have mounted anywhere."""
    airflow, root = workspace.settings.airflow, workspace.root
    folders = [workspace.path(written) for written in each(airflow.dags)]
    folders_with_dags = [folder if folder.is_dir() else folder.parent for folder in folders]
    homes = [folder.parent for folder in folders_with_dags if folder.parent.is_relative_to(root)]
    beside = [
        home / name for home in homes for name in ("plugins", "include", "scripts", "sql") if (home / name).is_dir()
    ]
    python_path = [*map(workspace.path, each(airflow.python_path)), *folders_with_dags, *homes, root]
    supplied = {name: value.replace(str(root), "${root}") for name, value in supplied_environment(workspace).items()}
    timeout = {"AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(airflow.timeout)}
    return {
        "dags": [relative(folder, root) for folder in folders],
        "python_path": [relative(path, root) for path in [*python_path, *(p for p in beside if p.name == "plugins")]],
        "file_folders": [relative(folder, root) for folder in beside],
        "working_dir": relative(workspace.path(airflow.working_dir), root),
        "path_map": {old: relative(workspace.path(new), root) for old, new in airflow.path_map.items()},
        "env": dict(_airflow_cfg_options(homes)) | supplied | timeout | NO_TELEMETRY,
        "variables": supplied_variables(workspace),
        "before_import": each(airflow.before_import),
        "stub_modules": each(airflow.stub_modules),
        "allow_network": airflow.allow_network,
    }


def _airflow_cfg_options(homes: list[Path]) -> Iterator[tuple[str, str]]:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        config.read([home / name for home in homes for name in ("config/airflow.cfg", "airflow.cfg")], "utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise InputError(f"airflow.cfg: cannot be read: {error}") from error
    for section, options in _SHAPING_OPTIONS.items():
        for option in options:
            name = f"AIRFLOW__{section}__{option}".upper()
            if config.get(section, option, fallback="") and name not in os.environ:
                yield name, config.get(section, option)


def interpreter_for(workspace: Workspace, python: str | None) -> list[str]:
    """The command that starts the Python with Airflow."""
    airflow = workspace.settings.airflow
    wanted = python or airflow.python
    if not wanted:
        return list(airflow.command) or [_python_with_airflow(workspace.root)]
    found = find_program(wanted, Path.cwd() if python else workspace.root) or find_program(wanted, workspace.root)
    if found is None:
        raise InputError(f"{wanted}: this Python was not found, or cannot be run. {_HOW_TO_SUPPLY_AIRFLOW}")
    return [found]


def _launch(workspace: Workspace, python: str | None, aids: DbtAids) -> Launch:
    path = [os.environ.get("PATH", ""), *([str(Path(aids.executable).parent)] if aids.executable else [])]
    environment = {**os.environ, "PATH": os.pathsep.join(path), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"}
    # A home that the shell happens to have is rarely this repository's.
    environment.pop("AIRFLOW_HOME", None)
    return Launch(interpreter_for(workspace, python), workspace.root, environment, workspace.settings.airflow.timeout)


def _python_with_airflow(root: Path) -> str:
    """Our own interpreter, else the one beside the `airflow` command, else an environment in the workspace."""
    spec = find_spec("airflow")
    if spec and spec.origin:
        return sys.executable
    on_path = find_program("airflow", root)
    commands = [*([Path(on_path).resolve()] if on_path else []), *sorted(root.glob("*/bin/airflow"))]
    return next((str(c.with_name("python")) for c in commands if c.with_name("python").exists()), sys.executable)


def _fingerprint(inputs: Mapping[str, list[str]]) -> str:
    def listing(folder: str) -> list[str] | None:
        return (
            sorted(set(os.listdir(folder)) - {"__pycache__"})
            if os.access(folder, os.R_OK) and os.path.isdir(folder)
            else None
        )

    return digest(
        [file_digest(Path(path)) for path in inputs["read"]],
        [listing(path) for path in inputs["listed"]],
        [(os.path.isfile(path), os.path.isdir(path)) for path in inputs["looked_for"]],
    )


def _changed_since(path: str, moment: float) -> bool:
    return os.path.isfile(path) and os.path.getmtime(path) >= moment
