"""Each job's needs, and whether they are met."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from dbt_lineage_guard.graphs.data import DataGraph, RelationIndex, StoredRead
from dbt_lineage_guard.model.findings import Timing
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.timing import timing_of

if TYPE_CHECKING:
    from dbt_lineage_guard.graphs.schedule import Schedule
    from dbt_lineage_guard.graphs.verdicts import Verdict

_NOTHING_ON_RECORD = Table()


class Need(NamedTuple):
    job: Job
    relation: Relation
    table: Table
    # Each way in which the job comes to read the table, shortest first.
    reads: tuple[StoredRead, ...]
    # The jobs that fill the rows that it reads, and those of them that are surely over when it starts.
    writers: tuple[JobId, ...]
    awaited: tuple[JobId, ...] = ()
    # A check that can stop the reader has surely passed. If one has passed that cannot, why it cannot.
    is_guarded: bool = False
    guard_fault: str | None = None
    # For an unmet need, the sensor whose repair would meet it.
    broken_sensor: JobId | None = None

    @property
    def is_met(self) -> bool:
        return bool(self.awaited) or self.is_guarded

    @property
    def is_of_a_test(self) -> bool:
        return self.reads[0].read.mode == "inspect"


class Graphs(Struct, frozen=True, dict=True):
    """What the rules judge."""

    pipeline: Pipeline
    data: DataGraph
    schedule: "Schedule"
    # Relation -> the jobs that guard it.
    guards: dict[Relation, list[JobId]]

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return tuple(need for job in self.pipeline.jobs.values() for need in _needs(job, self))

    @cached_property
    def needs_by_name(self) -> dict[tuple[str | None, str | None], Need]:
        """By job and relation, as a finding names them."""
        return {(need.job.id, str(need.relation)): need for need in self.needs}

    @cached_property
    def missing_waits(self) -> dict[str, dict[str, set[JobId]]]:
        """A reading DAG -> each DAG that runs as often and that it does not wait for -> the writers there."""
        missing: dict[str, dict[str, set[JobId]]] = {}
        for need in self.needs:
            if need.writers and not (need.is_met or need.broken_sensor or need.is_of_a_test):
                timing, writers = unawaited_writers(need, self)
                if timing in ("same-tick", "clock-only"):
                    missing.setdefault(need.job.dag, {}).setdefault(writers[0].dag, set()).add(writers[0].id)
        return missing

    @cached_property
    def settled_by(self) -> Callable[[str], dict[str, str]]:
        """A reading DAG -> each missing DAG that needs no wait of its own -> the one whose writers come after it."""
        return cache(lambda reader: _settled_by(self.missing_waits.get(reader, {}), self.schedule))

    @cached_property
    def verdicts_by_sensor(self) -> dict[JobId, list["Verdict"]]:
        verdicts: dict[JobId, list[Verdict]] = {}
        for verdict in self.schedule.verdicts:
            verdicts.setdefault(verdict.sensor, []).append(verdict)
        return verdicts

    @cached_property
    def has_unknown_selection(self) -> bool:
        """True if a scheduled job may build dbt nodes that it is not known to."""
        cadence = self.schedule.starts.cadence
        return any(job.has_unknown_selection and cadence[job.dag] for job in self.pipeline.jobs.values())

    @cached_property
    def dbt_schemas(self) -> frozenset[tuple[str, str]]:
        """The databases and schemas in which dbt builds something."""
        return frozenset((name.database, name.schema) for name, table in self.pipeline.tables.items() if table.node)

    @cached_property
    def jobs_by_unknown_word(self) -> dict[str, list[JobId]]:
        """The jobs that were not understood, by each word in their code that may be a table's name."""
        naming: dict[str, list[JobId]] = {}
        for key, job in self.pipeline.jobs.items():
            for word in {word for unknown in job.unknowns for word in unknown.words}:
                naming.setdefault(word, []).append(key)
        return naming

    @cached_property
    def _undated_sensors(self) -> list[Job]:
        return [job for job in self.pipeline.jobs.values() if job.role == "sensor" and job.inspects]

    def undated_sensor_before(self, reader: JobId, relation: Relation) -> JobId | None:
        """A sensor on the relation's files that guards nothing, since an earlier run's file lets it pass."""
        for sensor in self._undated_sensors:
            is_on_it = self.data.index_of(sensor.inspects).sharing_rows(relation)
            if is_on_it and self.schedule.paths.leads(sensor.id, reader):
                return sensor.id
        return None

    def relation_named(self, name: str | None) -> Relation:
        """The table that a finding about a need names."""
        return self._relations[name]

    @cached_property
    def _relations(self) -> dict[str | None, Relation]:
        behind_views = (read for view in self.pipeline.views.values() for read in view.reads)
        needed = (need.relation for need in self.needs)
        return {str(relation): relation for relation in (*self.pipeline.tables, *behind_views, *needed)}

    def guards_of(self, relation: Relation) -> list[JobId]:
        return [guard for guarded in self._guarded.sharing_rows(relation) for guard in self.guards[guarded]]

    @cached_property
    def _guarded(self) -> RelationIndex:
        return self.data.index_of(self.guards)


def graphs_of(pipeline: Pipeline) -> Graphs:
    # It brings in networkx, which a check that is answered from the cache does without.
    from dbt_lineage_guard.graphs.schedule import schedule_of

    data = DataGraph(pipeline)
    guards: dict[Relation, list[JobId]] = {}
    for key, job in pipeline.jobs.items():
        for relation in data.with_all_behind(job.guards):
            guards.setdefault(relation, []).append(key)
    return Graphs(pipeline, data, schedule_of(pipeline), guards)


def _needs(job: Job, graphs: Graphs) -> Iterator[Need]:
    reads = _by_relation(graphs.data.stored_reads(job))
    yield from filter(None, (need_of(job, ways, graphs) for ways in reads.values()))
    if job.inspects and job.role != "sensor":
        tested = _by_relation(_tested_tables(job, graphs))
        needs = (need_of(job, ways, graphs) for relation, ways in tested.items() if relation not in reads)
        yield from _test_needs(job, list(filter(None, needs)), graphs)


def _by_relation(ways: Iterable[StoredRead]) -> dict[Relation, list[StoredRead]]:
    grouped: dict[Relation, list[StoredRead]] = {}
    for way in ways:
        grouped.setdefault(way.relation, []).append(way)
    return dict(sorted(grouped.items()))


def _tested_tables(job: Job, graphs: Graphs) -> Iterator[StoredRead]:
    for access in job.accesses:
        if access.mode == "inspect":
            behind = graphs.data.reached(access.relation).items()
            yield from (StoredRead(table, via, access) for table, via in behind if table not in graphs.pipeline.views)


def _test_needs(job: Job, needs: Sequence[Need], graphs: Graphs) -> Iterator[Need]:
    """Keeps the needs of a test that runs with its writer. One that runs at another time only watches the table."""
    schedule = graphs.schedule
    # Such a dbt test compares a table of this run with one of the last.
    tests_new_rows = bool(job.dbt_tests) and any(need.awaited for need in needs)
    for need in needs:
        is_beside = any(schedule.may_overlap(job.id, writer) for writer in need.writers)
        is_too_early = tests_new_rows and bool(need.writers) and not awaitable_writers(need, graphs)
        if need.awaited or is_beside or is_too_early:
            yield need


def need_of(job: Job, reads: Sequence[StoredRead], graphs: Graphs) -> Need | None:
    """The job's need of the one table that `reads` lead to, or None if it needs no wait for it."""
    relation, schedule, reader = reads[0].relation, graphs.schedule, job.id
    table = graphs.pipeline.tables.get(relation, _NOTHING_ON_RECORD)
    slices = {way.read.slice for way in reads}
    writers = tuple(sorted({writer for rows in slices for writer in graphs.data.fillers(relation, rows)}))
    if table.kind == "seed" or reader in writers:
        return None
    ways = tuple(sorted(reads, key=lambda way: (len(way.via), way.via, way.read.node or "")))
    awaited = tuple(writer for writer in writers if schedule.precedence.is_over_before(writer, reader))
    faults = [schedule.why_guard_fails(guard, relation, writers) for guard in _passed_guards(job, relation, graphs)]
    need = Need(job, relation, table, ways, writers, awaited, None in faults, next(filter(None, faults), None))
    if need.is_met:
        return need
    if undated := graphs.undated_sensor_before(reader, relation):
        need = need._replace(
            guard_fault=f"{undated} passes on yesterday's file, since its key holds no date of the run"
        )
    sensors = (schedule.broken_sensor_for(writer, reader) for writer in writers)
    return need._replace(broken_sensor=next(filter(None, sensors), None))


def _passed_guards(job: Job, relation: Relation, graphs: Graphs) -> Iterator[JobId]:
    precedence = graphs.schedule.precedence
    yield from (guard for guard in graphs.guards_of(relation) if precedence.succeeded_before(guard, job.id))
    if job.checks_first and relation in graphs.data.with_all_behind(job.checks_first):
        yield job.id


def is_taken_on_trust(need: Need, graphs: Graphs) -> bool:
    """True if it is met only through sensors whose dates could not be computed."""
    if need.is_guarded or not need.awaited:
        return False
    return all(graphs.schedule.trusted_sensor_for(writer, need.job.id) for writer in need.awaited)


def awaitable_writers(need: Need, graphs: Graphs) -> list[Job]:
    """The writers that do not come after the reader, so that a wait for them would close no cycle."""
    return [graphs.pipeline.jobs[key] for key in need.writers if not graphs.schedule.paths.leads(need.job.id, key)]


def unawaited_writers(need: Need, graphs: Graphs) -> tuple[Timing, list[Job]]:
    """For an unmet need: how the reader's runs lie against the writers', and those that it should wait for.

    One that runs far less often than the reader, such as a weekly full refresh, comes last.
    """
    writers = awaitable_writers(need, graphs)
    timing = timing_of(need.job, writers, graphs.schedule.starts)
    scheduled = scheduled_if_any(writers, graphs)
    scheduled.sort(key=lambda writer: graphs.schedule.runs_much_less_often(writer.dag, need.job.dag))
    return timing, [writer for writer in scheduled if timing != "same-dag" or writer.dag == need.job.dag]


def scheduled_if_any(jobs: list[Job], graphs: Graphs) -> list[Job]:
    """Leaves out the jobs that start only on demand, unless all of them do."""
    return [job for job in jobs if graphs.schedule.starts.cadence[job.dag]] or jobs


def _settled_by(missing: Mapping[str, set[JobId]], schedule: "Schedule") -> dict[str, str]:
    is_before = schedule.precedence.is_over_before

    def comes_before(dag: str, other: str) -> bool:
        return dag != other and all(any(is_before(own, later) for later in missing[other]) for own in missing[dag])

    later = {dag: [other for other in sorted(missing) if comes_before(dag, other)] for dag in missing}
    last = {dag: [other for other in others if not later[other]] for dag, others in later.items()}
    return {dag: others[0] for dag, others in last.items() if others}
