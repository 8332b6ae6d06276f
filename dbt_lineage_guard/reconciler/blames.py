"""The kinds of cause that several rules share."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.head_starts import head_start
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame

_MOST_JOBS_WITH_A_NAME = 3
# A DAG that misses this many relies on the clock. That is one decision, and its pairs would fill a screen.
_MANY_DAGS = 10


def job_of(finding: Finding, graphs: Graphs) -> Job:
    assert finding.job is not None
    return graphs.pipeline.jobs[finding.job]


def blame_no_wait(finding: Finding, graphs: Graphs) -> Blame:
    reader, writer = job_of(finding, graphs), graphs.pipeline.jobs[finding.unawaited[0]]
    seconds, effect = head_start(reader, writer, graphs)
    return _missing_wait(reader.dag, writer.dag, graphs)._replace(effect=effect, head_start_seconds=seconds)


def _missing_wait(reader: str, writer: str, graphs: Graphs) -> Blame:
    """One cause for each pair of DAGs, unless one edit to the reader settles several pairs."""
    if reader == writer:
        summary = f"{reader} lacks edges from writers to their readers"
        return Blame(("no wait", reader, writer), summary, "Add an edge from each writer.")
    missing = graphs.missing_waits.get(reader, {})
    if writer in missing and len(missing) >= _MANY_DAGS:
        summary = f"{reader} reads tables of {len(missing)} DAGs, and does not wait for them"
        return Blame(("no waits", reader), summary, f"Make {reader} wait for {listed(sorted(missing), 3)}.")
    settled_by = graphs.settled_by(reader)
    last = settled_by.get(writer, writer)
    if earlier := sorted(dag for dag, later in settled_by.items() if later == last):
        summary = f"{reader} reads tables of {listed([last, *earlier], 3)}, and does not wait for them"
        edit = f"Make {reader} wait for {last}, which comes after {listed(earlier, 3)}."
        return Blame(("no wait", reader, last), summary, edit)
    summary = f"{reader} reads tables of {writer}, and does not wait for it"
    return Blame(("no wait", reader, writer), summary, f"Make {reader} wait for {writer}.")


def blame_link(link: JobId, reason: str, consequence: str, graphs: Graphs) -> Blame:
    """One cause for each task that lets readers through. Those that one line of a factory makes count as one."""
    job = graphs.pipeline.jobs[link]
    has_own_rule = job.trigger_rule != "all_success" and bool(job.location.path)
    key = (str(job.location), job.trigger_rule) if has_own_rule else (link,)
    edit = f"Give the task a stricter trigger rule than {job.trigger_rule}." if has_own_rule else None
    summary = f"{reason}, so {consequence}"
    return Blame((consequence, *key), summary, edit, job.location, job.team_for(None), head_start_seconds=0)


def origin_of(finding: Finding, graphs: Graphs) -> str:
    """The source, schema or store that its table is in."""
    if finding.source:
        return f"the source {finding.source}"
    relation = graphs.relation_named(finding.relation)
    parts = (relation.database,) if relation.is_location else (relation.database, relation.schema)
    return ".".join(filter(None, parts)) or "the default schema"


def blame_no_writer(finding: Finding, graphs: Graphs) -> Blame:
    """One cause for each source or schema."""
    origin = origin_of(finding, graphs)
    if _is_left_by_dbt(finding, graphs):
        summary = f"tables in {origin}, where dbt builds, have no model"
        edit = "This is usually a deleted or renamed model. Restore it, or read what took its place."
        return Blame(("no model", origin), summary, edit, head_start_seconds=0)
    return Blame(
        ("no writer", origin), f"no known job writes tables of {origin}", _how_to_name_a_writer(finding, graphs)
    )


def _how_to_name_a_writer(finding: Finding, graphs: Graphs) -> str:
    relation = graphs.relation_named(finding.relation)
    naming = [key for key in graphs.jobs_by_unknown_word.get(relation.name.lower(), ()) if key != finding.job]
    # A word that many jobs have says nothing.
    if 0 < len(naming) <= _MOST_JOBS_WITH_A_NAME and not relation.is_location:
        entry = f'"{naming[0]}": {{writes: {relation}}}'
        return (
            f"{naming[0]} was not understood, and names {relation.name}. If it is the writer, add under `jobs`: {entry}"
        )
    if likely := next(_unknown_jobs_just_before(job_of(finding, graphs), graphs), None):
        return f"{likely.id} comes just before and was not understood. If it is the writer, describe it under `jobs`."
    return "Describe the job that writes them, or record them as loaded from outside."


def _is_left_by_dbt(finding: Finding, graphs: Graphs) -> bool:
    """True if the table is in one of dbt's schemas, and is neither a node nor a source."""
    relation = graphs.relation_named(finding.relation)
    return not (finding.source or finding.loaded_by) and (relation.database, relation.schema) in graphs.dbt_schemas


def _unknown_jobs_just_before(job: Job, graphs: Graphs) -> Iterator[Job]:
    """Its parents whose tables are unknown, looking past those that only give order."""
    queue = job.parent_ids
    seen = set(queue)
    for key in queue:
        parent = graphs.pipeline.jobs[key]
        if any(unknown.is_about_tables for unknown in parent.unknowns):
            yield parent
        elif not parent.accesses:
            queue += [earlier for earlier in parent.parent_ids if earlier not in seen]
            seen.update(parent.parent_ids)
