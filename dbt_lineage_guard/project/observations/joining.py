"""Joins what run records show to what the code shows."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from dbt_lineage_guard.graphs.data import DataGraph, overlaps
from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Edge, Loader, Record
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.observations import Direction, Observations, SeenEdge, SeenJob
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.tables import Table, View
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.teams import with_settings


def with_observations(pipeline: Pipeline, seen: Observations, settings: Settings, namespaces: Namespaces) -> Pipeline:
    pipeline = replace(pipeline, views=_views(pipeline, seen))
    data, seconds = DataGraph(pipeline), {duration.of: duration.seconds for duration in seen.durations}
    complete = {job.job: job for job in seen.jobs}
    edges: dict[str, list[SeenEdge]] = {}
    for edge in seen.edges:
        if edge.access == "read" or edge.relation not in pipeline.views:
            edges.setdefault(edge.job, []).append(edge)
    jobs = {
        key: replace(_job(job, edges.get(key, []), complete.get(key), data, settings), seconds=seconds.get(key))
        for key, job in pipeline.jobs.items()
    }
    named = {edge.relation for edge in seen.edges} | {read for view in seen.views for read in view.reads}
    tables = pipeline.tables | {
        relation: with_settings(relation, Table(), settings, namespaces) for relation in named - pipeline.tables.keys()
    }
    for load in sorted(seen.loads, key=lambda load: (load.last_seen, load.by), reverse=True):
        if table := tables.get(load.relation):
            tables[load.relation] = replace(table, loaded_by=(*table.loaded_by, Loader(load.by, load.last_seen)))
    records: dict[str, dict[str, Record]] = {}
    for need in seen.needs:
        records.setdefault(need.job, {})[str(need.relation)] = need.record
    tables = {key: replace(tables[key], seconds=seconds.get(tables[key].node or "")) for key in sorted(tables)}
    return replace(pipeline, jobs=jobs, tables=tables, records=records)


def with_what_the_code_shows(seen: Observations, pipeline: Pipeline) -> Observations:
    """Marks the edges that the code has too. `pipeline` is the code alone."""
    data = DataGraph(replace(pipeline, views=_views(pipeline, seen)))
    shown = {
        key: _in_code(pipeline.jobs[key], data) for key in {edge.job for edge in seen.edges} & pipeline.jobs.keys()
    }
    edges = (
        replace(edge, in_code=True) if edge.job in shown and _has(shown[edge.job][edge.access], edge.relation) else edge
        for edge in seen.edges
    )
    return replace(seen, edges=tuple(edges))


def _views(pipeline: Pipeline, seen: Observations) -> dict[Relation, View]:
    """What a file says about a relation outranks what a record does."""
    stored = {relation for job in pipeline.jobs.values() for relation in job.writes}
    stored |= {relation for relation, table in pipeline.tables.items() if table.node}
    doubt = (Unknown("unreadable", "its recorded definition cannot be read in full"),)
    views = {
        view.relation: View(view.reads, unknown=() if view.is_complete else doubt, last_seen=view.last_seen)
        for view in seen.views
        if view.relation not in stored
    }
    return views | pipeline.views


def _in_code(job: Job, data: DataGraph) -> dict[Direction, set[Relation]]:
    queried = [*(read.relation for read in (*job.reads, *job.view_reads)), *job.inspects, *job.guards]
    # Statements that are recorded one at a time read back what the job has just written.
    return {"read": data.with_all_behind(queried) | job.writes | job.defines, "write": {*job.writes, *job.defines}}


def _has(relations: set[Relation], relation: Relation) -> bool:
    return relation in relations or any(overlaps(pattern, relation) for pattern in relations if pattern.is_pattern)


def _job(job: Job, seen: Sequence[SeenEdge], complete: SeenJob | None, data: DataGraph, settings: Settings) -> Job:
    # A watcher's events repeat those of the job that did the work.
    if job.watches or not (seen or complete):
        return job
    shown = _in_code(job, data)
    is_read_in_full = not any(unknown.is_about_tables for unknown in job.unknowns)
    in_code = [edge for edge in seen if _has(shown[edge.access], edge.relation)]
    others = [edge for edge in seen if not _has(shown[edge.access], edge.relation)]
    new = [edge for edge in others if not (edge.in_code and is_read_in_full)]
    job = replace(
        job,
        observed=tuple(sorted([*_edges(in_code, "static"), *_edges(new)], key=lambda e: (e.access, e.relation))),
        is_fully_observed=complete is not None and not complete.only_hooks,
        is_read_in_full=is_read_in_full,
    )
    if _is_described(job.id, settings):
        return job
    reads, writes = ({edge.relation for edge in new if edge.access == access} for access in ("read", "write"))
    open_unknowns = (
        unknown
        for unknown in job.unknowns
        if not (complete and unknown.is_about_tables)
        or unknown.is_beside_dbt
        or (complete.only_hooks and unknown.subject)
    )
    job = replace(job, unknowns=tuple(open_unknowns)).with_accesses(accesses_to(sorted(writes), "write"))
    if job.role == "sensor":
        return job.with_accesses(accesses_to(sorted(reads), "guard"))
    if job.role == "test" or (job.dbt_verbs and set(job.dbt_verbs) <= {"test", "freshness"}):
        return job.with_accesses(accesses_to(sorted(reads), "inspect"))
    return job.with_accesses(accesses_to(sorted(reads), "read"))


def _edges(seen: Iterable[SeenEdge], *also: str) -> list[Edge]:
    days: dict[tuple[Relation, Direction], dict[str, str]] = {}
    for edge in seen:
        days.setdefault((edge.relation, edge.access), {})[edge.source] = edge.last_seen
    return [
        Edge(str(relation), access, (*also, *sorted(by_source)), max(by_source.values()))
        for (relation, access), by_source in days.items()
    ]


def _is_described(job: str, settings: Settings) -> bool:
    """An entry under `jobs` is the last word, and so the way to overrule a record."""
    patterns = (key for key, entry in settings.jobs.items() if entry.names_tables or entry == Description())
    return any(key == job or fnmatchcase(job, key) for key in patterns)
