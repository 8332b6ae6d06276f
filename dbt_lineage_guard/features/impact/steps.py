"""`impact`."""

from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.impact.columns.tracing import Trace
from dbt_lineage_guard.features.impact.comparison import impact_of, origins_of
from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target, find_target
from dbt_lineage_guard.features.impact.results import DataImpact, Event, ImpactResult
from dbt_lineage_guard.features.impact.spread import downstream, upstream
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.graphs.ordering import dbt_graph
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.project.flows import exposures_of, flows_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.unknowns import unknowns_by_job


class Subject(NamedTuple):
    target: Target
    # For a column.
    trace: Trace | None = None
    cautions: tuple[str, ...] = ()


def impact_graphs_of(loaded: Loaded, graphs: Graphs | None = None) -> ImpactGraphs:
    pipeline, lineages = loaded.assembled.pipeline, loaded.assembled.lineages
    graphs = graphs or graphs_of(pipeline)
    # Where another project's model shows in a manifest, its own project's node is the one that counts.
    nodes = sorted(
        (node for project in loaded.projects for node in project.nodes.values()), key=lambda node: bool(node.path)
    )
    unknowns = unknowns_by_job(graphs)
    reasons = {key: [unknown.reason for unknown in own if unknown.is_about_tables] for key, own in unknowns.items()}
    return ImpactGraphs(
        graphs,
        FlowGraph(flows_of(pipeline, lineages), pipeline.tables),
        loaded.projects,
        {node.id: node for node in nodes},
        dbt_graph(loaded.projects),
        {key: relation for lineage in lineages for key, relation in lineage.relations.items()},
        list(exposures_of(lineages)),
        {key: own[0] for key, own in reasons.items() if own},
        _with_dbt_alone(coverage_of(loaded, graphs, unknowns), loaded),
    )


def _with_dbt_alone(coverage: Coverage, loaded: Loaded) -> Coverage:
    """For a team that has no DAGs, dbt's graph is the whole answer."""
    airflow = loaded.workspace.settings.airflow
    has_dags = airflow.export or as_tuple(airflow.dags)
    return replace(coverage, nothing_to_check=None) if loaded.projects and not has_dags else coverage


def subject_of(typed: str, impact_graphs: ImpactGraphs, loaded: Loaded, *, backwards: bool = False) -> Subject:
    try:
        target = find_target(typed, impact_graphs)
    except InputError as error:
        coverage = impact_graphs.coverage
        if failed := [file.location.path for file in coverage.failed_files]:
            raise InputError(f"{error} It may be in {listed(failed, 3)}, which failed to load.") from None
        raise InputError(f"{error} Also, {coverage.nothing_to_check}" if coverage.nothing_to_check else error) from None
    if target.kind != "column":
        return Subject(target)
    from dbt_lineage_guard.features.impact.columns.steps import traced  # sqlglot is slow to import.

    trace, cautions = traced(target, impact_graphs, loaded, upstream=backwards)
    return Subject(target._replace(name=f"{target.name}.{target.column}"), trace, tuple(cautions))


def impact(loaded: Loaded, typed: str, event: Event | None) -> ImpactResult:
    """With no event, it looks upstream."""
    impact_graphs = impact_graphs_of(loaded)
    target, trace, cautions = subject_of(typed, impact_graphs, loaded, backwards=event is None)
    only = trace.narrowing if trace else None
    if event is None:
        result = origins_of(target, upstream(target, impact_graphs, only), impact_graphs)
    else:
        result = impact_of(event, target, downstream(target, impact_graphs, only), impact_graphs)
    data = _with_columns(result.data, trace, impact_graphs) if trace else result.data
    return replace(result, data=data, cautions=(*cautions, *result.cautions), warnings=loaded.warnings)


def _with_columns(data: DataImpact, trace: Trace, impact_graphs: ImpactGraphs) -> DataImpact:
    """An exposure on a metric is reached only by that metric's own columns."""
    dependents = (*trace.would_fail, *trace.would_change)
    reached = {dependent.name for dependent in dependents if dependent.kind == "exposure"}
    for node in (node for node in impact_graphs.nodes.values() if node.kind == "exposure"):
        if any(impact_graphs.relations.get(key) in trace.narrowing.relations for key in node.parents):
            reached.add(node.name)
    return replace(
        data,
        columns=tuple(sorted(detail.column for detail in trace.columns)),
        column_details=trace.columns,
        exposures=tuple(exposure for exposure in data.exposures if exposure.name in reached),
        would_fail=trace.would_fail,
        would_change=trace.would_change,
    )
