"""Turns the reason why a DAG file failed to load into the setting that would fix it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.system.files import relative, walk

_LONGEST_CAUSE = 400
_NETWORK = re.compile(
    r"without a network|Network is unreachable|name resolution|Connection(Refused)?Error|could not translate host"
    r"|could not connect|connection to server|Credentials?(NotFound)?Error|NoRegionError"
)
# Where a secret manager's client is installed -> the module that DAG files import it from.
_SECRETS_CLIENTS = {
    "google/cloud/secretmanager": "google.cloud.secretmanager",
    "azure/keyvault/secrets/": "azure.keyvault.secrets",
    "hvac/": "hvac",
}


def explained(failure: Mapping[str, Any], root: Path) -> LoadFailure:
    cause = failure["cause"][:_LONGEST_CAUSE] + failure.get("places", "")
    return LoadFailure(Location(failure["path"], failure["line"]), cause, _hint(failure, root))


def missing_module(cause: str) -> str | None:
    match = re.search(r"No module named '([\w.]+)'", cause)
    return match[1] if match else None


def is_timeout(cause: str) -> bool:
    return bool(re.search("timed out|Timeout|import timeout", cause))


def missing_path(cause: str) -> str | None:
    phrase = r"(?:No such file|not find|not exist|not found|NotFound)"
    match = re.search(rf"{phrase}.*?(?:'(/[^']+)'|(?<![\w.])(/[\w./-]*\w))", cause)
    return match[1] or match[2] if match else None


def missing_environment(failure: LoadFailure) -> str | None:
    match = re.match(r"Give (\S+) a value under `airflow.env`", failure.hint)
    return match[1] if match else None


def secrets_client(failure: LoadFailure) -> str | None:
    match = re.match(r"It calls a secret manager while it loads\. List (\S+) ", failure.hint)
    return match[1] if match else None


def folder_holding(module: str, root: Path) -> str | None:
    """The folder that must be on Python's path for a module of the repository to import."""
    if module.startswith("airflow."):
        return None
    path = module.replace(".", "/")
    holders = (
        folder for folder, _, _ in walk(root) if (folder / f"{path}.py").is_file() or any((folder / path).glob("*.py"))
    )
    return next((relative(folder, root) for folder in holders), None)


def _hint(failure: Mapping[str, Any], root: Path) -> str:
    cause = failure["cause"]
    if module := missing_module(cause):
        if folder := folder_holding(module, root):
            return f"Add {folder} to `airflow.python_path`."
        return (
            f"Install {module} beside Airflow, point `airflow.python` at the environment that has it, "
            "or list it under `airflow.stub_modules`."
        )
    if is_timeout(cause):
        return "If it is only slow, raise `airflow.timeout`. To leave the file out, name it in .airflowignore."
    if name := failure.get("unset_environment"):
        return f"Give {name} a value under `airflow.env`, or name a file that sets it under `airflow.env_files`."
    if _NETWORK.search(cause):
        return _service_hint(failure["libraries"])
    if path := missing_path(cause):
        return f"Map {path}, or a folder above it, to its place in the repository under `airflow.path_map`."
    if "No such file" in cause:
        return "It opens a relative path. Set `airflow.working_dir` to the folder that Airflow runs in."
    if variables := failure.get("unset_variables"):
        return f"It got a placeholder for {', '.join(variables)}. Supply the real value under `airflow.variables`."
    if "NoneType" in cause or re.search("env(ironment)? ?var", cause, re.IGNORECASE):
        return "If it expects an environment variable, supply that under `airflow.env` or `airflow.env_files`."
    if "no such table" in cause:
        return "It queries Airflow's database while it loads. Replace that call through `airflow.before_import`."
    if re.search("cannot import name|unexpected keyword argument|Invalid arguments", cause):
        return "It may need another version of Airflow or Python. Point `airflow.python` at the one that you run."
    if cause.startswith("ImportError") and not (failure["libraries"] or ["airflow/"])[-1].startswith("airflow/"):
        return "An installed package cannot be imported. Repair the environment that `airflow.python` points at."
    return "Fix the file, or name it in .airflowignore. `airflow.before_import` can prepare what it expects."


def _service_hint(libraries: Sequence[str]) -> str:
    for folder, module in _SECRETS_CLIENTS.items():
        if any(place.startswith(folder) for place in libraries):
            return f"It calls a secret manager while it loads. List {module} under `airflow.stub_modules`."
    return (
        "It calls a service while it loads. Replace the client through `airflow.stub_modules` or "
        "`airflow.before_import`, or set `airflow.allow_network`."
    )
