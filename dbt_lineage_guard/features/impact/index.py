"""What `impact` and `rebuild` look things up in, and what a typed target stands for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.flows import Exposure, Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.lookup import Names, endings, job_spellings, node_spellings
from dbt_lineage_guard.reconciler.needs import Graphs


class ImpactGraphs(NamedTuple):
    graphs: Graphs
    flows: FlowGraph
    projects: Sequence[DbtProject]
    # Every project's nodes, the edges that dbt knows between those that it builds, and their relations.
    nodes: Mapping[str, DbtNode]
    refs: "nx.DiGraph[str]"
    relations: Mapping[str, Relation]
    exposures: Sequence[Exposure]
    # Job -> why its tables are partly or wholly unknown.
    unknown: Mapping[JobId, str]
    coverage: Coverage


class Target(NamedTuple):
    kind: Literal["job", "relation", "column", "test"]
    name: str
    # Where its data is: what a job writes, or what a test tests.
    relations: tuple[Relation, ...]
    # The job itself, or those that build the relation or run the test.
    jobs: tuple[JobId, ...]
    node: DbtNode | None = None
    column: str | None = None

    def flows(self, impact_graphs: ImpactGraphs) -> list[Flow]:
        """The work that the target itself is."""
        if self.kind == "job":
            return [flow for flow in impact_graphs.flows.flows.values() if self.name in flow.jobs]
        return list(
            {flow.id: flow for relation in self.relations for flow in impact_graphs.flows.makers(relation)}.values()
        )


def find_target(typed: str, impact_graphs: ImpactGraphs) -> Target:
    """Tables come first, since a task is often named after the table that it builds."""
    pipeline = impact_graphs.graphs.pipeline
    tables = list(_relation_spellings(impact_graphs))
    relations = Names(tables)
    tests = {key for key, node in impact_graphs.nodes.items() if node.kind in ("test", "unit_test")}
    if typed in pipeline.jobs:
        return job_target(JobId(typed), impact_graphs)
    if relation := relations.get(typed):
        return relation_target(relation, impact_graphs)
    if job := Names(job_spellings(pipeline)).get(typed):
        return job_target(job, impact_graphs)
    if test := Names((name, node.id) for name, node in node_spellings(impact_graphs.projects) if node.id in tests).get(
        typed
    ):
        return _test(impact_graphs.nodes[test], impact_graphs)
    table, _, column = typed.rpartition(".")
    if column and table and (relation := relations.get(table)):
        return relation_target(relation, impact_graphs)._replace(kind="column", column=column.strip('"`').lower())
    if typed in pipeline.dags:
        jobs = [key for key, job in pipeline.jobs.items() if job.dag == typed]
        raise InputError(f"{typed} is a DAG. Name one of its jobs: {', '.join(jobs[:5])}{', ...' * (len(jobs) > 5)}")
    everything = Names([*((name, str(relation)) for name, relation in tables), *job_spellings(pipeline)])
    nearest = everything.nearest(typed) or (table and everything.nearest(table))
    raise InputError(f"no job, relation or column is named {typed}.{nearest}")


def _relation_spellings(impact_graphs: ImpactGraphs) -> Iterator[tuple[str, Relation]]:
    for relation in sorted({*impact_graphs.flows.relations, *impact_graphs.graphs.pipeline.tables}):
        yield from ((ending, relation) for ending in endings(relation))
    for name, node in node_spellings(impact_graphs.projects):
        if node.id in impact_graphs.relations:
            yield name, impact_graphs.relations[node.id]


def job_target(key: JobId, impact_graphs: ImpactGraphs) -> Target:
    return Target("job", key, tuple(sorted(impact_graphs.graphs.pipeline.jobs[key].writes)), (key,))


def relation_target(relation: Relation, impact_graphs: ImpactGraphs) -> Target:
    makers = impact_graphs.flows.makers(relation)
    node = next(
        (impact_graphs.nodes[flow.id] for flow in makers if flow.kind == "node" and flow.writes[0] == relation), None
    )
    return Target("relation", str(relation), (relation,), tuple(sorted({j for f in makers for j in f.jobs})), node)


def _test(test: DbtNode, impact_graphs: ImpactGraphs) -> Target:
    jobs = tuple(key for key, job in impact_graphs.graphs.pipeline.jobs.items() if test.id in job.dbt_tests)
    tested = [test.tested_node] if test.tested_node else test.parents
    return Target(
        "test",
        test.id,
        tuple(impact_graphs.relations[key] for key in tested if key in impact_graphs.relations),
        jobs,
        test,
    )
