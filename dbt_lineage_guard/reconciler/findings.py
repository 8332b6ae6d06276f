"""Builds findings, with the details that the rules share."""

from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.findings import Finding, Severity, finding_id
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.reconciler.needs import Graphs, Need, unawaited_writers
from dbt_lineage_guard.reconciler.ownership import foreign_read, owner_of
from dbt_lineage_guard.reconciler.rule import Rule
from dbt_lineage_guard.reconciler.timing import SEVERITY_OF


def finding(
    rule: Rule, severity: Severity, job: Job | None, relation: Relation | None, message: str, **details: Any
) -> Finding:
    """A finding at the job's own line and for its team, unless `details` give others."""
    key, name = job.id if job else None, str(relation) if relation else None
    defaults = {"location": job.location, "team": job.team_for(next(iter(job.reads), None))} if job else {}
    return Finding(
        id=finding_id(rule.name, key, name),
        rule=rule.name,
        severity=severity,
        job=key,
        relation=name,
        message=message,
        **defaults | details,
    )


def need_finding(rule: Rule, severity: Severity, need: Need, graphs: Graphs, message: str, **details: Any) -> Finding:
    """A finding about a need, with its writers, its teams, the way to the table, and what the run records say."""
    if need.guard_fault:
        message += f": {need.guard_fault}"
    owner = owner_of(need, graphs)
    way = foreign_read(need, owner) or need.reads[0]
    shared = {"writers": need.writers, "relation_team": owner, "source": None if need.writers else need.table.source}
    details = shared | read_details(need.job, way, graphs.pipeline) | details
    return _with_records(finding(rule, severity, need.job, need.relation, message, **details), need, graphs)


def no_wait_finding(rule: Rule, need: Need, graphs: Graphs, message: str) -> Finding:
    """A finding about a need with writers that nothing waits for. Their timing decides its severity."""
    timing, writers = unawaited_writers(need, graphs)
    unawaited = tuple(writer.id for writer in writers)
    severity = "warning" if need.is_of_a_test else SEVERITY_OF[timing]
    return need_finding(rule, severity, need, graphs, message, timing=timing, unawaited=unawaited)


def read_details(job: Job, way: StoredRead, pipeline: Pipeline) -> dict[str, Any]:
    """The fields of a finding that say how the job comes to read the table."""
    views = (f"{view.name} ({pipeline.views[view].kind})" for view in way.via)
    table = ".".join(part for part in (way.relation.schema, way.relation.name) if part)
    return {
        "via": tuple(map(str, way.via)),
        "chain": (way.read.node or job.task, *views, str(way.relation) if way.relation.is_location else table),
        "read_location": None if way.read.location == job.location else way.read.location,
        "team": job.team_for(way.read),
    }


def _with_records(found: Finding, need: Need, graphs: Graphs) -> Finding:
    record = graphs.pipeline.records.get(need.job.id, {}).get(found.relation or "")
    if not (record or need.job.observed or need.table.loaded_by):
        return found
    on_the_way = (*found.via, found.relation)
    seen = (edge for edge in need.job.observed if edge.access == "read" and edge.relation in on_the_way)
    return replace(
        found,
        record=record and record.in_brief(),
        observed=max(seen, key=lambda edge: ("static" in edge.sources, edge.last_seen), default=None),
        loaded_by=() if need.writers else need.table.loaded_by,
    )
