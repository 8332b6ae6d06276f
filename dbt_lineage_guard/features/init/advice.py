"""The settings that would make the most jobs known."""

import re
from collections.abc import Iterator

from dbt_lineage_guard.features.init.results import Advice
from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.project.load import Loaded

# The key of an entry -> the attributes that would fit it.
_ATTRIBUTES = {
    "sql": re.compile(r"sql|query|sql_query|statements?"),
    "reads": re.compile(r"(source|src|input|from)_\w*tables?(_names?)?"),
    "writes": re.compile(r"(dest|destination|dst|target|output|to)_\w*(tables?(_names?)?|bucket)"),
}


def advice_for(loaded: Loaded) -> list[Advice]:
    """The most useful first. One that settles all that is unknown of a job counts before one that settles a part."""
    tasks = {job_id(dag.id, task.id): task for dag in loaded.export.dags for task in dag.tasks}
    concerned: dict[tuple[str, str], list[tuple[JobId, str, bool]]] = {}
    for job in loaded.assembled.pipeline.jobs.values():
        settings = dict(_settings_for(job, tasks.get(job.id)))
        for setting, reason in settings.items():
            concerned.setdefault(setting, []).append((job.id, reason, len(settings) == 1))
    advice = [
        Advice(
            section,
            jobs[0][0] if section == "jobs" and len(jobs) == 1 else key,
            jobs=len(jobs),
            settles=sum(is_alone for _, _, is_alone in jobs),
            reason=jobs[0][1],
            entry=_entry_for(tasks[jobs[0][0]]) if section == "operators" else {},
        )
        for (section, key), jobs in concerned.items()
    ]
    return sorted(advice, key=lambda item: (-item.settles, -item.jobs, item.section, item.key))


def _settings_for(job: Job, task: ProbedTask | None) -> Iterator[tuple[tuple[str, str], str]]:
    """Each section and key that would settle something of a job, with what that is."""
    if task and task.unset_variables and job.unknowns:
        yield from ((("airflow.variables", name), "a template uses it") for name in task.unset_variables)
    unset = [unknown for unknown in job.unknowns if unknown.lacks_a_value and unknown.subject]
    yield from (((f"airflow.{unknown.section}", unknown.subject), unknown.reason) for unknown in unset)
    for unknown in reversed(job.unknowns):
        is_from_a_variable = (unset or (task and task.unset_variables)) and unknown.kind == "run-time"
        if unknown.section in ("operators", "functions") and unknown.subject and task:
            yield (unknown.section, unknown.subject), unknown.reason
        elif not is_from_a_variable:
            yield ("jobs", job_id(job.dag, "*")), unknown.reason


def _entry_for(task: ProbedTask) -> dict[str, str]:
    """Only what the operator's own attributes suggest."""
    texts = [name for name, value in task.instances[0].items() if value and isinstance(value, (str, list))]
    # A bucket's bare name would be taken for a table's.
    texts = [name for name in texts if not name.endswith("bucket") or "://" in str(task.instances[0][name])]
    fitting = {key: next(filter(pattern.fullmatch, texts), None) for key, pattern in _ATTRIBUTES.items()}
    return {key: f"{{{name}}}" for key, name in fitting.items() if name}
