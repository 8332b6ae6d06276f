"""Answers the planner's questions from the workspace's files and settings."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.changes import Fix, SensorTarget
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, why_no_ref
from dbt_lineage_guard.features.fixes.edits.editing import edits_for, path_of
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.features.fixes.planner.naming import as_a_name
from dbt_lineage_guard.features.fixes.planner.trial import State, harm_between, judge
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.pipeline import assemble
from dbt_lineage_guard.reconciler.needs import Need
from dbt_lineage_guard.system.files import relative


def repository_of(loaded: Loaded, read: Callable[[str], bytes | None]) -> Repository:
    workspace, airflow = loaded.workspace, loaded.workspace.settings.airflow
    version = re.match(r"(\d)\.(\d+)", loaded.export.airflow_version)
    dag_folders, python_path = (
        [relative(workspace.path(folder), workspace.root) for folder in as_tuple(folders)]
        for folders in (airflow.dags, airflow.python_path)
    )
    return Repository(
        loaded.assembled.pipeline,
        read,
        dag_folders,
        airflow_version=(int(version[1]), int(version[2])) if version else (3, 0),
        sensors=workspace.settings.sensors,
        projects=loaded.projects,
        environment={key: value for opened in loaded.opened for key, value in opened.files.environment.items()},
        python_path=python_path,
        import_names=loaded.export.import_names,
        airflow_environment=loaded.readings.environment,
    )


def files_setting(need: Need, loaded: Loaded) -> str | None:
    """An entry may name the table, or a view over its files."""
    names = (need.relation, *(need.reads[0].via if need.relation.is_location else ()))
    with_files = (entry for entry in loaded.workspace.settings.external if entry.files)
    entries = (entry for entry in with_files if any(name.matches(entry.relation) for name in names))
    # An entry for one table outranks a pattern for its schema.
    return next((entry.files for entry in sorted(entries, key=lambda entry: "*" in entry.relation)), None)


class RepositoryHouse(House):
    def __init__(self, loaded: Loaded, repository: Repository, start: State) -> None:
        self._loaded, self._repository, self._start = loaded, repository, start
        self._is_writable: dict[object, bool] = {}

    def can_write(self, fix: Fix, /) -> bool:
        return all(map(self._can_write, fix.changes))

    def _can_write(self, change: changes.Change) -> bool:
        if isinstance(change, changes.AddRef) and why_no_ref(change.ref, project_of(change.ref, self._loaded.projects)):
            return False
        is_a_copy = isinstance(change, changes.AddFreshnessGate) and bool(change.gate.copy_of)
        if self._repository.read(path_of(change, self._repository.pipeline)) is None:
            return not is_a_copy  # It comes from an export, and is made by hand.
        needs_only_ids = isinstance(change, changes.AddEdge | changes.NewTask | changes.NewArguments) and not is_a_copy
        if needs_only_ids and not isinstance(change, changes.AddRef) and self._takes_any_lines(change.dag):
            return True
        if change not in self._is_writable:
            self._is_writable[change] = not edits_for([change], self._repository).refused
        return self._is_writable[change]

    def _takes_any_lines(self, dag: str) -> bool:
        if dag not in self._is_writable:
            try:
                blocks = self._repository.dag_file(self._repository.pipeline.dags[dag].location.path).blocks_of(dag)
                self._is_writable[dag] = any(block.takes_any_lines for block in blocks)
            except NoSafeEditError:
                self._is_writable[dag] = False
        return self._is_writable[dag]

    def harmless_refs(self, fixes: Sequence[Fix], /) -> list[Fix]:
        kept, settings = list(fixes), self._loaded.workspace.settings
        commands = (job.dbt_command for job in self._repository.pipeline.jobs.values() if job.dbt_command)
        if not any(
            command.selector or re.search("[+@]", str((command.select, command.exclude))) for command in commands
        ):
            return kept
        while kept:
            refs = [ref for fix in kept for ref in _refs_of(fix)]
            readings = self._loaded.readings._replace(projects=[_with_refs(one, refs) for one in self._loaded.projects])
            after = judge(assemble(readings, settings).pipeline, settings.rules)
            jobs = [
                after.graphs.pipeline.jobs.get(found.job) if found.job else None
                for found in harm_between(self._start, after)
            ]
            if not jobs:
                break
            gained = {
                node
                for job in filter(None, jobs)
                for node in job.dbt_nodes - self._start.graphs.pipeline.jobs.get(job.id, job).dbt_nodes
            }
            widening = [fix for fix in kept if any(gained & {ref.target_id, ref.reader_id} for ref in _refs_of(fix))]
            kept = [fix for fix in kept if widening and fix not in widening]
        return kept

    def helper_task(self, dag: str, target: SensorTarget, /) -> str | None:
        helper = self._repository.style.habits.helper_for(self._repository.pipeline.dags[dag].location.path)
        if helper is None or not helper.can_wait_for(target):
            return None
        return helper.task_id(target, as_a_name(self.sensor_name(target)))

    def sensor_name(self, target: SensorTarget, /) -> str:
        return self._repository.style.habits.name_for(target) or super().sensor_name(target)

    def files_of(self, need: Need, /) -> str | None:
        return files_setting(need, self._loaded)


def _refs_of(fix: Fix) -> list[HiddenRef]:
    return [change.ref for change in fix.changes if isinstance(change, changes.AddRef)]


def _with_refs(project: DbtProject, refs: Sequence[HiddenRef]) -> DbtProject:
    nodes = dict(project.nodes)
    for ref in (ref for ref in refs if ref.written_in_id in project.sql):
        node = nodes[ref.written_in_id]
        nodes[node.id] = replace(node, parents=tuple(dict.fromkeys((*node.parents, ref.target_id))))
    return replace(project, nodes=nodes)
