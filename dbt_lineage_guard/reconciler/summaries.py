"""What is known about each job."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.model.evidence import Edge
from dbt_lineage_guard.model.findings import Disagreement, JobSummary
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.observations import Direction
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.unknowns import lineage_of, unknowns_by_job


def job_summaries(graphs: Graphs) -> Iterator[JobSummary]:
    pipeline, data = graphs.pipeline, graphs.data
    for key, unknowns in unknowns_by_job(graphs).items():
        job = pipeline.jobs[key]
        queried = [*(read.relation for read in job.reads), *(job.inspects if job.role == "test" else ())]
        reached = data.with_all_behind([*queried, *(job.guards if job.role == "sensor" and not job.watches else ())])
        yield JobSummary(
            job=key,
            reads=_names(reached - pipeline.views.keys()),
            writes=_names(job.writes),
            lineage=lineage_of(job, unknowns),
            views_read=_names(reached & pipeline.views.keys()),
            views_defined=_names(job.defines),
            guards=_names(job.guards),
            dbt_nodes=tuple(sorted(job.dbt_nodes)),
            unknown=tuple(unknown.reason for unknown in unknowns),
            operator=job.operator,
            team=job.team_for(next(iter(job.reads), None)),
            location=job.location,
            edges=_edges(job),
            seconds=job.seconds,
        )


def _edges(job: Job) -> tuple[Edge, ...]:
    queried = [*(read.relation for read in job.reads), *job.inspects, *(job.guards if job.role == "sensor" else ())]
    named: dict[Direction, Iterable[Relation]] = {"read": queried, "write": job.writes}
    edges = {(access, name): Edge(name, access, ("static",)) for access in named for name in _names(named[access])}
    edges |= {(edge.access, edge.relation): edge for edge in job.observed}
    return tuple(edges[key] for key in sorted(edges))


def disagreements(graphs: Graphs) -> Iterator[Disagreement]:
    """Where code and run records differ. Only a side that shows all of a job's tables can contradict the other."""
    for key, job in graphs.pipeline.jobs.items():
        if job.is_read_in_full:
            only_seen = (edge for edge in job.observed if "static" not in edge.sources)
            yield from (
                Disagreement(key, edge.relation, edge.access, "only-observed", edge.last_seen) for edge in only_seen
            )
        if job.is_fully_observed:
            yield from _never_observed(job, graphs)


def _never_observed(job: Job, graphs: Graphs) -> Iterator[Disagreement]:
    """What only the code shows. A record may name a view or the tables behind it, so stored tables are compared."""
    read, written = ({edge.relation for edge in job.observed if edge.access == access} for access in ("read", "write"))
    named = graphs.data.with_all_behind(read.relation for read in job.reads)
    reached = graphs.data.with_all_behind(relation for relation in named if str(relation) in read)
    # Most of dbt's events leave seeds out.
    seeds = {
        relation for relation in (*named, *job.writes) if graphs.pipeline.tables.get(relation, Table()).kind == "seed"
    }
    missing: dict[Direction, Iterable[Relation]] = {
        "read": named - reached - job.writes - seeds - graphs.pipeline.views.keys(),
        "write": (relation for relation in job.writes - seeds if str(relation) not in written),
    }
    for access, relations in missing.items():
        yield from (
            Disagreement(job.id, name, access, "never-observed") for name in _names(relations) if "*" not in name
        )


def _names(relations: Iterable[Relation]) -> tuple[str, ...]:
    return tuple(sorted(map(str, relations)))
