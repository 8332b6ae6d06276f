"""Builds findings, with the words that they share."""

from functools import lru_cache
from typing import Any

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.findings import Finding, Severity, finding_id
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline


def finding(
    rule: str, severity: Severity, job: Job | None, relation: Relation | None, message: str, **details: Any
) -> Finding:
    key, name = job.id if job else None, str(relation) if relation else None
    defaults = {"location": job.location, "team": job.team_for(next(iter(job.reads), None))} if job else {}
    return Finding(
        id=finding_id(rule, key, name),
        rule=rule,
        severity=severity,
        job=key,
        relation=name,
        message=message,
        **defaults | details,
    )


def way_details(job: Job, way: StoredRead, pipeline: Pipeline) -> dict[str, Any]:
    views = (f"{view.name} ({pipeline.views[view].kind})" for view in way.via)
    table = ".".join(part for part in (way.relation.schema, way.relation.name) if part)
    return {
        "via": tuple(map(str, way.via)),
        "chain": (way.read.node or job.task, *views, table),
        "team": job.team_for(way.read),
    }


@lru_cache(maxsize=4096)
def are_different_teams(first: str | None, second: str | None) -> bool:
    """An Airflow owner may be a list of people; one in common makes it the same team."""
    members = [{name.strip().lower() for name in (team or "").split(",")} for team in (first, second)]
    return bool(first and second) and not members[0] & members[1]
