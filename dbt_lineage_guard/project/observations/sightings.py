"""The latest sight of each thing that run records show, which is all that is kept of their tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.observations import Direction, Observations, SeenEdge, SeenJob, SeenLoad, SeenView, Source
from dbt_lineage_guard.model.runs import DAY, DAYS_KEPT, day_of, start_of

Key = TypeVar("Key")


class Use(NamedTuple):
    """What one run or statement did."""

    reads: frozenset[Relation] = frozenset()
    writes: frozenset[Relation] = frozenset()
    views: tuple[tuple[Relation, tuple[Relation, ...]], ...] = ()
    temporary: tuple[str, ...] = ()
    doubt: str | None = None


@dataclass
class Sightings:
    newest: float = 0
    _edges: dict[tuple[JobId, Direction, Relation, Source], float] = field(default_factory=dict)
    _loads: dict[tuple[Relation, str], float] = field(default_factory=dict)
    _views: dict[Relation, tuple[float, tuple[Relation, ...], bool]] = field(default_factory=dict)
    _written: dict[Relation, float] = field(default_factory=dict)
    # By job, and whether only its hooks were seen.
    _complete: dict[tuple[JobId, bool], float] = field(default_factory=dict)
    _doubted: dict[JobId, float] = field(default_factory=dict)
    _temporary: set[tuple[str, str]] = field(default_factory=set)

    def saw_time(self, time: float | None) -> None:
        self.newest = max(self.newest, time or 0)

    def saw_day(self, day: str | None) -> None:
        self.saw_time(start_of(day) if day else None)

    def saw_job(self, job: JobId, use: Use, source: Source, time: float, *, succeeded: bool) -> None:
        self._temporary.update((job, name) for name in use.temporary)
        # A table that it would have written is not one that it needs.
        for relation in use.reads if succeeded else use.reads - use.writes:
            _keep_latest(self._edges, (job, "read", relation, source), time)
        if succeeded:
            self._saw_changes(use, time)
            for relation in use.writes:
                _keep_latest(self._edges, (job, "write", relation, source), time)
            if use.doubt:
                _keep_latest(self._doubted, job, time)

    def saw_all_of(self, job: JobId, time: float, *, only_hooks: bool) -> None:
        _keep_latest(self._complete, (job, only_hooks), time)

    def saw_outsider(self, name: str, use: Use, time: float) -> None:
        self._saw_changes(use, time)
        for relation in use.writes:
            _keep_latest(self._loads, (relation, name), time)

    def _saw_changes(self, use: Use, time: float) -> None:
        for relation in use.writes:
            _keep_latest(self._written, relation, time)
        for relation, reads in use.views:
            self._views[relation] = max(self._views.get(relation, (0, (), True)), (time, reads, not use.doubt))

    @property
    def earliest(self) -> float:
        """The start of the oldest day that still counts."""
        return (self.newest // DAY - DAYS_KEPT) * DAY

    def observations(self) -> Observations:
        return Observations(
            newest=day_of(self.newest) if self.newest else None,
            edges=tuple(
                SeenEdge(job, access, relation, source, last_seen=day_of(time))
                for (job, access, relation, source), time in self._edges.items()
                if (job, relation.name.lower()) not in self._temporary
            ),
            jobs=tuple(self._complete_jobs()),
            views=tuple(
                SeenView(relation, reads, is_complete, last_seen=day_of(time))
                for relation, (time, reads, is_complete) in self._views.items()
                # Otherwise a table has taken the view's place.
                if time >= self._written.get(relation, 0)
            ),
            loads=tuple(SeenLoad(relation, by, last_seen=day_of(time)) for (relation, by), time in self._loads.items()),
        )

    def _complete_jobs(self) -> Iterator[SeenJob]:
        for (job, only_hooks), time in self._complete.items():
            is_outdone = only_hooks and self._complete.get((job, False), 0) >= self.earliest
            if self._doubted.get(job, 0) < self.earliest and not is_outdone:
                yield SeenJob(job, only_hooks, last_seen=day_of(time))


def _keep_latest(times: dict[Key, float], key: Key, time: float) -> None:
    if time > times.get(key, 0):
        times[key] = time
