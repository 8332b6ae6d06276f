"""What would fail if a column were dropped or renamed, and what would only change with its values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.columns.mentions import LostColumn
from dbt_lineage_guard.code.sql.columns.writes import column_writes
from dbt_lineage_guard.features.impact.results import AffectedColumn, Dependent
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.columns.drops import Drop, dropping, location_of
from dbt_lineage_guard.project.columns.graph import ColumnGraph
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.source_lines import SourceFiles
from dbt_lineage_guard.readers.dbt import column_uses
from dbt_lineage_guard.readers.dbt.node_sql import node_queries


class Dependents(NamedTuple):
    failing: tuple[Dependent, ...]
    changing: tuple[Dependent, ...]


class _Project(NamedTuple):
    lineage: DbtLineage
    details: column_uses.Details
    environment: Mapping[str, str]
    files: SourceFiles

    def dependent(self, node: DbtNode, reason: str, *words: str) -> Dependent:
        """The line is in the node's YAML, where `words` lead."""
        path = self.lineage.project.path_of(replace(node, path=(node.patch_path or node.path).rpartition("://")[2]))
        line = self.files.line_in_yaml(path, words or [node.name])
        return Dependent(node.kind.replace("_", " "), node.name, Location(path, line), reason)


def dependents_of(
    relation: Relation, column: str, reached: Sequence[AffectedColumn], graph: ColumnGraph, loaded: Loaded
) -> Dependents:
    """`reached` has the columns that it feeds."""
    files = SourceFiles(loaded.workspace)
    drop = dropping(relation, column, graph, loaded, files)
    nodes = {key: node for project in loaded.projects for key, node in project.nodes.items()}
    failing = []
    for flow, location, is_by_name in drop.failing:
        reason = f"it names {column}" if is_by_name else "its `*` would give one column too few"
        failing.append(Dependent(*_kind_and_name(flow, nodes), location, reason))
    changing = list(_changing_flows(reached, drop, graph, nodes, loaded, files))
    for lineage, opened in zip(loaded.assembled.lineages, loaded.opened, strict=True):
        project = _Project(lineage, column_uses.read_details(opened.data), opened.files.environment, files)
        losing = {key for key, own in lineage.relations.items() if own in drop.relations}
        failing += _failing_settings(losing, relation, column, project)
        failing += _failing_tests(losing, LostColumn(column, drop.relations), graph, project)
        broken = list(_semantic_dependents({key: [column] for key in losing}, project))
        failing += broken
        fed = {key: [hit.name for hit in reached if hit.relation == str(own)] for key, own in lineage.relations.items()}
        names = {(dependent.kind, dependent.name) for dependent in broken}
        changing += [other for other in _semantic_dependents(fed, project) if (other.kind, other.name) not in names]
    return Dependents(tuple(dict.fromkeys(failing)), tuple(changing))


def _kind_and_name(flow: Flow, nodes: Mapping[str, DbtNode]) -> tuple[str, str]:
    return (nodes[flow.id].kind, nodes[flow.id].name) if flow.kind == "node" else (flow.kind, flow.id)


def _changing_flows(
    reached: Sequence[AffectedColumn],
    drop: Drop,
    graph: ColumnGraph,
    nodes: Mapping[str, DbtNode],
    loaded: Loaded,
    files: SourceFiles,
) -> Iterator[Dependent]:
    columns: dict[str, list[str]] = {}
    for hit in reached:
        columns.setdefault(hit.relation, []).append(hit.name)
    failing = {failure.flow.id for failure in drop.failing}
    for flow in (graph.flows.flows[key] for key in sorted(graph.shapes.keys() - failing)):
        written = [relation for relation in flow.writes if str(relation) in columns]
        inputs = [name for read in flow.reads for name in columns.get(str(read), ())]
        if written and (inputs or not drop.relations.isdisjoint(flow.reads)):
            reason = "`*` passes the column on" if written[0] in drop.relations else "its values come from the column"
            yield Dependent(*_kind_and_name(flow, nodes), _line_naming(inputs, flow, loaded, files), reason)


def _line_naming(names: Sequence[str], flow: Flow, loaded: Loaded, files: SourceFiles) -> Location:
    pipeline = loaded.assembled.pipeline
    if flow.kind == "job":
        return pipeline.jobs[flow.jobs[0]].location
    if flow.kind == "view":
        return pipeline.views[flow.writes[0]].location or Location("")
    path = next(
        (project.path_of(project.nodes[flow.id]) for project in loaded.projects if flow.id in project.nodes), ""
    )
    words = {name.lower() for name in names}
    lines = enumerate(files.text(path).lower().splitlines(), 1)
    return Location(path, next((number for number, line in lines if words & set(re.findall(r"\w+|\*", line))), 1))


def _failing_settings(losing: set[str], origin: Relation, column: str, project: _Project) -> Iterator[Dependent]:
    for key in sorted(losing):
        node = project.lineage.project.nodes[key]
        details = project.details.nodes.get(key) or project.details.sources.get(key)
        setting = column_uses.setting_naming(details, column) if details else None
        keeps_its_columns = node.materialized == "incremental" and node.config.get("on_schema_change") in (
            None,
            "ignore",
            "fail",
        )
        if setting:
            yield project.dependent(node, f"its {setting} names {column}", node.name, column)
        elif keeps_its_columns and project.lineage.relations[key] != origin:
            yield project.dependent(node, f"its stored table keeps {column}, which `*` would no longer fill")


def _failing_tests(losing: set[str], lost: LostColumn, graph: ColumnGraph, project: _Project) -> Iterator[Dependent]:
    nodes, column = project.lineage.project.nodes, lost.name
    reason = f"it names {column}"
    for test in nodes.values():
        parents = [key for key in test.parents if key in losing]
        if test.kind == "unit_test":
            rows = (project.details.unit_tests or {}).get(test.id, {})
            if any(column_uses.unit_test_names(rows, nodes[key].name, column) for key in losing):
                yield project.dependent(test, reason)
        elif test.kind != "test" or not parents:
            continue
        elif test.test_name is None:
            yield from _failing_query(test, lost, graph, project)
        else:
            details, tested = project.details.nodes[test.id], test.tested_node or test.parents[-1]
            is_own = tested in losing and column_uses.generic_test_names(details, column, in_its_own_model=True)
            is_compared = len(test.parents) == 1 or any(key != tested for key in parents)
            if is_own or (is_compared and column_uses.generic_test_names(details, column, in_its_own_model=False)):
                yield project.dependent(test, reason, nodes[tested].name, details.column_name or column)


def _failing_query(test: DbtNode, lost: LostColumn, graph: ColumnGraph, project: _Project) -> Iterator[Dependent]:
    lineage, own = project.lineage, LostColumn(lost.name, lost.relations)
    location, dialect = Location(lineage.project.path_of(test)), lineage.project.namespace.dialect
    # A singular test is a query like a model's.
    queries = node_queries(lineage.project, [replace(test, kind="model")], project.environment)
    column_writes(
        (SqlText(text, dialect, location, lineage.relation_of) for _, text, _ in queries), (), graph.columns.get, own
    )
    for mention in own.mentions[:1]:
        yield Dependent("test", test.name, location_of(mention, project.files), f"it names {lost.name}")


def _semantic_dependents(columns: Mapping[str, Sequence[str]], project: _Project) -> Iterator[Dependent]:
    """With the exposures that rest on them."""
    nodes = project.lineage.project.nodes
    uses = {use.id: use.through for use in column_uses.semantic_uses(project.details, columns) if use.id in nodes}
    for key, through in uses.items():
        yield project.dependent(nodes[key], f"it uses {through}")
    for node in nodes.values():
        if node.kind == "exposure" and (used := [nodes[key].name for key in node.parents if key in uses]):
            yield project.dependent(node, f"it uses {used[0]}")
