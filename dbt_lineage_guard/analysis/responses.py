"""What the scheduler and dbt do about an event."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.analysis.atlas import Atlas, Target
from dbt_lineage_guard.analysis.outcomes import states_with, usual_states
from dbt_lineage_guard.analysis.reruns import rerun_with
from dbt_lineage_guard.analysis.trigger_rules import State
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.impact import Effect, Event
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
    origins: frozenset[str]
    # The other jobs that it holds, stops or reruns.
    effects: dict[str, Effect]
    # The jobs that take no notice, and succeed.
    succeeding: frozenset[str]
    # In the origins, the flows that are the target or that dbt puts after it. None: all of their flows.
    in_step: frozenset[str] | None

    def catches(self, flow: Flow, job: str) -> bool:
        """Whether the job's run of the flow is held, stopped or repeated along with the target."""
        if job in self.origins:
            return self.in_step is None or flow.id in self.in_step
        return job not in self.succeeding


def respond(event: Event, target: Target, atlas: Atlas) -> Response:
    origins, in_step = frozenset(target.jobs), _in_step(event, target, atlas)
    usual = usual_states(atlas)
    if event == "rerun":
        rerun = rerun_with(origins, atlas)
        effects: dict[str, Effect] = {key: "rerun" for key in sorted(rerun - origins) if usual[key] == "success"}
        return Response(origins, effects, frozenset(usual.keys() - rerun), in_step)
    forced = dict.fromkeys(target.jobs, _STATE_OF[event])
    blocked: dict[str, State] = {}
    while True:
        states = states_with(atlas, forced, blocked)
        stopped = (key for key, state in states.items() if state != "success" == usual[key] and key not in origins)
        effects = {key: "follows" if event == "changed" else _EFFECT_OF[states[key]] for key in stopped}
        succeeding = frozenset(key for key, state in states.items() if state == "success")
        response = Response(origins, effects, succeeding, in_step)
        # A guard notices a table that is not refreshed, and what it stops may set off another.
        noticed = {} if event == "changed" else dict(_blocked_guards(event, target, response, atlas))
        if noticed.keys() <= blocked.keys():
            return response
        blocked |= noticed


def _blocked_guards(event: Event, target: Target, response: Response, atlas: Atlas) -> Iterator[tuple[str, State]]:
    graphs = atlas.graphs

    def is_old(relation: Relation) -> bool:
        runs = [(flow, job) for flow in atlas.flows.makers(relation) for job in flow.jobs]
        if not runs:
            return relation in target.relations and target.kind != "test"
        concerned = any(job in response.origins or job in response.effects for _, job in runs)
        return concerned and all(response.catches(flow, job) for flow, job in runs)

    for relation, guards in graphs.guards.items():
        if relation not in graphs.pipeline.views and is_old(relation):
            for key in guards:
                can_wait = event == "late" and graphs.pipeline.jobs[key].role == "sensor"
                yield key, "pending" if can_wait else "failed"


def _in_step(event: Event, target: Target, atlas: Atlas) -> frozenset[str] | None:
    node = target.node
    if node is None:
        return None
    if target.kind == "test":
        is_a_gate = any(node.id in atlas.graphs.pipeline.jobs[key].gating_tests for key in target.jobs)
        return _gated_by(node, atlas) if is_a_gate else frozenset()
    goes_on = event == "failed" and node.config.get("on_error") == "continue"
    return frozenset([node.id, *(() if goes_on else nx.descendants(atlas.refs, node.id))])


def _gated_by(test: DbtNode, atlas: Atlas) -> frozenset[str]:
    """A data test gates what comes after all of its parents. A unit test runs before its model."""
    after = [_descendants(parent, atlas) for parent in test.parents]
    gated = frozenset(set.intersection(*after) if after else ())
    return gated.union(test.parents[:1]) if test.kind == "unit_test" else gated


def _descendants(key: str, atlas: Atlas) -> set[str]:
    """Of a source too, which is not in the graph of what dbt builds."""
    children = [child for child in atlas.refs if key in atlas.nodes[child].parents]
    return {node for layer in nx.bfs_layers(atlas.refs, children) for node in layer}


def skipped_nodes(target: Target, response: Response, atlas: Atlas) -> Collection[str]:
    jobs = atlas.graphs.pipeline.jobs
    own = {target.node.id} if target.node else set()
    return {node for key in response.origins for node in jobs[key].dbt_nodes & (response.in_step or set())} - own
