"""What the scheduler and dbt do about an event."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.features.impact.outcomes import states_with
from dbt_lineage_guard.features.impact.reruns import rerun_with
from dbt_lineage_guard.features.impact.results import Effect, Event
from dbt_lineage_guard.graphs.trigger_rules import State
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation

_STATE_OF: dict[Event, State] = {"late": "pending", "changed": "pending", "failed": "failed", "skipped": "skipped"}
_EFFECT_OF: dict[State, Effect] = {
    "pending": "held",
    "skipped": "skipped",
    "upstream_failed": "skipped",
    "failed": "fails",
    "not_started": "not-started",
}


class Response(NamedTuple):
    origins: frozenset[JobId]
    # The other jobs that it holds, stops or reruns.
    effects: dict[JobId, Effect]
    # The jobs that take no notice, and succeed.
    succeeding: frozenset[JobId]
    # In the origins, the flows that are the target or that dbt puts after it. None: all of their flows.
    in_step: frozenset[str] | None

    def catches(self, flow: Flow, job: JobId) -> bool:
        """Whether the job's run of the flow is held, stopped or repeated along with the target."""
        if job in self.origins:
            return self.in_step is None or flow.id in self.in_step
        return job not in self.succeeding


def respond(event: Event, target: Target, impact_graphs: ImpactGraphs) -> Response:
    origins, in_step = frozenset(target.jobs), _in_step(event, target, impact_graphs)
    schedule = impact_graphs.graphs.schedule
    usual = schedule.usual_states
    if event == "rerun":
        rerun = rerun_with(origins, schedule)
        effects: dict[JobId, Effect] = {key: "rerun" for key in sorted(rerun - origins) if usual[key] == "success"}
        return Response(origins, effects, frozenset(usual.keys() - rerun), in_step)
    forced = dict.fromkeys(target.jobs, _STATE_OF[event])
    blocked: dict[JobId, State] = {}
    while True:
        states = states_with(schedule, forced, blocked)
        stopped = (key for key, state in states.items() if state != "success" == usual[key] and key not in origins)
        effects = {key: "follows" if event == "changed" else _EFFECT_OF[states[key]] for key in stopped}
        succeeding = frozenset(key for key, state in states.items() if state == "success")
        response = Response(origins, effects, succeeding, in_step)
        # A guard notices a table that is not refreshed, and what it stops may set off another.
        noticed = {} if event == "changed" else dict(_blocked_guards(event, target, response, impact_graphs))
        if noticed.keys() <= blocked.keys():
            return response
        blocked |= noticed


def _blocked_guards(
    event: Event, target: Target, response: Response, impact_graphs: ImpactGraphs
) -> Iterator[tuple[JobId, State]]:
    graphs = impact_graphs.graphs

    def is_old(relation: Relation) -> bool:
        runs = [(flow, job) for flow in impact_graphs.flows.makers(relation) for job in flow.jobs]
        if not runs:
            return relation in target.relations and target.kind != "test"
        concerned = any(job in response.origins or job in response.effects for _, job in runs)
        return concerned and all(response.catches(flow, job) for flow, job in runs)

    for relation, guards in graphs.guards.items():
        if relation not in graphs.pipeline.views and is_old(relation):
            writers = graphs.data.writers(relation)
            for key in (key for key in guards if not graphs.schedule.why_guard_fails(key, relation, writers)):
                can_wait = event == "late" and graphs.pipeline.jobs[key].role == "sensor"
                yield key, "pending" if can_wait else "failed"


def _in_step(event: Event, target: Target, impact_graphs: ImpactGraphs) -> frozenset[str] | None:
    node = target.node
    if node is None:
        return None
    if target.kind == "test":
        is_a_gate = any(node.id in impact_graphs.graphs.pipeline.jobs[key].gating_tests for key in target.jobs)
        return _gated_by(node, impact_graphs) if is_a_gate else frozenset()
    goes_on = event == "failed" and node.config.get("on_error") == "continue"
    return frozenset([node.id, *(() if goes_on else nx.descendants(impact_graphs.refs, node.id))])


def _gated_by(test: DbtNode, impact_graphs: ImpactGraphs) -> frozenset[str]:
    """A data test gates what comes after all of its parents. A unit test runs before its model."""
    after = [_descendants(parent, impact_graphs) for parent in test.parents]
    gated = frozenset(set.intersection(*after) if after else ())
    return gated.union(test.parents[:1]) if test.kind == "unit_test" else gated


def _descendants(key: str, impact_graphs: ImpactGraphs) -> set[str]:
    """Of a source too, which is not in the graph of what dbt builds."""
    children = [child for child in impact_graphs.refs if key in impact_graphs.nodes[child].parents]
    return {node for layer in nx.bfs_layers(impact_graphs.refs, children) for node in layer}


def skipped_nodes(target: Target, response: Response, impact_graphs: ImpactGraphs) -> Collection[str]:
    jobs = impact_graphs.graphs.pipeline.jobs
    own = {target.node.id} if target.node else set()
    return {node for key in response.origins for node in jobs[key].dbt_nodes & (response.in_step or set())} - own
