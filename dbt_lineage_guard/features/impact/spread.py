"""How far a target's data reaches, or where it comes from."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.graphs.cycles import open_cycles
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation

_NO_JOB = (None,)


class Spread(NamedTuple):
    # Each relation reached, nearest first, and its neighbours on the way from the target.
    relations: dict[Relation, set[Relation]]
    # Each flow reached, and the jobs in which it is.
    flows: dict[str, set[JobId]]

    @property
    def jobs(self) -> set[JobId]:
        return {job for jobs in self.flows.values() for job in jobs}


class Narrowing(NamedTuple):
    """What one column reaches, which is less than its table does."""

    flows: Collection[str]
    relations: Collection[Relation]


def downstream(target: Target, impact_graphs: ImpactGraphs, only: Narrowing | None = None) -> Spread:
    """A job that builds a table for itself is untouched by what happens to another job's build of that table."""
    jobs = impact_graphs.graphs.pipeline.jobs
    spread = Spread({relation: set() for relation in target.relations}, {})
    builders = (
        target.jobs if target.kind == "job" else [job for flow in target.flows(impact_graphs) for job in flow.jobs]
    )
    queue: list[tuple[Relation, JobId | None]] = [
        (relation, job) for relation in target.relations for job in builders or _NO_JOB
    ]
    seen = set(queue)
    for table, writer in queue:
        for flow, read in _readers_through_views(table, impact_graphs, only):
            running = [job for job in flow.jobs if job == writer or table not in jobs[job].writes]
            if flow.stores and flow.jobs and not running:
                continue
            spread.flows.setdefault(flow.id, set()).update(running if flow.stores else ())
            for written in (write for write in flow.writes if only is None or write in only.relations):
                spread.relations.setdefault(written, set()).add(read)
                fresh = [(written, job) for job in running or _NO_JOB if flow.stores and (written, job) not in seen]
                seen.update(fresh)
                queue += fresh
    return spread


def _readers_through_views(
    table: Relation, impact_graphs: ImpactGraphs, only: Narrowing | None
) -> Iterator[tuple[Flow, Relation]]:
    queue, seen = [table], {table}
    for relation in queue:
        for flow in impact_graphs.flows.readers(relation):
            if only is None or flow.id in only.flows:
                yield flow, relation
                if not flow.stores and flow.writes[0] not in seen:
                    seen.add(flow.writes[0])
                    queue.append(flow.writes[0])


def upstream(target: Target, impact_graphs: ImpactGraphs, only: Narrowing | None = None) -> Spread:
    spread = Spread({relation: set() for relation in target.relations}, {})
    queue = [(flow, set(flow.writes) & set(target.relations)) for flow in target.flows(impact_graphs)]
    for flow, built in queue:
        if only is not None and flow.id not in only.flows:
            continue
        spread.flows.setdefault(flow.id, set(flow.jobs if flow.stores else ()))
        for read in (read for read in flow.reads if only is None or read in only.relations):
            if read not in spread.relations:
                queue += [(maker, {read}) for maker in impact_graphs.flows.makers(read)]
            spread.relations.setdefault(read, set()).update(built)
    return spread


def cycles_in(among: Collection[str], impact_graphs: ImpactGraphs) -> tuple[tuple[str, ...], ...]:
    """The cycles among these flows, each as the relations on it."""
    flows = impact_graphs.flows.flows

    def passed(cycle: tuple[str, ...]) -> Iterator[str]:
        for key, following in zip(cycle, (*cycle[1:], cycle[0]), strict=True):
            yield str(
                next((write for write in flows[key].writes if write in flows[following].reads), flows[key].writes[0])
            )

    return tuple(tuple(passed(cycle)) for cycle in open_cycles(impact_graphs.flows.between(among)))
