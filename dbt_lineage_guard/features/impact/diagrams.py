"""`impact` and `plan` as Mermaid flowcharts."""

from collections.abc import Iterable
from itertools import pairwise

from dbt_lineage_guard.features.impact.plan.results import PlanResult
from dbt_lineage_guard.features.impact.results import ImpactResult
from dbt_lineage_guard.system.mermaid import subgraph

_CLASSES = ("  classDef target stroke-width:4px", "  classDef alarm stroke:#d1242f,stroke-width:3px")


def impact_diagram(result: ImpactResult) -> str:
    """Edges follow the data and the schedule, also with --upstream."""

    def edges(pairs: Iterable[tuple[str, tuple[str, ...]]]) -> list[tuple[str, str]]:
        return [(near, key) if result.event else (key, near) for key, through in pairs for near in through]

    tables, jobs = result.data.relation_details, result.schedule.details
    data = {
        table.relation: (
            f"{table.relation} ({table.state})" if table.state else table.relation,
            "target" if not table.through else "alarm" if table.state in ("stale", "mixed") else "",
        )
        for table in tables
    }
    # No relation's name ends in a dot.
    data |= {f"{exposure.name}.": (f"exposure {exposure.name}", "") for exposure in result.data.exposures}
    flows = edges(
        [*((t.relation, t.through) for t in tables), *((f"{e.name}.", e.through) for e in result.data.exposures)]
    )
    schedule = {job: (job, "target") for job in result.schedule.origin}
    schedule |= {job.job: (f"{job.job} ({job.effect})", "") for job in jobs}
    schedule |= {job: (f"{job} (missed)", "alarm") for job in result.missed_by_scheduler}
    return "\n".join(
        [
            "flowchart LR",
            *subgraph("data", "The data", data, flows),
            *subgraph("jobs", "The scheduler", schedule, edges((job.job, job.through) for job in jobs)),
            *_CLASSES,
        ]
    )


def plan_diagram(result: PlanResult) -> str:
    critical = set(result.critical_path)
    nodes = {
        node.node: (
            f"{node.node} ({node.duration:g} s)" if node.measured else node.node,
            "alarm" * (node.node in critical),
        )
        for node in result.nodes
    }
    edges = [(earlier, node.node) for node in result.nodes for earlier in node.after]
    on_path = set(pairwise(result.critical_path))
    marked = ",".join(str(index) for index, edge in enumerate(edges) if edge in on_path)
    path = [f"  linkStyle {marked} stroke:#d1242f,stroke-width:3px"] if marked else []
    return "\n".join(["flowchart LR", *subgraph("plan", "The critical path is red", nodes, edges), *_CLASSES, *path])
