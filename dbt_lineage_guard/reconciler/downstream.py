"""What the data of a finding goes on to reach."""

from collections.abc import Iterator, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.flows import Exposure, Flow
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.reconciler.causes import Reach
from dbt_lineage_guard.reconciler.needs import Graphs


class Downstream:
    """Works out each flow's reach once, as a set of bits: the exposures first, and then the stored tables."""

    def __init__(self, flows: FlowGraph, exposures: Sequence[Exposure], graphs: Graphs) -> None:
        self._flows, self._graphs = flows, graphs
        self._exposures = [exposure.name for exposure in exposures]
        self._relations = {str(relation): relation for relation in flows.relations}
        self._of_job: dict[JobId, list[Flow]] = {}
        for flow in flows.flows.values():
            for job in flow.jobs:
                self._of_job.setdefault(job, []).append(flow)
        self._relying: dict[JobId | None, list[JobId]] = {}
        for need in graphs.needs:
            if need.broken_sensor:
                self._relying.setdefault(need.broken_sensor, []).append(need.job.id)
        self._reach = _reach_of_flows(flows, exposures)

    def reach_of(self, findings: Sequence[Finding]) -> Reach:
        bits = 0
        for finding in findings:
            for flow in self._first_flows(finding):
                bits |= self._reach[flow.id]
        tables, exposed = divmod(bits, 1 << len(self._exposures))
        exposures = (name for position, name in enumerate(self._exposures) if exposed >> position & 1)
        return Reach(tables.bit_count(), tuple(sorted(set(exposures))))

    def _first_flows(self, finding: Finding) -> Iterator[Flow]:
        """The work that the finding spoils: what uses its table, or else all of its job and what relies on that."""
        if named := [self._flows.flows[key] for key in finding.includes if key in self._flows.flows]:
            yield from named
        elif finding.job and finding.relation:
            relation = self._relations.get(finding.via[0] if finding.via else finding.relation)
            using = [*self._flows.readers(relation), *self._flows.makers(relation)] if relation else []
            yield from (flow for flow in using if finding.job in flow.jobs)
        elif finding.job:
            jobs = [finding.job, *self._relying.get(finding.job, ())]
            if any(fault.dag == dag_of(finding.job) for fault in self._graphs.schedule.asset_faults):
                jobs += [job.id for job in self._graphs.schedule.tasks[dag_of(finding.job)]]
            yield from (flow for job in jobs for flow in self._of_job.get(job, ()))


def _reach_of_flows(flows: FlowGraph, exposures: Sequence[Exposure]) -> dict[str, int]:
    stored = sorted({relation for flow in flows.flows.values() if flow.stores for relation in flow.writes})
    bits = {relation: 1 << position for position, relation in enumerate(stored, start=len(exposures))}
    for position, exposure in enumerate(exposures):
        for relation in exposure.reads:
            bits[relation] = bits.get(relation, 0) | 1 << position
    parts = nx.condensation(flows.between(flows.flows))
    reach: dict[int, int] = {}
    for part in reversed(list(nx.topological_sort(parts))):
        reach[part] = 0
        for later in parts.successors(part):
            reach[part] |= reach[later]
        for key in parts.nodes[part]["members"]:
            for relation in flows.flows[key].writes:
                reach[part] |= bits.get(relation, 0)
    return {key: reach[part] for key, part in parts.graph["mapping"].items()}
