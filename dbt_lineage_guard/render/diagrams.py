"""`impact` and `plan` as Mermaid flowcharts."""

from collections.abc import Iterable
from itertools import pairwise

from dbt_lineage_guard.model.impact import ImpactResult
from dbt_lineage_guard.model.plan import PlanResult
from dbt_lineage_guard.render.mermaid import subgraph

_CLASSES = ("  classDef target stroke-width:4px", "  classDef alarm stroke:#d1242f,stroke-width:3px")


def impact_diagram(result: ImpactResult) -> str:
    """Edges follow the data and the schedule, also with --upstream."""

    def edges(pairs: Iterable[tuple[str, tuple[str, ...]]]) -> list[tuple[str, str]]:
        return [(near, key) if result.event else (key, near) for key, through in pairs for near in through]

    tables, jobs = result.data.relation_details, result.schedule.details
    data = {
        each.relation: (
            f"{each.relation} ({each.state})" if each.state else each.relation,
            "target" if not each.through else "alarm" if each.state in ("stale", "mixed") else "",
        )
        for each in tables
    }
    # No relation's name ends in a dot.
    data |= {f"{each.name}.": (f"exposure {each.name}", "") for each in result.data.exposures}
    flows = edges(
        [*((t.relation, t.through) for t in tables), *((f"{e.name}.", e.through) for e in result.data.exposures)]
    )
    schedule = {job: (job, "target") for job in result.schedule.origin}
    schedule |= {each.job: (f"{each.job} ({each.effect})", "") for each in jobs}
    schedule |= {job: (f"{job} (missed)", "alarm") for job in result.missed_by_scheduler}
    return "\n".join(
        [
            "flowchart LR",
            *subgraph("data", "The data", data, flows),
            *subgraph("jobs", "The scheduler", schedule, edges((each.job, each.through) for each in jobs)),
            *_CLASSES,
        ]
    )


def plan_diagram(result: PlanResult) -> str:
    critical = set(result.critical_path)
    nodes = {
        each.node: (
            f"{each.node} ({each.duration:g} s)" if each.measured else each.node,
            "alarm" * (each.node in critical),
        )
        for each in result.nodes
    }
    edges = [(earlier, each.node) for each in result.nodes for earlier in each.after]
    on_path = set(pairwise(result.critical_path))
    marked = ",".join(str(index) for index, edge in enumerate(edges) if edge in on_path)
    path = [f"  linkStyle {marked} stroke:#d1242f,stroke-width:3px"] if marked else []
    return "\n".join(["flowchart LR", *subgraph("plan", "The critical path is red", nodes, edges), *_CLASSES, *path])
