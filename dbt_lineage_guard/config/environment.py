"""The environment variables and Airflow Variables that the settings supply."""

import io
import json
from collections.abc import Mapping
from typing import Any

from dotenv import dotenv_values

from dbt_lineage_guard.config.secrets import sensitive_names as sensitive_names
from dbt_lineage_guard.config.secrets import without_secrets as without_secrets
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import Scalar, as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_text, shown

# Set by the shell, not by anyone's choice.
SHELL_VARIABLES = ("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES")


def as_environment(values: Mapping[str, Scalar], workspace: Workspace) -> dict[str, str]:
    """`${root}` is the folder of the configuration, for code that wants an absolute path."""
    texts = {name: json.dumps(value) if isinstance(value, bool) else str(value) for name, value in values.items()}
    return _usable({name: text.replace("${root}", str(workspace.root)) for name, text in texts.items()})


def supplied_environment(workspace: Workspace) -> dict[str, str]:
    airflow = workspace.settings.airflow
    supplied: dict[str, str] = {}
    for written in as_tuple(airflow.env_files):
        if airflow.export and not workspace.path(written).exists():
            continue
        values = dotenv_values(stream=io.StringIO(read_text(workspace.path(written))))
        supplied.update({name: value for name, value in values.items() if value is not None})
    return _usable(supplied) | as_environment(airflow.env, workspace)


def _usable(environment: dict[str, str]) -> dict[str, str]:
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise InputError(f"{name.partition('=')[0]!r} cannot be an environment variable: it holds = or a NUL")
    return environment


def supplied_variables(workspace: Workspace) -> dict[str, Any]:
    variables = workspace.settings.airflow.variables
    if not isinstance(variables, str):
        return variables
    path = workspace.path(variables)
    try:
        loaded = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{shown(path)}:{error.lineno}: is not valid JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{shown(path)}: is nested too deeply, or has a number that is too long") from error
    if not isinstance(loaded, dict):
        raise InputError(f"{shown(path)}: must hold one JSON object, as `airflow variables export` writes")
    # An export wraps the value of a Variable that has a description.
    return {
        name: value["value"] if isinstance(value, dict) and value.keys() == {"value", "description"} else value
        for name, value in loaded.items()
    }
