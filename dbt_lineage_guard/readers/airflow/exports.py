"""The file that `probe --out` writes and `airflow.export` reads."""

from pathlib import Path

import msgspec
from msgspec import Struct

from dbt_lineage_guard.model.airflow import EXPORT_FORMAT, EXPORT_VERSION, DagExport
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_json_bytes, shown, write_atomically


class _Header(Struct):
    format: str = ""
    format_version: int = 0


def write_export(path: Path, export: DagExport) -> None:
    if path.is_file() and path.stat().st_size and EXPORT_FORMAT.encode() not in path.read_bytes()[:200]:
        raise InputError(f"{shown(path)}: exists and is not an export of DAGs, so it was left as it is")
    write_atomically(path, msgspec.json.format(msgspec.json.encode(export), indent=1) + b"\n")


def read_export(path: Path) -> DagExport:
    remedy = "Write it with `lineage-guard probe --out`, where Airflow is installed."
    if not path.exists():
        raise InputError(f"{shown(path)}: does not exist. {remedy}")
    data = read_json_bytes(path)
    try:
        header = msgspec.json.decode(data, type=_Header)
        if header.format != EXPORT_FORMAT:
            raise InputError(f"{shown(path)}: is not an export of DAGs. {remedy}")
        if header.format_version > EXPORT_VERSION:
            raise InputError(
                f"{shown(path)}: version {header.format_version} is newer than this release reads; "
                "upgrade dbt-lineage-guard"
            )
        export = msgspec.json.decode(data, type=DagExport)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{shown(path)}: the export is empty, cut short or damaged ({error}). {remedy}") from error
    for dag in export.dags:
        tasks = {task.id for task in dag.tasks}
        if (dag.clock and dag.clock not in export.clocks) or any(not tasks.issuperset(t.parents) for t in dag.tasks):
            raise InputError(f"{shown(path)}: the export is damaged (in the DAG {dag.id}). {remedy}")
    return export
