"""Takes the jobs apart again, into the flows that lead from table to table."""

from collections.abc import Iterator, Sequence

from dbt_lineage_guard.model.flows import Exposure, Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.project.dbt_lineage import DbtLineage


def flows_of(pipeline: Pipeline, lineages: Sequence[DbtLineage]) -> list[Flow]:
    builders: dict[str, list[JobId]] = {}
    for key, job in pipeline.jobs.items():
        for made in (*job.dbt_nodes, *map(str, job.defines)):
            builders.setdefault(made, []).append(key)
    nodes = {flow.id: flow for lineage in lineages for flow in _node_flows(lineage, builders)}
    flows = list(nodes.values())
    of_dbt = {flow.writes[0] for flow in flows}
    for relation, view in pipeline.views.items():
        if relation not in of_dbt:
            jobs = tuple(builders.get(str(relation), ()))
            flows.append(Flow(str(relation), "view", view.reads, (relation,), jobs, False, bool(view.unknown)))
    for key, job in pipeline.jobs.items():
        built = [nodes[node] for node in job.dbt_nodes if node in nodes]
        writes = job.writes.difference(*(flow.writes for flow in built))
        # Under the job's own target or vars, a node may write another table than it usually does.
        moved = {access.node for access in job.accesses if access.mode == "write" and access.relation in writes}
        reads = tuple(dict.fromkeys(read.relation for read in job.reads if read.node is None or read.node in moved))
        if reads or writes:
            flows.append(Flow(key, "job", reads, tuple(sorted(writes)), (key,), is_partial=bool(job.unknowns)))
    return flows


def _node_flows(lineage: DbtLineage, builders: dict[str, list[JobId]]) -> Iterator[Flow]:
    for key, node in lineage.project.nodes.items():
        if node.is_built_here:
            beside = lineage.beside(node)
            yield Flow(
                key,
                "node",
                tuple(dict.fromkeys(read.relation for read in (*lineage.body_reads(node), *beside.reads))),
                tuple(
                    dict.fromkeys(
                        [lineage.relations[key], *lineage.locations_of(node), *(w.relation for w in beside.writes)]
                    )
                ),
                tuple(builders.get(key, ())),
                stores=not node.holds_no_data,
                is_partial=bool(lineage.body_unknown(node) or beside.unknown),
            )


def exposures_of(lineages: Sequence[DbtLineage]) -> Iterator[Exposure]:
    for lineage in lineages:
        nodes = lineage.project.nodes
        for node in (node for node in nodes.values() if node.kind == "exposure"):
            # A metric stands for the models behind it.
            parents = list(node.parents)
            for key in parents:
                if key in nodes and key not in lineage.relations:
                    parents += [parent for parent in nodes[key].parents if parent not in parents]
            reads = tuple(lineage.relations[key] for key in parents if key in lineage.relations)
            yield Exposure(node.name, node.owner, reads)
