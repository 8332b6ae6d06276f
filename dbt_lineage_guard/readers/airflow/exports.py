"""The file that `probe --out` writes and `airflow.export` reads."""

from pathlib import Path
from typing import Any

import msgspec

from dbt_lineage_guard.config.secrets import Secrets, with_texts_changed
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import EXPORT_FORMAT, EXPORT_VERSION, DagExport
from dbt_lineage_guard.system.files import shown, write_atomically
from dbt_lineage_guard.system.versioned import read_versioned

_LONGEST_DOUBT = 200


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

    def masked(value: Any) -> Any:
        return with_texts_changed(value, secrets.masked)

    for task in (task for dag in export["dags"] for task in dag["tasks"]):
        task.update({key: masked(task[key]) for key in ("instances", "inlets", "outlets")})
        task["doubts"] = {name: masked(doubt)[:_LONGEST_DOUBT] for name, doubt in task["doubts"].items()}
    for dag in export["dags"]:
        dag["condition"] = masked(dag["condition"])
    for module in export["modules"].values():
        module.update(source=secrets.masked_python(module["source"]), values=masked(module["values"]))
    return export | {key: masked(export[key]) for key in ("files", "variables")}
