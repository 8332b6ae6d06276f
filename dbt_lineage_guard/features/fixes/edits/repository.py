"""The files that fixes are written to, and what is known about them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dbt_lineage_guard.features.fixes.edits.dag_file import DagFile
from dbt_lineage_guard.features.fixes.edits.habits import habits_of
from dbt_lineage_guard.features.fixes.edits.python_code import Style
from dbt_lineage_guard.features.fixes.edits.python_files import PythonFiles
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.settings import SensorSettings


@dataclass
class Repository:
    pipeline: Pipeline
    # A file's content, or None if there is no such file.
    read: Callable[[str], bytes | None]
    dag_folders: Sequence[str]
    airflow_version: tuple[int, int] = (3, 0)
    sensors: SensorSettings = field(default_factory=SensorSettings)
    projects: Sequence[DbtProject] = ()
    # What dbt's templates can look up.
    environment: Mapping[str, str] = field(default_factory=dict)
    # Further folders that DAG files import from, and the modules that the probe saw them import.
    python_path: Sequence[str] = ()
    import_names: Mapping[str, str] = field(default_factory=dict)
    # What the settings give the DAGs.
    airflow_environment: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def files(self) -> PythonFiles:
        return PythonFiles(self.read, [*self.dag_folders, *self.python_path, "plugins"], self.import_names)

    @cached_property
    def style(self) -> Style:
        major, minor = self.airflow_version
        habits = habits_of(self.pipeline, self.files, self.sensors)
        return Style(major, self.sensors, minor, habits, tuple(self.airflow_environment.items()))

    def dag_file(self, path: str) -> DagFile:
        return DagFile(path, self.files, self._jobs_by_file.get(path, ()))

    @cached_property
    def _jobs_by_file(self) -> dict[str, list[Job]]:
        jobs: dict[str, list[Job]] = {}
        for job in self.pipeline.jobs.values():
            jobs.setdefault(self.pipeline.dags[job.dag].location.path, []).append(job)
        return jobs
