"""Moves accesses from what holds no data, such as a stage, a partition or a plain view, to what is behind it."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.graphs.data import RelationIndex
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import DISK, Relation, is_unknown
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.tables import Table, View
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.relations import undated_relation


def alias_views(catalog: Catalog, namespaces: Namespaces) -> dict[Relation, View]:
    """A synonym, a stream, a foreign table and a partition are each looked through like a plain view."""
    behind = {alias: table for alias in catalog.aliases if (table := catalog.behind(alias))}
    return {
        namespaces.usual_name(undated_relation(alias)): View(
            (namespaces.usual_name(undated_relation(table)),), is_plain=True, slice=catalog.slice_of(alias)
        )
        for alias, table in behind.items()
        if not is_unknown(str(table))
    }


def external_locations(catalog: Catalog, namespaces: Namespaces) -> dict[Relation, tuple[Relation, ...]]:
    return {
        namespaces.usual_name(undated_relation(table)): tuple(
            undated_relation(Relation(*name)) for name in names if not is_unknown("".join(name))
        )
        for table, names in catalog.files.items()
    }


def with_real_targets(pipeline: Pipeline, catalog: Catalog) -> Pipeline:
    views = {
        name: replace(view, reads=tuple(map(catalog.unstaged, view.reads))) for name, view in pipeline.views.items()
    }
    tables = {name: _with_urls(table, catalog) for name, table in pipeline.tables.items()}
    jobs = {
        key: replace(job, accesses=tuple(dict.fromkeys(_moved(access, views, catalog) for access in job.accesses)))
        for key, job in pipeline.jobs.items()
    }
    return replace(pipeline, views=views, tables=tables, jobs=_without_own_files(jobs, views, tables))


def _with_urls(table: Table, catalog: Catalog) -> Table:
    return replace(table, locations=tuple(map(catalog.unstaged, table.locations))) if table.locations else table


def _moved(access: Access, views: Mapping[Relation, View], catalog: Catalog) -> Access:
    if access.relation.is_location:
        return replace(access, relation=catalog.unstaged(access.relation))
    seen = set()
    while access.mode == "write" and access.relation not in seen and _passes_through(access, views, catalog):
        seen.add(access.relation)
        view = views[access.relation]
        rows = tuple(sorted((dict(access.slice) | dict(view.slice)).items()))
        access = replace(access, relation=view.reads[0], slice=rows)
    return access


def _passes_through(write: Access, views: Mapping[Relation, View], catalog: Catalog) -> bool:
    """A database lets rows be written to a view only if it can tell their table."""
    view = views.get(write.relation)
    if view is None or len(view.reads) != 1 or view.reads[0].is_location:
        return False
    if view.slice:
        return True
    # An outlet or an entry may only mean that the job makes the view. A trigger does the writing instead.
    return write.kind != "unknown" and write.relation not in catalog.tables and not catalog.has_trigger(write.relation)


def _without_own_files(
    jobs: dict[JobId, Job], views: Mapping[Relation, View], tables: Mapping[Relation, Table]
) -> dict[JobId, Job]:
    """A file on disk matters only if one job hands it to another, or a view or an external table is over it."""
    on_disk = [(key, a) for key, job in jobs.items() for a in job.accesses if a.relation.database == DISK]
    if not on_disk:
        return jobs
    writes = (access.relation for _, access in on_disk if access.mode == "write")
    # A temporary file whose name only a run knows is handed to nobody.
    written = RelationIndex((file for file in writes if not re.match(r"/tmp/.*\*", file.name)), {})
    behind = [*(r for view in views.values() for r in view.reads), *(r for t in tables.values() for r in t.locations)]
    shared = {file for relation in behind if relation.database == DISK for file in written.sharing_rows(relation)}
    wanted: set[tuple[JobId, Relation]] = set()
    for key, access in on_disk:
        files = written.sharing_rows(access.relation)
        if access.mode == "guard" or (access.mode != "write" and files and jobs[key].writes.isdisjoint(files)):
            shared.update(files)
            wanted.add((key, access.relation))

    def is_kept(key: JobId, access: Access) -> bool:
        is_shared = access.relation in shared if access.mode == "write" else (key, access.relation) in wanted
        return access.relation.database != DISK or is_shared

    return {key: replace(job, accesses=tuple(a for a in job.accesses if is_kept(key, a))) for key, job in jobs.items()}
