"""Gets the DAGs from the cache, or by running the probe."""

import configparser
import os
import sys
import time
from collections.abc import Iterator, Mapping
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.config.environment import (
    SHELL_VARIABLES,
    supplied_environment,
    supplied_variables,
)
from dbt_lineage_guard.config.secrets import Secrets, sensitive_names
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace
from dbt_lineage_guard.readers.airflow.exports import masked_export
from dbt_lineage_guard.readers.airflow.probe import path_kind
from dbt_lineage_guard.readers.airflow.probe_process import Launch, NoAirflowError, run_probe
from dbt_lineage_guard.system.cache import Cache, digest, digest_bytes, file_digest, in_order, program_identity
from dbt_lineage_guard.system.files import changed_since, relative
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Progress, find_program

# The options of airflow.cfg that change which DAGs load and when they run.
_SHAPING_OPTIONS = {
    "core": ("default_timezone", "dag_ignore_file_syntax", "dag_discovery_safe_mode", "sensitive_var_conn_names"),
    "scheduler": ("create_cron_data_intervals", "create_delta_data_intervals"),
}
SHAPING_VARIABLES = {
    f"AIRFLOW__{section}__{option}".upper(): (section, option)
    for section, options in _SHAPING_OPTIONS.items()
    for option in options
}
_HOW_TO_SUPPLY_AIRFLOW = (
    "Name the Python that has Airflow with --airflow-python, or with `airflow.python` in "
    f"{CONFIG_NAME}; or set `airflow.export` to a file that `lineage-guard probe` wrote."
)


class DbtAids(NamedTuple):
    """What Cosmos DAGs need from the dbt side in order to load."""

    # Where a DAG expects a manifest -> the current one, when the file there is missing or old.
    manifests: Mapping[Path, bytes]
    executable: str | None


class _Inputs(Struct):
    """What loading read, listed and looked for, and the mapped paths that it used."""

    read: list[str]
    listed: list[str]
    kinds: dict[str, str]
    replaced: list[str]


class _Cached(Struct):
    export: DagExport
    inputs: _Inputs
    fingerprint: str


def probe_dags(workspace: Workspace, python: str | None, aids: DbtAids, cache: Cache, progress: Progress) -> DagExport:
    """`python` is the command line's interpreter, which outranks the settings."""
    airflow = workspace.settings.airflow
    if not as_tuple(airflow.dags):
        return DagExport()
    request = _request(workspace)
    is_wrapped = bool(airflow.command) and not python
    # A container cannot see our scratch folder.
    launch = _launch(workspace, python, aids)._replace(replacements={} if is_wrapped else aids.manifests)
    interpreter = program_identity(launch.command[0], workspace.root)
    # DAG files may look at the calendar.
    key = digest(
        in_order(request), launch.command, interpreter, launch.environment, [*launch.replacements], date.today()
    )
    cached = cache.get("dags", key, _Cached)
    if cached and cached.fingerprint == _fingerprint(cached.inputs, launch):
        return cached.export

    progress("Starting Airflow")
    started = time.time()
    export, found = _run(launch, request, progress)
    if found and not (export.failures or is_wrapped or airflow.allow_network):
        inputs = _Inputs(**found)
        fingerprint = _fingerprint(inputs, launch)
        # What changed while Airflow was loading may have been seen either way.
        if fingerprint and not any(changed_since(path, started) for path in (*inputs.read, *inputs.listed)):
            cache.put("dags", key, _Cached(export, inputs, fingerprint))
    return export


def _run(launch: Launch, request: dict[str, Any], progress: Progress) -> tuple[DagExport, dict[str, Any] | None]:
    """Nothing that the probe said leaves here before its secrets are taken out."""
    from dbt_lineage_guard.readers.airflow.load_hints import explained

    environment = {**launch.environment, **request["env"]}
    try:
        result = run_probe(launch, request, progress)
    except NoAirflowError as error:
        raise InputError(
            f"{launch.command[0]}: has no Airflow to load the DAGs with. {_HOW_TO_SUPPLY_AIRFLOW}"
        ) from error
    except InputError as error:
        raise InputError(Secrets(environment, request["variables"]).masked(str(error))) from None
    secrets = Secrets(environment, request["variables"], seen=result["secrets"])
    failures = (
        explained({**failure, "cause": secrets.masked(failure["cause"])}, launch.folder)
        for failure in result["failures"]
    )
    export = msgspec.convert(masked_export(result["export"], secrets), DagExport)
    return replace(export, failures=tuple(sorted(failures, key=lambda failure: failure.location))), result["inputs"]


def _request(workspace: Workspace) -> dict[str, Any]:
    """Paths are relative to the workspace, which a container may have mounted anywhere."""
    airflow, root = workspace.settings.airflow, workspace.root
    folders = [workspace.path(written) for written in as_tuple(airflow.dags)]
    folders_with_dags = [folder if folder.is_dir() else folder.parent for folder in folders]
    homes = [folder.parent for folder in folders_with_dags if folder.parent.is_relative_to(root)]
    beside = [
        home / name for home in homes for name in ("plugins", "include", "scripts", "sql") if (home / name).is_dir()
    ]
    python_path = [*map(workspace.path, as_tuple(airflow.python_path)), *folders_with_dags, *homes, root]
    supplied = {name: value.replace(str(root), "${root}") for name, value in supplied_environment(workspace).items()}
    timeout = {"AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(airflow.timeout)}
    environment = dict(_airflow_cfg_options(homes)) | supplied | timeout | NO_TELEMETRY
    return {
        "dags": [relative(folder, root) for folder in folders],
        "python_path": [relative(path, root) for path in [*python_path, *(p for p in beside if p.name == "plugins")]],
        "file_folders": [relative(folder, root) for folder in beside],
        "working_dir": relative(workspace.path(airflow.working_dir), root),
        "path_map": {old: relative(workspace.path(new), root) for old, new in airflow.path_map.items()},
        "env": environment,
        "sensitive_names": sensitive_names({**os.environ, **environment}),
        "variables": supplied_variables(workspace),
        "before_import": as_tuple(airflow.before_import),
        "stub_modules": as_tuple(airflow.stub_modules),
        "allow_network": airflow.allow_network,
        "write_bytecode": not os.environ.get("PYTHONDONTWRITEBYTECODE"),
    }


def _airflow_cfg_options(homes: list[Path]) -> Iterator[tuple[str, str]]:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        config.read([home / name for home in homes for name in ("config/airflow.cfg", "airflow.cfg")], "utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        # The parser's message quotes lines, which may hold passwords.
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise InputError(f"airflow.cfg:{line}: is not UTF-8 text of [sections] and `name = value` lines") from None
    for name, (section, option) in SHAPING_VARIABLES.items():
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
    for name in ("AIRFLOW_HOME", *SHELL_VARIABLES):
        environment.pop(name, None)
    environment["PWD"] = str(workspace.root)
    return Launch(interpreter_for(workspace, python), workspace.root, environment, workspace.settings.airflow.timeout)


def _python_with_airflow(root: Path) -> str:
    """Our own interpreter, else the one beside the `airflow` command, else an environment in the workspace."""
    spec = find_spec("airflow")
    if spec and spec.origin:
        return sys.executable
    on_path = find_program("airflow", root)
    commands = [*([Path(on_path).resolve()] if on_path else []), *sorted(root.glob("*/bin/airflow"))]
    return next((str(c.with_name("python")) for c in commands if c.with_name("python").exists()), sys.executable)


def _fingerprint(inputs: _Inputs, launch: Launch) -> str | None:
    """None if something has appeared, gone or been linked elsewhere since the probe met it."""
    if any(path_kind(path) != kind for path, kind in inputs.kinds.items()):
        return None
    return digest(
        [file_digest(Path(path)) for path in inputs.read],
        list(map(_listing, inputs.listed)),
        [digest_bytes(data) for path, data in launch.replacements.items() if os.path.abspath(path) in inputs.replaced],
    )


def _listing(folder: str) -> tuple[list[str], int] | None:
    try:
        # A package that is installed again may keep its version, but not the time of the folder around it.
        installed = os.stat(folder).st_mtime_ns if folder.endswith("-packages") else 0
        return sorted(set(os.listdir(folder)) - {"__pycache__"}), installed
    except OSError:
        return None
