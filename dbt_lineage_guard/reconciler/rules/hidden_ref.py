"""A dbt node reads another in a way that dbt does not see."""

from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineage_guard.model.findings import SEVERITIES, Finding, Severity, short_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    """One finding for each model. Of those that share a job and a relation, the worst has their shared id."""
    taken: set[str] = set()
    for found in sorted(_findings(graphs), key=lambda found: SEVERITIES.index(found.severity)):
        own_id = short_id(found.id, *found.includes)
        if own_id not in taken:
            yield replace(found, id=own_id) if found.id in taken else found
            taken |= {found.id, own_id}


def _findings(graphs: Graphs) -> Iterator[Finding]:
    jobs = graphs.pipeline.jobs.values()
    builders_are_known = bool(jobs) and not any(job.has_unknown_selection for job in jobs)
    for ref in graphs.pipeline.hidden_refs:
        how = "through source()" if ref.through_source else "by its name"
        cycle = "; a ref() would close a cycle" if ref.closes_cycle else ""
        message = f"{ref.reader} reads the dbt node {ref.target} {how}, so dbt does not build that first{cycle}"
        builders: list[Job | None] = [job for job in jobs if ref.reader_id in job.dbt_nodes]
        severity: Severity = "warning" if ref.closes_cycle else "error"
        for job in builders or [None]:
            yield finding(
                RULE,
                "info" if job is None and builders_are_known else severity,
                job,
                ref.relation,
                message,
                location=ref.location,
                writers=graphs.data.writers(ref.relation),
                chain=(ref.reader, f"{ref.relation.schema}.{ref.relation.name}"),
                includes=(ref.reader_id,),
            )


def blame(found: Finding, _graphs: Graphs) -> Blame:
    """One cause for each file that holds such names, whichever jobs build it."""
    path = found.location.path
    return Blame((RULE.name, path), f"{path} reads other models in a way that dbt does not see", head_start_seconds=0)


RULE = Rule(
    name="hidden-ref",
    severity="error; warning if the edge would close a cycle",
    meaning=(
        "A dbt node reads another node's table by a literal name or through source(), and dbt's graph has no path "
        "between them, so dbt may build the two in either order."
    ),
    fix="Replace the name or the source() with ref().",
    remedies=("ref", "advice"),
    check=check,
    blame=blame,
    lists_its_faults=True,
)
