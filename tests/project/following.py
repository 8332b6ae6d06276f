"""Reads one task as a check does, with its calls followed."""

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.project.calls import CallFollower
from dbt_lineage_guard.readers.airflow.tasks import TaskReader


def read_task(export, settings, job, task, environment=None, root=None):
    reader = TaskReader(export, settings, environment or {}, Repository(export.files, root))
    return CallFollower(reader.modules, reader.knowledge).followed(reader.read(job, task))
