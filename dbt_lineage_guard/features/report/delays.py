"""The scheduler's response to each table or job being late, as `impact --event late` works it out.

Thousands of tables share a few responses, so those are stored. Listing each table's affected tables too would grow
with the square of the project, so the page follows the flows itself.
"""

from collections.abc import Iterable

from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target, job_target, relation_target
from dbt_lineage_guard.features.impact.responses import respond
from dbt_lineage_guard.features.report.results import ShownDelay
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation


class Delays:
    def __init__(self, impact_graphs: ImpactGraphs, jobs: Iterable[JobId]) -> None:
        """`jobs` are in the report's order."""
        self.shown: list[ShownDelay] = []
        self._impact_graphs = impact_graphs
        self._job_positions = {key: position for position, key in enumerate(jobs)}
        self._positions: dict[tuple[tuple[JobId, ...], str | bool], int] = {}
        flows, guarded = impact_graphs.flows, impact_graphs.graphs.guards
        self._reading = {job for flow in flows.flows.values() if flow.stores and flow.reads for job in flow.jobs}
        self._building_guarded = {job for relation in guarded for flow in flows.makers(relation) for job in flow.jobs}
        feeding = (read for flow in flows.before(guarded).values() for read in flow.reads)
        self._feeding_guarded = {alike for relation in (*guarded, *feeding) for alike in flows.same_as(relation)}

    def of_table(self, relation: Relation) -> int:
        return self._position(relation_target(relation, self._impact_graphs))

    def of_job(self, key: JobId) -> int | None:
        target = job_target(key, self._impact_graphs)
        return self._position(target) if target.relations else None

    def _position(self, target: Target) -> int:
        key = (target.jobs, self._seen_by_guards(target))
        if key not in self._positions:
            self._positions[key] = len(self.shown)
            self.shown.append(self._delay(target))
        return self._positions[key]

    def _seen_by_guards(self, target: Target) -> str | bool:
        """Targets of the same jobs get the same response, unless a guard on some table can tell them apart."""
        if target.jobs and self._building_guarded.isdisjoint(target.jobs):
            return False
        if not self._feeding_guarded.isdisjoint(target.relations):
            return target.name
        # A late dbt node does not hold up the other nodes of its job.
        return target.node is not None

    def _delay(self, target: Target) -> ShownDelay:
        response = respond("late", target, self._impact_graphs)
        waiting = self._reading - response.succeeding - response.origins
        stopped = {key for key in waiting if response.effects.get(key, "held") != "held"}
        late, held, ended = (
            tuple(sorted(self._job_positions[key] for key in keys))
            for keys in (response.origins, waiting - stopped, stopped)
        )
        return ShownDelay(late, held, ended)
