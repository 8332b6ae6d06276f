"""Finds the tasks and views that read a table or a column which a change takes away. Only what is certain counts."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.known_columns import seed_columns
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.rules.broken_reader import RULE

# dbt keeps the old columns of these in the stored table.
_KEEP_THEIR_COLUMNS = ("incremental", "snapshot")


def broken_readers(earlier: Loaded, head: Loaded) -> Iterator[Finding]:
    before, after = (
        FlowGraph(flows_of(side.assembled.pipeline, side.assembled.lineages), side.assembled.pipeline.tables)
        for side in (earlier, head)
    )
    readers = [flow for flow in after.flows.values() if flow.kind != "node"]
    if readers and not (earlier.export.failures or head.export.failures):
        yield from _of_lost_tables(readers, before, after, earlier, head)
        yield from _of_lost_columns(readers, before, after, earlier, head)


def _of_lost_tables(
    readers: list[Flow], before: FlowGraph, after: FlowGraph, earlier: Loaded, head: Loaded
) -> Iterator[Finding]:
    """A table that has become a source, or has a new entry under `external`, was handed over."""
    sources = {relation for lineage in head.assembled.lineages for relation in lineage.relations.values()}
    new_entries = set(head.workspace.settings.external) - set(earlier.workspace.settings.external)
    for flow in readers:
        for read in flow.reads:
            was_a_node = any(maker.kind == "node" and maker.writes[0] == read for maker in before.makers(read))
            is_handed_over = read in sources or any(read.matches(entry.relation) for entry in new_entries)
            if was_a_node and not after.makers(read) and not is_handed_over:
                yield _finding(flow, read, "a dbt node that this change removes or renames", None, head)


def _of_lost_columns(
    readers: list[Flow], before: FlowGraph, after: FlowGraph, earlier: Loaded, head: Loaded
) -> Iterator[Finding]:
    changed = _changed_flows(before, after, earlier, head)
    spoiled = {relation for key in changed for relation in after.flows[key].writes}
    spoiled.update(relation for flow in after.after(spoiled).values() for relation in flow.writes)
    watched = sorted({read for flow in readers for read in flow.reads} & spoiled)
    if not watched:
        return
    # sqlglot is slow to import.
    from dbt_lineage_guard.code.sql.columns.mentions import LostColumn
    from dbt_lineage_guard.project.columns.drops import failure_of, read_with_lost_column
    from dbt_lineage_guard.project.columns.graph import column_graph
    from dbt_lineage_guard.project.source_lines import SourceFiles

    then, now = column_graph(earlier, before, before.before(watched)), column_graph(head, after, after.before(watched))
    nodes = {key: node for project in head.projects for key, node in project.nodes.items()}
    files = SourceFiles(head.workspace)
    for relation in (relation for relation in watched if relation in then.settled and relation in now.settled):
        maker = nodes.get(after.makers(relation)[0].id)
        if maker and maker.materialized in _KEEP_THEIR_COLUMNS:
            continue
        gone = [column for column in then.columns[relation] if column not in now.columns[relation]]
        # With its old columns, a reader's names lead where they did.
        old_columns = now._replace(columns={**now.columns, relation: then.columns[relation]})
        for flow in (flow for flow in after.readers(relation) if flow.kind != "node"):
            failures = {}
            for column in gone:
                lost = LostColumn(column, {relation})
                read_with_lost_column(flow, lost, old_columns, head)
                if (failure := failure_of(flow, lost.mentions, files)) and failure.is_by_name:
                    failures[column] = failure.location
            if failures:
                what = f"from which this change drops or renames {listed(list(failures), 3)}"
                yield _finding(flow, relation, what, next(iter(failures.values())), head)


def _changed_flows(before: FlowGraph, after: FlowGraph, earlier: Loaded, head: Loaded) -> Iterator[str]:
    """Those whose SQL, or whose header as a seed, may differ."""
    old_headers, headers = seed_columns(earlier), seed_columns(head)
    old = {key: node for project in earlier.projects for key, node in project.nodes.items()}
    for project in head.projects:
        same = next((other for other in earlier.projects if other.name == project.name), None)
        all_may_differ = same is None or (same.macros, same.variables) != (project.macros, project.variables)
        for key, node in project.nodes.items():
            differs = key not in old or node.raw_code != old[key].raw_code or headers.get(key) != old_headers.get(key)
            if key in after.flows and (differs or all_may_differ):
                yield key
    has_same_ddl = earlier.readings.definition_files == head.readings.definition_files
    for flow in after.flows.values():
        if flow != before.flows.get(flow.id) or (flow.kind == "view" and (flow.jobs or not has_same_ddl)):
            yield flow.id
        elif flow.kind == "job":
            key = flow.jobs[0]
            if head.readings.evidence[key].sql != earlier.readings.evidence[key].sql:
                yield flow.id


def _finding(flow: Flow, relation: Relation, what: str, location: Location | None, head: Loaded) -> Finding:
    pipeline = head.assembled.pipeline
    job = pipeline.jobs[flow.jobs[0]] if flow.jobs else None
    reader = f"the view {flow.id}" if flow.kind == "view" else flow.id
    own_line = job.location if job else pipeline.views[flow.writes[0]].location
    return finding(
        RULE,
        "error",
        job,
        relation,
        f"{reader} reads {relation}, {what}",
        location=location or own_line or Location(""),
    )
