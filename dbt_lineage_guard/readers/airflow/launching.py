"""Which Python runs the probe, in which environment, and what the probe is asked to do."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dbt_lineage_guard.config.environment import (
    SHELL_VARIABLES,
    supplied_environment,
    supplied_variables,
    without_root,
)
from dbt_lineage_guard.config.secrets import Secrets, sensitive_names
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace
from dbt_lineage_guard.readers.airflow.probe_process import Launch
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import NO_TELEMETRY, find_program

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
HOW_TO_SUPPLY_AIRFLOW = (
    "Name the Python that has Airflow with --airflow-python, or with `airflow.python` in "
    f"{CONFIG_NAME}; or set `airflow.export` to a file that `lineage-guard probe` wrote."
)


def request_for(workspace: Workspace) -> dict[str, Any]:
    """What the probe is to do. Paths are relative to the root, which a container may have mounted anywhere."""
    airflow, root = workspace.settings.airflow, workspace.root
    folders = [workspace.path(written) for written in as_tuple(airflow.dags)]
    homes = [home for folder in folders for home in _home_of(folder, root)]
    beside = [
        home / name for home in homes for name in ("plugins", "include", "scripts", "sql") if (home / name).is_dir()
    ]
    supplied = without_root(supplied_environment(workspace), root)
    timeout = {"AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(airflow.timeout)}
    environment = dict(_airflow_cfg_options(homes)) | supplied | timeout | NO_TELEMETRY
    variables = supplied_variables(workspace)
    return {
        "python_path": _python_path(folders, workspace),
        # Each DAG folder imports from itself before it does from the others.
        "bundles": {
            relative(folder, root): [*_python_path([folder], workspace), *_python_path(folders, workspace)]
            for folder in folders
        },
        "file_folders": [relative(folder, root) for folder in beside],
        "working_dir": relative(workspace.path(airflow.working_dir), root),
        "path_map": {old: relative(workspace.path(new), root) for old, new in airflow.path_map.items()},
        "env": environment,
        "sensitive_names": sensitive_names({**os.environ, **environment}),
        "variables": variables,
        "not_secret": _not_secret(variables, {**os.environ, **environment}),
        "before_import": as_tuple(airflow.before_import),
        "stub_modules": as_tuple(airflow.stub_modules),
        "allow_network": airflow.allow_network,
        "timeout": airflow.timeout,
        "write_bytecode": not os.environ.get("PYTHONDONTWRITEBYTECODE"),
    }


def _not_secret(variables: dict[str, Any], environment: dict[str, str]) -> list[str]:
    """The Variables that hold no secret though their names sound so, as `token_table` does."""
    given = variables | {name: value for name, value in environment.items() if name.startswith("AIRFLOW_VAR_")}
    sensitive, secrets = re.compile(sensitive_names(environment)), Secrets(environment)
    doubtful = {name: value for name, value in given.items() if sensitive.search(name)}
    return sorted(name for name, value in secrets.masked_data(doubtful).items() if value == doubtful[name])


def _folder_of(dags: Path) -> Path:
    return dags if dags.is_dir() else dags.parent


def _home_of(dags: Path, root: Path) -> list[Path]:
    """The folder around a DAG folder, if that is in the workspace."""
    home = _folder_of(dags).parent
    return [home] if home.is_relative_to(root) else []


def _python_path(folders: list[Path], workspace: Workspace) -> list[str]:
    root = workspace.root
    named = map(workspace.path, as_tuple(workspace.settings.airflow.python_path))
    homes = [home for folder in folders for home in _home_of(folder, root)]
    plugins = [home / "plugins" for home in homes if (home / "plugins").is_dir()]
    return [relative(path, root) for path in (*named, *map(_folder_of, folders), *homes, root, *plugins)]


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
        raise InputError(f"{wanted}: this Python was not found, or cannot be run. {HOW_TO_SUPPLY_AIRFLOW}")
    return [found]


def launch_for(workspace: Workspace, python: str | None, dbt: str | None) -> Launch:
    path = [os.environ.get("PATH", ""), *([str(Path(dbt).parent)] if dbt else [])]
    environment = {**os.environ, "PATH": os.pathsep.join(path), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"}
    # A home that the shell happens to have is rarely this repository's.
    for name in ("AIRFLOW_HOME", *SHELL_VARIABLES):
        environment.pop(name, None)
    environment["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] = "YES"  # Or macOS ends a fork that uses its libraries.
    environment["PWD"] = str(workspace.root)
    return Launch(interpreter_for(workspace, python), workspace.root, environment)


def _python_with_airflow(root: Path) -> str:
    """Our own interpreter, else the one beside the `airflow` command, else an environment in the workspace."""
    spec = find_spec("airflow")
    if spec and spec.origin:
        return sys.executable
    on_path = find_program("airflow", root)
    commands = [*([Path(on_path).resolve()] if on_path else []), *sorted(root.glob("*/bin/airflow"))]
    return next((str(c.with_name("python")) for c in commands if c.with_name("python").exists()), sys.executable)
