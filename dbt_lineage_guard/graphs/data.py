"""The data graph: who writes each table, and which stored tables are behind each view."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.unknowns import Unknown

Via = tuple[Relation, ...]


class StoredRead(NamedTuple):
    relation: Relation
    # The views on the way, nearest the reader first.
    via: Via
    read: Access


class DataGraph:
    def __init__(self, pipeline: Pipeline) -> None:
        self._views = pipeline.views
        self._writers: dict[Relation, list[JobId]] = {}
        for key, job in pipeline.jobs.items():
            for relation in job.writes:
                self._writers.setdefault(relation, []).append(key)
        self._wildcard_writes = [relation for relation in self._writers if "*" in relation.name]
        self._reached: dict[Relation, dict[Relation, Via]] = {}
        graph: nx.DiGraph[Relation] = nx.DiGraph()
        graph.add_edges_from(
            (name, read) for name, view in self._views.items() for read in view.reads if read in self._views
        )
        parts = (sorted(part) for part in nx.strongly_connected_components(graph))
        self.view_cycles = sorted(part for part in parts if len(part) > 1 or graph.has_edge(part[0], part[0]))
        self._in_a_cycle = {view for cycle in self.view_cycles for view in cycle}

    def writers(self, relation: Relation) -> tuple[JobId, ...]:
        """A wildcard such as `events_*` is written by the writers of all its shards."""
        candidates = self._writers if "*" in relation.name else [relation, *self._wildcard_writes]
        written = (candidate for candidate in candidates if overlaps(candidate, relation))
        return tuple(sorted({job for written_relation in written for job in self._writers.get(written_relation, ())}))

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
        for read in job.reads:
            for relation, via in self.reached(read.relation).items():
                if relation not in self._views:
                    yield StoredRead(relation, via, read)

    def doubts(self, job: Job) -> Iterator[Unknown]:
        """Why the views that a job reads may have more behind them."""
        for name in sorted(self.with_all_behind(read.relation for read in job.reads) & self._views.keys()):
            view = self._views[name]
            where = f"the view {name}" + (f" ({view.location.path})" if view.location else "")
            yield from (unknown.within(where) for unknown in view.unknown)
            if name in self._in_a_cycle:
                yield Unknown("not-followed", f"{where} is part of a cycle of views")


def overlaps(first: Relation, second: Relation) -> bool:
    if (first.database, first.schema) != (second.database, second.schema):
        return False
    pairs = ((first.name, second.name), (second.name, first.name))
    return first.name == second.name or any("*" in pattern and fnmatchcase(name, pattern) for name, pattern in pairs)
