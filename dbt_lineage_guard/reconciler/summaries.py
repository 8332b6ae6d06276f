"""What is known about each job."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.model.findings import JobSummary
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rules.unknowns import gaps_by_job, lineage_of


def job_summaries(graphs: Graphs) -> Iterator[JobSummary]:
    pipeline, data = graphs.pipeline, graphs.data
    for key, gaps in gaps_by_job(graphs).items():
        job = pipeline.jobs[key]
        queried = [*(read.relation for read in job.reads), *(job.inspects if job.role == "test" else ())]
        reached = data.with_all_behind([*queried, *(job.guards if job.role == "sensor" and not job.watches else ())])
        yield JobSummary(
            job=key,
            reads=_names(reached - pipeline.views.keys()),
            writes=_names(job.writes),
            lineage=lineage_of(job, gaps),
            views_read=_names(reached & pipeline.views.keys()),
            views_defined=_names(job.defines),
            guards=_names(job.guards),
            dbt_nodes=tuple(sorted(job.dbt_nodes)),
            unknown=tuple(gap.reason for gap in gaps),
            operator=job.operator,
            team=job.team_for(next(iter(job.reads), None)),
            location=job.location,
        )


def _names(relations: Iterable[Relation]) -> tuple[str, ...]:
    return tuple(sorted(map(str, relations)))
