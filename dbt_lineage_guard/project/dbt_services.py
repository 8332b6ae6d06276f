"""What a dbt project says of jobs that run elsewhere: dbt Cloud's commands, and the writers of its sources."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from dbt_lineage_guard.code.shell.dbt_arguments import dbt_command
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject, ServiceJob
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.phrases import did_you_mean, listed
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.dbt_work import add_command
from dbt_lineage_guard.project.work import Work

# The keys below `meta.lineage_guard`.
_WRITTEN_BY = "written_by"
_CONNECTOR_KEYS = {"fivetran": "fivetran_connector", "airbyte": "airbyte_connection"}


def add_service_job(
    work: Work, job: ServiceJob, projects: Sequence[DbtLineage], environment: Mapping[str, str]
) -> None:
    if job.service == "dbt-cloud":
        _add_cloud_job(work, job, projects, environment)
        return
    key = _CONNECTOR_KEYS[job.service]
    filled = [
        lineage.relations[source.id]
        for lineage in projects
        for source in lineage.sources_with_writers
        if not set(job.names).isdisjoint(source.writers.get(key, ()))
    ]
    work.add("write", filled)
    if not filled:
        cause = f"only {job.service.title()} knows which tables its sync writes"
        work.unknowns.append(Unknown("not-followed", cause + _proposal(job, projects)))


def _proposal(job: ServiceJob, projects: Sequence[DbtLineage]) -> str:
    names, key = [name for name in job.names if not is_unknown(name)], _CONNECTOR_KEYS[job.service]
    nodes = (node for lineage in projects for node in lineage.project.nodes.values())
    sources = [node for node in nodes if node.kind == "source" and not node.writers]
    # Fivetran names a connector after the schema that it fills.
    by_schema = [source for source in sources if _schema_of(source) in map(str.lower, names)]
    by_loader = [source for source in sources if job.service in source.loader.lower()]
    likely = sorted({str(source.source_name) for source in by_schema or by_loader})
    if not names or not likely:
        return ""
    return (
        f"; if it fills the dbt source {listed(likely, 5).replace(' and ', ' or ')}, "
        f"give that `meta: {{lineage_guard: {{{key}: {names[0]}}}}}`"
    )


def _schema_of(source: DbtNode) -> str:
    return source.relation.schema.lower() if source.relation else ""


def _add_cloud_job(work: Work, job: ServiceJob, projects: Sequence[DbtLineage], environment: Mapping[str, str]) -> None:
    having = [lineage for lineage in projects if lineage.project.cloud_jobs.keys() & job.names]
    if not having:
        cause = "the commands of a dbt Cloud job are kept in dbt Cloud, and no jobs-as-code file has it"
        work.unknowns.append(Unknown("not-followed", cause))
        return
    jobs = having[0].project.cloud_jobs
    for step in next(jobs[name] for name in job.names if name in jobs):
        try:
            words = shlex.split(step)
        except ValueError:
            work.unknowns.append(Unknown("unreadable", "a step of its dbt Cloud job has a quote that is not closed"))
            continue
        if command := dbt_command(words[1:]):
            # dbt Cloud has its own profile.
            add_command(work, replace(command, target=having[0].project.target.get("name")), having, environment)


def add_named_writes(work: Work, job: str, projects: Sequence[DbtLineage]) -> None:
    """Adds the sources whose `meta` names the job as their writer."""
    for lineage in projects:
        for source in lineage.sources_with_writers:
            is_named = any(fnmatchcase(job, pattern) for pattern in source.writers.get(_WRITTEN_BY, ()))
            if is_named and not any(
                a.mode == "write" and a.relation == lineage.relations[source.id] for a in work.accesses
            ):
                work.add("write", [lineage.relations[source.id]])


def unmatched_writers(projects: Sequence[DbtProject], jobs: Collection[str]) -> Iterator[str]:
    """Warnings about a `meta` that names no job, or has a key that means nothing."""
    keys = (_WRITTEN_BY, *_CONNECTOR_KEYS.values())
    said = {
        (project.path_of(node), key, pattern)
        for project in projects
        for node in project.nodes.values()
        for key, patterns in node.writers.items()
        for pattern in patterns
    }
    for path, key, pattern in sorted(said):
        if key not in keys:
            yield f"{path}: `meta.lineage_guard` has the unknown key {key!r}.{did_you_mean(key, keys)}"
        elif key == _WRITTEN_BY and not any(fnmatchcase(job, pattern) for job in jobs):
            yield f"{path}: `written_by` {pattern!r} matches no job.{did_you_mean(pattern, jobs)}"
