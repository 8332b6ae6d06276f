"""Checks tasks that are given by their attributes, with no Airflow."""

import msgspec

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.model.access import relations_in
from dbt_lineage_guard.model.airflow import Location, ProbedDag, ProbedTask
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.project.load import LoadOptions, load
from tests.support import write

SETTINGS = """
dbt: []
airflow: {export: dags.json}
connections:
  wh: {dialect: postgres, database: shop, schema: public}
  google_cloud_default: {dialect: bigquery, database: acme}
"""


def task(kind, name="t", *, after=(), pulls=(), **fields):
    """`kind` is the operator's class and its bases, with spaces between. One with no package is Airflow's."""
    classes = [part if "." in part else f"airflow.providers.x.{part}" for part in kind.split()]
    classes += ["airflow.sdk.BaseSensorOperator"] * kind.endswith("Sensor")
    return ProbedTask(name, tuple(classes), Location("d.py"), parents=after, pulls=pulls, instances=(fields,))


def loaded(folder, *tasks, settings="", files=None):
    export = DagExport(airflow_version="3.0.0", dags=(ProbedDag("d", Location("d.py"), tasks),))
    config = {"dags.json": msgspec.json.encode(export).decode(), "lineage_guard.yml": SETTINGS + settings}
    write(folder, config | (files or {}))
    return load(load_workspace(folder), LoadOptions(use_cache=False))


def tables(job):
    """As `reads > writes`, with a question mark if there may be more."""
    reads, writes = (sorted(map(str, relations_in(job.accesses, mode))) for mode in ("read", "write"))
    return " ".join([*reads, ">", *writes, *"?" * bool(job.unknowns)]).replace("shop.", "")


def only_job(folder, task, settings="", files=None):
    return loaded(folder, task, settings=settings, files=files).assembled.pipeline.jobs["d:t"]
