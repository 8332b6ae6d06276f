"""The environment variables and Airflow Variables that the settings supply."""

import io
import json
from collections.abc import Mapping
from typing import Any

from dotenv import dotenv_values

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import Scalar, Workspace, each
from dbt_lineage_guard.system.files import read_text, shown


def as_environment(values: Mapping[str, Scalar], workspace: Workspace) -> dict[str, str]:
    """`${root}` is the folder of the configuration, for code that wants an absolute path."""
    return {
        name: json.dumps(value) if isinstance(value, bool) else str(value).replace("${root}", str(workspace.root))
        for name, value in values.items()
    }


def supplied_environment(workspace: Workspace) -> dict[str, str]:
    airflow = workspace.settings.airflow
    supplied: dict[str, str] = {}
    for written in each(airflow.env_files):
        if airflow.export and not workspace.path(written).exists():
            continue
        values = dotenv_values(stream=io.StringIO(read_text(workspace.path(written))))
        supplied.update({name: value for name, value in values.items() if value is not None})
    return supplied | as_environment(airflow.env, workspace)


def supplied_variables(workspace: Workspace) -> dict[str, Any]:
    variables = workspace.settings.airflow.variables
    if not isinstance(variables, str):
        return variables
    path = workspace.path(variables)
    try:
        loaded = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{shown(path)}:{error.lineno}: is not valid JSON: {error.msg}") from error
    if not isinstance(loaded, dict):
        raise InputError(f"{shown(path)}: must hold one JSON object, as `airflow variables export` writes")
    # An export wraps the value of a Variable that has a description.
    return {
        name: value["value"] if isinstance(value, dict) and value.keys() == {"value", "description"} else value
        for name, value in loaded.items()
    }
