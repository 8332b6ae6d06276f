"""The data graph: who writes each table, and which stored tables are behind each view."""

import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.graphs.time_travel import starts_after
from dbt_lineage_guard.model.access import Access, Days, Slice, fills, slices_may_overlap
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import DATE, Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.storage import fixed_start, paths_overlap
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import Unknown

Via = tuple[Relation, ...]

_LAST_CHARACTER = chr(sys.maxunicode)


class StoredRead(NamedTuple):
    relation: Relation
    # The views on the way, nearest the reader first.
    via: Via
    # With the slice and the days that still hold behind those views.
    read: Access


class JobWrite(NamedTuple):
    job: JobId
    access: Access


class RelationIndex:
    """Finds, among some relations, those that share rows with a given one."""

    def __init__(self, relations: Iterable[Relation], locations: Mapping[Relation, tuple[Relation, ...]]) -> None:
        """`locations` says where the files of external tables are."""
        self._locations, self._relations = locations, dict.fromkeys(relations)
        self._patterns = [relation for relation in self._relations if relation.is_pattern and not relation.is_location]
        # Each location, and the relation that it is or holds.
        self._stored = [(location, holder) for holder in self._relations for location in self._locations_of(holder)]
        self._by_start: dict[str, list[int]] = {}
        for position, (location, _) in enumerate(self._stored):
            self._by_start.setdefault(_start_of(location), []).append(position)
        self._starts = sorted(self._by_start)
        self._found: dict[Relation, list[Relation]] = {}

    def sharing_rows(self, relation: Relation) -> list[Relation]:
        if relation not in self._found:
            found = [relation] if relation in self._relations else []
            if not relation.is_location:
                candidates = self._relations if relation.is_pattern else self._patterns
                found += [other for other in candidates if overlaps(other, relation)]
            for location in self._locations_of(relation):
                found += [holder for other, holder in self._near(location) if overlaps(other, location)]
            self._found[relation] = list(dict.fromkeys(found))
        return self._found[relation]

    def _near(self, location: Relation) -> list[tuple[Relation, Relation]]:
        """Those whose paths start alike, so that thousands of locations are not each compared with all others."""
        start = _start_of(location)
        shorter = [start[:length] for length in range(len(start))]
        longer = self._starts[bisect_left(self._starts, start) : bisect_left(self._starts, start + _LAST_CHARACTER)]
        positions = (position for other in (*shorter, *longer) for position in self._by_start.get(other, ()))
        return [self._stored[position] for position in sorted(positions)]

    def _locations_of(self, relation: Relation) -> tuple[Relation, ...]:
        return (relation,) if relation.is_location else self._locations.get(relation, ())


class DataGraph:
    def __init__(self, pipeline: Pipeline) -> None:
        self._views, self._pipeline = pipeline.views, pipeline
        self._writes: dict[Relation, list[JobWrite]] = {}
        for key, job in pipeline.jobs.items():
            for access in job.accesses:
                if access.mode == "write":
                    self._writes.setdefault(access.relation, []).append(JobWrite(key, access))
        self._locations = {relation: table.locations for relation, table in pipeline.tables.items() if table.locations}
        self._written = RelationIndex(self._writes, self._locations)
        self._reached: dict[Relation, dict[Relation, Via]] = {}
        self.view_cycles = _cycles_among(self._views)
        self._in_a_cycle = {view for cycle in self.view_cycles for view in cycle}

    def writes(self, relation: Relation) -> list[JobWrite]:
        """Every write to its rows: under its own name, through a pattern, or to the files that hold them."""
        return [write for written in self._written.sharing_rows(relation) for write in self._writes[written]]

    def writers(self, relation: Relation) -> tuple[JobId, ...]:
        """The jobs that change it in any way."""
        return _jobs(self.writes(relation))

    def filling_writes(self, relation: Relation, rows: Slice = ()) -> list[JobWrite]:
        """The writes that can meet a need for those rows."""
        writes = self.writes(relation)
        filling = [write for write in writes if fills(write.access)]
        filling = filling or [write for write in writes if write.access.kind == "amend"]
        # The rows come from somewhere, so if no slice fits, the slices tell nothing.
        return [write for write in filling if slices_may_overlap(write.access.slice, rows)] or filling

    def fillers(self, relation: Relation, rows: Slice = ()) -> tuple[JobId, ...]:
        return _jobs(self.filling_writes(relation, rows))

    def index_of(self, relations: Iterable[Relation]) -> RelationIndex:
        """For finding which of them, such as the guarded ones, share rows with a relation."""
        return RelationIndex(relations, self._locations)

    def reached(self, relation: Relation) -> dict[Relation, Via]:
        """The relation and everything behind it, views too, each by its shortest way."""
        if relation not in self._reached:
            ways: dict[Relation, Via] = {relation: ()}
            queue = [relation]
            for current in queue:
                behind = self._views[current].reads if current in self._views else ()
                for read in (read for read in behind if read not in ways):
                    ways[read] = (*ways[current], current)
                    queue.append(read)
            self._reached[relation] = ways
        return self._reached[relation]

    def with_all_behind(self, relations: Iterable[Relation]) -> set[Relation]:
        return {behind for relation in relations for behind in self.reached(relation)}

    def stored_reads(self, job: Job) -> Iterator[StoredRead]:
        """Its reads of stored tables, without those of the past, which no run that is due can change."""
        for read in job.reads:
            for relation, via in self.reached(read.relation).items():
                if relation not in self._views and not self._is_of_the_past(job, relation, read):
                    yield StoredRead(relation, via, self._behind(read, via))

    def _behind(self, read: Access, via: Via) -> Access:
        """A view that computes may use other rows than those that are asked of it, and earlier days."""
        if not via:
            return read
        views = [self._views[name] for name in via]
        if all(view.is_plain for view in views):
            held = dict(pair for part in (*(view.slice for view in views), read.slice) for pair in part)
            return replace(read, slice=tuple(sorted(held.items()))) if held else read
        return replace(read, slice=(), days=read.days and Days(None, read.days.last))

    def _is_of_the_past(self, job: Job, relation: Relation, read: Access) -> bool:
        if read.as_of:
            dags, jobs = self._pipeline.dags, self._pipeline.jobs
            clocks = {dags[jobs[writer].dag].clock for writer in self.writers(relation)} or {None}
            return all(starts_after(read.as_of, dags[job.dag].clock, clock) for clock in clocks)
        if DATE not in relation.name or not read.days or read.days.last is None or read.days.last >= 0:
            return False
        # An earlier day's shard, unless that is the one that a run writes.
        written = (write.access.days for write in self.writes(relation))
        return not any(days and days.first is not None and days.first <= read.days.last for days in written)

    def doubts(self, job: Job) -> Iterator[Unknown]:
        """Why the views that a job reads may have more behind them."""
        for name in sorted(self.with_all_behind(read.relation for read in job.reads) & self._views.keys()):
            view = self._views[name]
            where = f"the view {name}" + (f" ({view.location.path})" if view.location else "")
            yield from (unknown.within(where) for unknown in view.unknown)
            if name in self._in_a_cycle:
                yield Unknown("not-followed", f"{where} is part of a cycle of views")


def _cycles_among(views: Mapping[Relation, View]) -> list[list[Relation]]:
    import networkx as nx  # It is slow to import, and a cached check needs only this module's types.

    graph: nx.DiGraph[Relation] = nx.DiGraph()
    graph.add_edges_from((name, read) for name, view in views.items() for read in view.reads if read in views)
    parts = (sorted(part) for part in nx.strongly_connected_components(graph))
    return sorted(part for part in parts if len(part) > 1 or graph.has_edge(part[0], part[0]))


def _jobs(writes: Iterable[JobWrite]) -> tuple[JobId, ...]:
    return tuple(sorted({write.job for write in writes}))


def overlaps(first: Relation, second: Relation) -> bool:
    """True if the names can mean the same table, or the same file."""
    if first.is_location != second.is_location:
        return False
    if first.is_location:
        return _may_be_one(first.database, second.database) and paths_overlap(first.name, second.name)
    parts = ((first.name, second.name), (first.schema, second.schema), (first.database, second.database))
    return all(_may_be_one(ours, theirs) for ours, theirs in parts)


def _may_be_one(first: str, second: str) -> bool:
    return (
        first == second
        or ("*" in first and fnmatchcase(second, first))
        or ("*" in second and fnmatchcase(first, second))
    )


def _start_of(location: Relation) -> str:
    """Its store and the fixed start of its path. The bucket is left out, since it may be a pattern."""
    return f"{location.database.partition('://')[0]}:{fixed_start(location.name)}"
