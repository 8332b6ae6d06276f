"""Reads one task as a check does, with its calls followed."""

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.project.following import CallFollower
from dbt_lineage_guard.readers.airflow.tasks import TaskReader


def follow(call, files, root=None):
    """What a call comes to in a repository with these files."""
    reader = TaskReader(DagExport(), Settings(), {}, Repository(files, root))
    return CallFollower(reader.modules, reader.knowledge).follow([call])


def read_task(export, settings, job, task, environment=None, root=None):
    reader = TaskReader(export, settings, environment or {}, Repository(export.files, root))
    return CallFollower(reader.modules, reader.knowledge).followed(reader.read(job, task))
