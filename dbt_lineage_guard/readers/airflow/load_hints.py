"""Turns the reason why a DAG file failed to load into what it lacks, and the setting that would supply that."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.export import Lack, LackKind, LoadFailure
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.files import relative, walk

_LONGEST_CAUSE = 400
_TIMEOUTS = {"AirflowTaskTimeout"}
_NETWORK_ERRORS = {
    *("ConnectionError", "gaierror", "URLError", "TransportError", "ConnectError", "EndpointConnectionError"),
    *("DefaultCredentialsError", "NoCredentialsError", "NoRegionError", "CredentialUnavailableError"),
    *("ClientAuthenticationError", "ServiceRequestError", "OperationalError"),
}
# What code raises when it uses None, or finds a setting empty.
_ERRORS_OF_A_BLANK = {"AssertionError", "AttributeError", "KeyError", "TypeError", "ValueError"}
_KINDS_OF_BLANK: tuple[LackKind, ...] = ("variable", "connection", "environment")
# Where a secret manager's client is installed -> the module that DAG files import it from.
_SECRETS_CLIENTS = {
    "google/cloud/secretmanager": "google.cloud.secretmanager",
    "azure/keyvault/secrets/": "azure.keyvault.secrets",
    "hvac/": "hvac",
}
# Libraries that make DAGs or tasks. A stand-in for one would leave those out.
_FACTORIES = {"cosmos", "dagfactory", "gusty", "dbt_af", "dbt_airflow", "dbt_airflow_factory", "astro"}
_FIX_THE_FILE = "Fix the file, or name it in .airflowignore. `airflow.before_import` can prepare what it expects."


def explained(failure: Mapping[str, Any], root: Path) -> LoadFailure:
    """`failure` is the probe's description of an error."""
    cause = failure["cause"][:_LONGEST_CAUSE]
    if root_cause := failure.get("root_cause"):
        cause += f", caused by {root_cause[:_LONGEST_CAUSE]}"
    lack = _lack_in(failure, root)
    hint = _hint_for(lack, root) if lack else _hint_for_a_fault(failure)
    return LoadFailure(Location(failure["file"], failure["line"]), cause + failure.get("places", ""), hint, lack)


def stopped(path: str, status: int | None, timeout: float, root: Path) -> LoadFailure:
    """For a file that hung, or ended its process with a status."""
    if status is None:
        lack = Lack("time")
        return LoadFailure(Location(path), f"it timed out after {timeout:g} seconds", _hint_for(lack, root), lack)
    return LoadFailure(Location(path), f"it ended the Python process (status {status})", _FIX_THE_FILE)


def folder_holding(module: str, root: Path) -> str | None:
    """The folder that must be on Python's path for a module of the repository to import."""
    if module.startswith("airflow."):
        return None
    path = module.replace(".", "/")
    holders = (
        folder for folder, _, _ in walk(root) if (folder / f"{path}.py").is_file() or any((folder / path).glob("*.py"))
    )
    return next((relative(folder, root) for folder in holders), None)


def can_be_stubbed(module: str) -> bool:
    """Not so for Airflow itself, its sensors and Python tasks, or a library that makes DAGs."""
    is_a_provider = module.startswith("airflow.providers.") and not module.startswith("airflow.providers.standard")
    return is_a_provider or module.partition(".")[0] not in {"airflow", *_FACTORIES}


def _lack_in(failure: Mapping[str, Any], root: Path) -> Lack | None:
    errors, libraries = set(failure.get("error_types", ())), failure.get("libraries", ())
    if errors & _TIMEOUTS:
        return Lack("time")
    if failure.get("modules"):
        folder = folder_holding(failure.get("imported") or failure["modules"][0], root)
        return Lack("import-folder", (folder,)) if folder else Lack("module", tuple(failure["modules"]))
    if name := failure.get("environment_on_the_line"):
        return Lack("environment", (name,))
    if "OperationalError" in errors and any(place.startswith("airflow/utils/session") for place in libraries):
        return Lack("database")
    if errors & _NETWORK_ERRORS:
        return _service_in(libraries)
    if failure.get("path"):
        return Lack("path", (failure["path"],))
    if "StubbedTasksError" in errors:
        return Lack("factory")
    if errors & {"ImportError", "SyntaxError"}:
        return None
    if re.fullmatch(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+", failure.get("key") or ""):
        return Lack("environment", (failure["key"],))  # From a copy of the environment.
    # A name that the message quotes is surer than the last one that was asked for.
    blanks = [
        Lack(kind, (name,)) for kind in _KINDS_OF_BLANK for name in failure.get(kind, ()) if name in failure["cause"]
    ]
    if errors & _ERRORS_OF_A_BLANK or failure.get("variable"):
        blanks += [Lack(kind, tuple(failure[kind])) for kind in _KINDS_OF_BLANK if failure.get(kind)]
    return next(iter(blanks), None)


def _service_in(libraries: Sequence[str]) -> Lack:
    for folder, module in _SECRETS_CLIENTS.items():
        if any(place.startswith(folder) for place in libraries):
            return Lack("secret-manager", (module,))
    return Lack("service")


def _hint_for(lack: Lack, root: Path) -> str:
    names = listed(lack.names, 5) if lack.names else ""
    if lack.kind == "module":
        return _hint_for_a_module(lack.names[0])
    if lack.kind == "path" and not lack.names[0].startswith("/"):
        return "It opens a relative path. Set `airflow.working_dir` to the folder that Airflow runs in."
    if lack.kind == "path" and Path(lack.names[0]).is_relative_to(root):
        return f"It needs {relative(Path(lack.names[0]), root)}. Make that file, or map it under `airflow.path_map`."
    return {
        "import-folder": f"Add {names} to `airflow.python_path`.",
        "time": "If it is only slow, raise `airflow.timeout`. To leave the file out, name it in .airflowignore.",
        "environment": f"Give {names} a value under `airflow.env`, or name a file that sets it under "
        "`airflow.env_files`.",
        "variable": f"It got a placeholder for {names}. Supply the real value under `airflow.variables`.",
        "connection": f"It got a placeholder for the connection {names}. Supply that under `airflow.env`, as "
        f"AIRFLOW_CONN_{''.join(lack.names[:1]).upper()}; it needs no real password.",
        "path": f"Map {names}, or a folder above it, to its place in the repository under `airflow.path_map`.",
        "secret-manager": f"It calls a secret manager while it loads. List {names} under `airflow.stub_modules`.",
        "service": "It calls a service while it loads. Replace the client through `airflow.stub_modules` or "
        "`airflow.before_import`, or set `airflow.allow_network`.",
        "database": "It queries Airflow's database while it loads. Replace that call through `airflow.before_import`.",
        "factory": "Install that package beside Airflow, and take it out of `airflow.stub_modules`.",
    }[lack.kind]


def _hint_for_a_module(module: str) -> str:
    if not can_be_stubbed(module):
        return f"Install {module} beside Airflow, or point `airflow.python` at the environment that has it."
    return (
        f"Install {module} beside Airflow, point `airflow.python` at the environment that has it, "
        "or list it under `airflow.stub_modules`."
    )


def _hint_for_a_fault(failure: Mapping[str, Any]) -> str:
    errors, innermost = failure.get("error_types", ()), [*failure.get("libraries", ())][-1:] or ["airflow/"]
    if "ImportError" in errors and not innermost[0].startswith("airflow/"):
        return "An installed package cannot be imported. Repair the environment that `airflow.python` points at."
    if "ImportError" in errors or ("TypeError" in errors and "argument" in failure["cause"]):
        return "It may need another version of Airflow or Python. Point `airflow.python` at the one that you run."
    return _FIX_THE_FILE
