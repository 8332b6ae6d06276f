"""`impact`."""

from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.analysis.atlas import Atlas, Target, find_target
from dbt_lineage_guard.analysis.columns import Trace
from dbt_lineage_guard.analysis.impact import impact_of, origins_of
from dbt_lineage_guard.analysis.plan import dbt_graph
from dbt_lineage_guard.analysis.spread import downstream, upstream
from dbt_lineage_guard.assembly.flows import exposures_of, flows_of, traits_of
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.impact import Event, ImpactResult
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.rules.unknowns import gaps_by_job
from dbt_lineage_guard.workflows.check import coverage_of
from dbt_lineage_guard.workflows.load import Loaded


class Subject(NamedTuple):
    target: Target
    # For a column.
    trace: Trace | None = None
    cautions: tuple[str, ...] = ()


def atlas_of(loaded: Loaded, graphs: Graphs | None = None) -> Atlas:
    pipeline, lineages = loaded.assembled.pipeline, loaded.assembled.lineages
    graphs = graphs or graphs_of(pipeline)
    # Where another project's model shows in a manifest, its own project's node is the one that counts.
    nodes = sorted((node for each in loaded.projects for node in each.nodes.values()), key=lambda node: bool(node.path))
    gaps = gaps_by_job(graphs)
    reasons = {key: [gap.reason for gap in own if gap.is_about_tables] for key, own in gaps.items()}
    return Atlas(
        graphs,
        FlowGraph(flows_of(pipeline, lineages)),
        loaded.projects,
        {node.id: node for node in nodes},
        dbt_graph(loaded.projects),
        {key: relation for lineage in lineages for key, relation in lineage.relations.items()},
        list(exposures_of(lineages)),
        traits_of(loaded.export),
        {key: own[0] for key, own in reasons.items() if own},
        coverage_of(loaded, graphs, gaps),
    )


def subject_of(typed: str, atlas: Atlas, loaded: Loaded, *, backwards: bool = False) -> Subject:
    try:
        target = find_target(typed, atlas)
    except InputError as error:
        coverage = atlas.coverage
        if failed := [each.location.path for each in coverage.failed_files]:
            raise InputError(f"{error} It may be in {listed(failed, 3)}, which failed to load.") from None
        raise InputError(f"{error} Also, {coverage.nothing_to_check}" if coverage.nothing_to_check else error) from None
    if target.kind != "column":
        return Subject(target)
    from dbt_lineage_guard.workflows.columns import traced  # sqlglot is slow to import.

    trace, cautions = traced(target, atlas, loaded, upstream=backwards)
    return Subject(target._replace(name=f"{target.name}.{target.column}"), trace, tuple(cautions))


def impact(loaded: Loaded, typed: str, event: Event | None) -> ImpactResult:
    """With no event, it looks upstream."""
    atlas = atlas_of(loaded)
    target, trace, cautions = subject_of(typed, atlas, loaded, backwards=event is None)
    only = trace.narrowing if trace else None
    if event is None:
        result = origins_of(target, upstream(target, atlas, only), atlas)
    else:
        result = impact_of(event, target, downstream(target, atlas, only), atlas)
    details = trace.columns if trace else ()
    data = replace(result.data, columns=tuple(sorted(each.column for each in details)), column_details=details)
    return replace(result, data=data, cautions=(*cautions, *result.cautions), warnings=loaded.warnings)
