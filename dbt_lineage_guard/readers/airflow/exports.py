"""The file that `probe --out` writes and `airflow.export` reads."""

import os
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import EXPORT_FORMAT, EXPORT_VERSION, DagExport
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.cache import digest
from dbt_lineage_guard.system.files import decoded, read_bytes, relative, shown, walk, write_atomically
from dbt_lineage_guard.system.versioned import read_versioned

_LONGEST_DOUBT = 200
_NAMES_IN_A_TASK = {
    "id",
    "classes",
    "location",
    "owner",
    "parents",
    "trigger_rule",
    "unset_variables",
    "pulls",
    "awaited_dates",
}
_MADE_BY_DBT = {"dbt_packages", "logs", "manifest.json", "target"}


def write_export(path: Path, export: DagExport) -> None:
    if path.is_file() and path.stat().st_size and EXPORT_FORMAT.encode() not in path.read_bytes()[:200]:
        raise InputError(f"{shown(path)}: exists and is not an export of DAGs, so it was left as it is")
    write_atomically(path, msgspec.json.format(msgspec.json.encode(export), indent=1) + b"\n")


def read_export(path: Path) -> DagExport:
    remedy = "Write it with `lineage-guard probe --out`, where Airflow is installed."
    export = read_versioned(path, DagExport, EXPORT_FORMAT, EXPORT_VERSION, remedy)
    if export is None:
        raise InputError(f"{shown(path)}: does not exist. {remedy}")
    for dag in export.dags:
        tasks = {task.id for task in dag.tasks}
        if (dag.clock and dag.clock not in export.clocks) or any(not tasks.issuperset(t.parents) for t in dag.tasks):
            raise InputError(f"{shown(path)}: the export is damaged (in the DAG {dag.id}). {remedy}")
    return export


def masked_export(export: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
    """What the probe found, without secrets. Ids, classes and paths stay: everything is looked up by them."""
    for dag in export.get("dags", ()):
        dag["condition"] = secrets.masked_data(dag["condition"])
        for task in dag["tasks"]:
            doubts = {name: secrets.masked(doubt)[:_LONGEST_DOUBT] for name, doubt in task["doubts"].items()}
            task.update({key: secrets.masked_data(task[key]) for key in task.keys() - _NAMES_IN_A_TASK}, doubts=doubts)
    for module in export["modules"].values():
        module.update(source=secrets.masked_python(module["source"]), values=secrets.masked_data(module["values"]))
    for asked in export.get("assumptions", ()):
        asked["default"] = secrets.masked_data({asked["name"]: asked["default"]})[asked["name"]]
    export["files"] = {path: secrets.masked_file(path, text) for path, text in export["files"].items()}
    return export | {key: secrets.masked_data(export[key]) for key in ("variables", "stage") if key in export}


def is_a_source(path: str) -> bool:
    """Whether a path is one of the repository's own files: not outside it, hidden, or made by dbt."""
    parts = path.removesuffix(".airflowignore").split("/")
    return not any(part.startswith(".") or part in _MADE_BY_DBT for part in parts)


def source_digest(path: Path) -> str:
    """The same wherever the file is checked out, whatever its line ends. Empty if there is no such file."""
    try:
        return digest(decoded(read_bytes(path))) if path.is_file() else ""
    except (InputError, OSError):
        return ""


def python_files(export: DagExport, workspace: Workspace) -> list[str]:
    """Those that are in the export's DAG folders now."""
    found = (
        folder / name for dags in export.folders for folder, _, names in walk(workspace.path(dags)) for name in names
    )
    return [relative(path, workspace.root) for path in found if path.suffix == ".py"]


def changed_files(export: DagExport, workspace: Workspace) -> list[str]:
    """The files beside an export that it was not made from. None, if its DAG files are in another repository."""
    dag_files = {dag.location.path for dag in export.dags} | {failure.location.path for failure in export.failures}
    gone = {path for path in dag_files if not os.path.isfile(workspace.root / path)}
    if gone == dag_files:
        return []
    # An export of the first release has no digests, but it holds some of the texts.
    texts = {**export.files, **{path: module.source for path, module in export.modules.items()}}
    digests = export.digests or {path: digest(text) for path, text in texts.items() if UNKNOWN not in text}
    now = {path: source_digest(workspace.root / path) for path, known in digests.items() if known}
    edited = {path for path, found in now.items() if found not in ("", digests[path])}
    added = set(python_files(export, workspace)) - digests.keys()
    return sorted(edited | added | gone)
