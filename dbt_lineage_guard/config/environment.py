"""The environment variables and Airflow Variables that the settings supply."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.setting_values import Scalar, as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_text, shown

# Set by the shell, the terminal, or git for a hook. Another window or commit must not make the cache useless.
SHELL_VARIABLES = (
    *("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "GPG_TTY", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY"),
    *("ITERM_SESSION_ID", "TERM_SESSION_ID", "TMUX", "TMUX_PANE", "WINDOWID", "WT_SESSION", "XDG_SESSION_ID"),
    *("GIT_AUTHOR_DATE", "GIT_EDITOR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_REFLOG_ACTION"),
)


def as_environment(values: Mapping[str, Scalar], workspace: Workspace) -> dict[str, str]:
    """`${root}` is the folder of the configuration, for code that wants an absolute path."""
    texts = {name: json.dumps(value) if isinstance(value, bool) else str(value) for name, value in values.items()}
    return _usable({name: text.replace("${root}", str(workspace.root)) for name, text in texts.items()})


def without_root(environment: Mapping[str, str], root: Path) -> dict[str, str]:
    """With `${root}` for the workspace's path, so that it also fits a copy, which has a new place each time."""
    return {name: value.replace(str(root), "${root}") for name, value in environment.items()}


def supplied_environment(workspace: Workspace) -> dict[str, str]:
    supplied: dict[str, str] = {}
    for _, text in _env_files(workspace):
        supplied.update({name: value for name, value in env_file_values(text).items() if value is not None})
    return _usable(supplied) | as_environment(workspace.settings.airflow.env, workspace)


def env_file_values(text: str, *, interpolate: bool = True) -> dict[str, str | None]:
    """Leaves out the lines that cannot be read, of which dotenv would warn without naming their file."""
    readable = "".join(line.original.string for line in parse_stream(io.StringIO(text)) if not line.error)
    return dotenv_values(stream=io.StringIO(readable), interpolate=interpolate)


def unreadable_lines(workspace: Workspace) -> Iterator[str]:
    """A warning for each such line of the env files. It is not quoted, since it may hold a password."""
    for written, text in _env_files(workspace):
        for line in parse_stream(io.StringIO(text)):
            if line.error or (line.key and line.value is None and not line.key.isidentifier()):
                whole = line.original.string
                number = line.original.line + whole.count("\n", 0, len(whole) - len(whole.lstrip()))
                yield f"{written}:{number}: is not NAME=value, or has an unclosed quote, so it was left out."


def _env_files(workspace: Workspace) -> Iterator[tuple[str, str]]:
    airflow = workspace.settings.airflow
    for written in as_tuple(airflow.env_files):
        if not airflow.export or workspace.path(written).exists():
            yield written, read_text(workspace.path(written))


def _usable(environment: dict[str, str]) -> dict[str, str]:
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise InputError(f"{name.partition('=')[0]!r} cannot be an environment variable: it holds = or a NUL")
    return environment


def secrets_of(workspace: Workspace) -> Secrets:
    """The masker that knows the secrets of the shell and of the settings."""
    entries = [part for entry in workspace.settings.dbt or () for part in (entry.env, entry.vars)]
    has_variables = not workspace.settings.airflow.export  # Their file may be in another repository.
    variables = supplied_variables(workspace) if has_variables else {}
    return Secrets({**os.environ, **supplied_environment(workspace)}, variables, *entries)


def supplied_variables(workspace: Workspace) -> dict[str, Any]:
    variables = workspace.settings.airflow.variables
    return read_variables(workspace.path(variables)) if isinstance(variables, str) else variables


def read_variables(path: Path) -> dict[str, Any]:
    """A file as `airflow variables export` writes it, or as the REST API answers."""
    try:
        loaded = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{shown(path)}:{error.lineno}: is not valid JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{shown(path)}: is nested too deeply, or has a number that is too long") from error
    is_an_answer = isinstance(loaded, dict) and loaded.keys() <= {"variables", "total_entries"}
    rows = loaded.get("variables") if is_an_answer else loaded
    if isinstance(rows, list) and all(isinstance(row, dict) and "key" in row for row in rows):
        return dict(_listed_variables(rows, loaded.get("total_entries") if is_an_answer else None, path))
    if not isinstance(loaded, dict):
        raise InputError(f"{shown(path)}: must hold one JSON object, as `airflow variables export` writes")
    # An export wraps the value of a Variable that has a description.
    return {
        name: value["value"] if isinstance(value, dict) and value.keys() == {"value", "description"} else value
        for name, value in loaded.items()
    }


def _listed_variables(rows: list[dict[str, Any]], total: object, path: Path) -> Iterator[tuple[str, Any]]:
    if isinstance(total, int) and total > len(rows):
        raise InputError(f"{shown(path)}: holds {len(rows)} of {total} Variables. Ask the API for all of its pages.")
    for row in rows:
        if "value" not in row and "val" not in row:
            raise InputError(f"{shown(path)}: names the Variable {row['key']} but has no value for it")
        value = row.get("value", row.get("val"))
        # The API hides the values of secrets.
        yield str(row["key"]), UNKNOWN if value == "***" else value
