"""What the tasks do. Each DAG's are kept for as long as it, and the files that they looked at, are the same."""

from collections.abc import Mapping
from functools import cache
from itertools import starmap

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.code.python.probed_modules import ModuleQuestion, ProbedModules
from dbt_lineage_guard.code.repository import Question, Repository
from dbt_lineage_guard.config.environment import without_root
from dbt_lineage_guard.model.airflow import ProbedDag
from dbt_lineage_guard.model.evidence import Evidence
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.settings import Settings, Workspace
from dbt_lineage_guard.project.file_sensors import with_cleared_files_guarded
from dbt_lineage_guard.project.started_work import with_awaited_work
from dbt_lineage_guard.system.cache import Cache, digest, in_order


class _DagTasks(Struct):
    evidence: dict[JobId, Evidence]
    # What reading them asked of the repository's files, and of the modules in the export.
    questions: list[Question]
    module_questions: list[ModuleQuestion]
    # The environment has put the workspace's path into the evidence, which then fits no copy.
    names_the_root: bool = False
    # Of the DAG and the answers.
    fingerprint: str = ""


def remembered_tasks(
    export: DagExport, workspace: Workspace, environment: Mapping[str, str], files: Repository, store: Cache
) -> dict[JobId, Evidence]:
    """Either way, `files` then tells which files the result depends on."""
    # The key holds no path, since the copy for `--base` has a new place each time.
    own, root = workspace.settings, str(workspace.root)
    settings = Settings(operators=own.operators, functions=own.functions, jobs=own.jobs)
    portable = without_root(environment, workspace.root)
    key, modules = digest(in_order([settings, export.variables]), portable), ProbedModules(export)
    answer = cache(lambda how, argument: digest(getattr(files, how)(argument)))
    module_answer = cache(lambda how, argument: in_order(getattr(modules, how)(argument)))

    def fingerprint(dag: ProbedDag, tasks: _DagTasks) -> str:
        answers = [*starmap(answer, tasks.questions), *starmap(module_answer, tasks.module_questions)]
        return digest(in_order(dag), answers, tasks.names_the_root and root)

    # A copy of a workspace can use the original's entries too.
    stored = [source.get("tasks", key, dict[str, _DagTasks]) or {} for source in (store, store.original)]
    found: dict[str, _DagTasks] = {}
    for dag in export.dags:
        earlier = (entries[dag.id] for entries in stored if dag.id in entries)
        tasks = next((tasks for tasks in earlier if tasks.fingerprint == fingerprint(dag, tasks)), None)
        if tasks is None:
            tasks = _read(dag, export, settings, environment, files.asked_afresh())
            tasks.names_the_root = portable != environment and repr(root)[1:-1] in repr(tasks.evidence)
            tasks.fingerprint = fingerprint(dag, tasks) if store.is_on else ""
        found[dag.id] = tasks
    if any(tasks is not stored[0].get(name) for name, tasks in found.items()):
        store.put("tasks", key, found)
    evidence = {job: own for tasks in found.values() for job, own in tasks.evidence.items()}
    probed = {job_id(dag.id, task.id): task for dag in export.dags for task in dag.tasks}
    return with_cleared_files_guarded(with_awaited_work(evidence, probed))


def _read(
    dag: ProbedDag, export: DagExport, settings: Settings, environment: Mapping[str, str], files: Repository
) -> _DagTasks:
    """Reads its tasks, and follows their calls."""
    # A command that finds all of them in the cache does not pay for these imports.
    from dbt_lineage_guard.project.following import CallFollower
    from dbt_lineage_guard.readers.airflow.tasks import TaskReader

    reader = TaskReader(replace(export, dags=(dag,)), settings, environment, files)
    follower = CallFollower(reader.modules, reader.knowledge)
    tasks = {job_id(dag.id, task.id): task for task in dag.tasks}
    evidence = {job: follower.followed(reader.read(job, task)) for job, task in tasks.items()}
    return _DagTasks(evidence, sorted(files.asked), sorted(reader.modules.probed.asked))
