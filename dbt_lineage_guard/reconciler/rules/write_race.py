"""Two jobs can write the same rows at the same time."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.graphs.data import JobWrite
from dbt_lineage_guard.model.access import Access, Slice, slices_may_overlap
from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.head_starts import head_start
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule

_BRINGS_ROWS = ("replace", "merge", "append")
_VERBS = {"replace": "replaces", "empty": "empties", "amend": "changes"}


def check(graphs: Graphs) -> Iterator[Finding]:
    writes: dict[Relation, list[JobWrite]] = {}
    for key, job in graphs.pipeline.jobs.items():
        if graphs.schedule.is_scheduled(key):
            for access in filter(_is_definite, job.accesses):
                if not _is_a_copy_of_a_model(job, access, graphs):
                    writes.setdefault(access.relation, []).append(JobWrite(key, access))
    for relation, of_one_table in writes.items():
        for group in _by_slice(of_one_table):
            yield from _races(relation, group, graphs)
        yield from _races_of_instances(relation, of_one_table, graphs)


def _is_definite(access: Access) -> bool:
    """True for a write of a known kind to a known table. Two writes through one pattern may be to different ones."""
    return access.mode == "write" and access.kind != "unknown" and not access.relation.is_pattern


def _is_a_copy_of_a_model(job: Job, write: Access, graphs: Graphs) -> bool:
    """True if the job loads a dbt model's table from that same table.

    That is a copy to another database, on a connection that was taken for dbt's because it is not configured.
    """
    table = graphs.pipeline.tables.get(write.relation)
    if not (table and table.node) or table.node in job.dbt_nodes or write.kind not in _BRINGS_ROWS:
        return False
    return any(read.relation == write.relation for read in job.reads)


def _by_slice(writes: list[JobWrite]) -> list[list[JobWrite]]:
    """Groups the writes that may share rows, so that a thousand loaders of a slice each are not compared in pairs."""
    groups: dict[Slice, list[JobWrite]] = {}
    for write in writes:
        groups.setdefault(write.access.slice, []).append(write)
    if len(groups) == 1:
        return [writes] if len(writes) > 1 else []
    whole = groups.pop((), [])
    columns = set.intersection(*({column for column, _ in rows} for rows in groups))
    if not columns:
        return [writes]
    options = [_by_value(column, groups) for column in sorted(columns)]
    return [[*whole, *group] for group in max(options, key=len)]


def _by_value(column: str, groups: dict[Slice, list[JobWrite]]) -> list[list[JobWrite]]:
    by_value: dict[str, list[JobWrite]] = {}
    for rows, writes in groups.items():
        for value in dict(rows)[column]:
            # Spellings that an engine may take for one value share a group.
            by_value.setdefault(value.strip().casefold().strip("0."), []).extend(writes)
    return list(by_value.values())


def _races(relation: Relation, writes: list[JobWrite], graphs: Graphs) -> Iterator[Finding]:
    table = graphs.pipeline.tables.get(relation)
    builders = {write.job for write in writes if table and table.node in graphs.pipeline.jobs[write.job].dbt_nodes}
    loads = [write for write in writes if write.access.kind in _BRINGS_ROWS]
    for write in writes:
        if write.access.kind not in _VERBS and write.job not in builders:
            continue
        rival = _worst_rival(write, (load for load in loads if _is_race(write, load, builders, graphs)), graphs)
        if rival is None:
            continue
        severity: Severity = "warning"
        if {write.job, rival.job} <= builders:
            message = f"{write.job} and {rival.job} can build {relation} at the same time"
        elif write.access.kind == "amend":
            message = f"{write.job} changes rows of {relation} while {rival.job} may still be loading them"
        else:
            severity = "error"
            message = f"{write.job} {_VERBS[write.access.kind]} {relation} while {rival.job} may be writing it"
            message += ", so rows can be lost"
        if _may_take_turns(write.job, rival.job, graphs):
            severity, message = "info", f"{message}, unless a short circuit skips one on the other's days"
        yield finding(RULE, severity, graphs.pipeline.jobs[write.job], relation, message, writers=(rival.job,))


def _worst_rival(write: JobWrite, rivals: Iterable[JobWrite], graphs: Graphs) -> JobWrite | None:
    """The first that cannot take turns with it, or else any."""
    harmless = None
    for rival in rivals:
        if not _may_take_turns(write.job, rival.job, graphs):
            return rival
        harmless = rival
    return harmless


def _is_race(write: JobWrite, load: JobWrite, builders: set[JobId], graphs: Graphs) -> bool:
    is_one_node = write.job in builders and load.job in builders
    if write.job == load.job or not (is_one_node or write.access.kind in _VERBS):
        return False
    # Where each endangers the other in the same way, the one with the lesser id has the finding.
    if (is_one_node or write.access.kind == load.access.kind) and load.job < write.job:
        return False
    shares_rows = slices_may_overlap(write.access.slice, load.access.slice)
    if not (shares_rows and graphs.schedule.may_overlap(write.job, load.job)):
        return False
    return not _are_alternatives(write.job, load.job, graphs)


def _may_take_turns(first: JobId, second: JobId, graphs: Graphs) -> bool:
    """True if a short circuit can skip the one that runs far more often: a daily build on the day of a full refresh."""
    schedule = graphs.schedule
    for often, rarely in ((first, second), (second, first)):
        if schedule.runs_much_less_often(dag_of(rarely), dag_of(often)):
            gates = (task for task in schedule.tasks[dag_of(often)] if task.traits.short_circuits)
            return any(schedule.paths.leads(gate.id, often) for gate in gates)
    return False


def _are_alternatives(first: JobId, second: JobId, graphs: Graphs) -> bool:
    """True if they follow different children of a branch whose choices are unknown. Such a branch rarely takes both."""
    paths = graphs.schedule.paths
    tasks = graphs.schedule.tasks[dag_of(first)] if dag_of(first) == dag_of(second) else []
    for branch in tasks:
        if branch.skips_children and branch.traits.choices is None and not branch.traits.short_circuits:
            children = [task.id for task in tasks if branch.task in task.parents]
            one, other = (
                {child for child in children if child == job or paths.leads(child, job)} for job in (first, second)
            )
            if one and other and one.isdisjoint(other):
                return True
    return False


def _races_of_instances(relation: Relation, writes: list[JobWrite], graphs: Graphs) -> Iterator[Finding]:
    table = graphs.pipeline.tables.get(relation)
    for job in (graphs.pipeline.jobs[write.job] for write in writes):
        if table is None or job.instance_count == 1:
            continue
        # Instances with the same command leave one entry between them.
        builds = sum(table.node in nodes for nodes in job.dbt_builds)
        is_repeated = builds > 1 or (builds == len(job.dbt_builds) == 1 and not job.has_unknown_selection)
        if is_repeated and graphs.schedule.may_overlap(job.id, job.id):
            message = f"{job.id} is mapped, and its instances can build {relation} at the same time"
            yield finding(RULE, "warning", job, relation, message, writers=(job.id,))


def blame(found: Finding, graphs: Graphs) -> Blame:
    """One cause for each pair of DAGs, or for each pair of tasks in one."""
    job, rival = job_of(found, graphs), graphs.pipeline.jobs[found.writers[0]]
    if job is rival:
        summary = f"the instances of {job.id} build the same models at once"
        return Blame((RULE.name, job.id), summary, "Set max_active_tis_per_dag=1.", head_start_seconds=0)
    if job.dag == rival.dag:
        key = (found.relation or "",) if not job.dbt_nodes else tuple(sorted((job.id, rival.id)))
        summary = f"nothing orders the tasks of {job.dag} that write {found.relation}"
        return Blame((RULE.name, job.dag, *key), summary, "Put the writers one after the other.", head_start_seconds=0)
    first, second = sorted((job.dag, rival.dag))
    return Blame(
        (RULE.name, first, second),
        f"{first} and {second} write the same tables at the same time",
        "Leave those tables to one DAG, or make one wait for the other.",
        effect=head_start(job, rival, graphs).sentence,
        head_start_seconds=0,
    )


RULE = Rule(
    name="write-race",
    severity=(
        "error if rows can be lost; warning for an amendment, or one dbt node built twice at once; "
        "info if a short circuit can skip the job that runs far more often"
    ),
    meaning=(
        "Two jobs can run at the same time, and one replaces, empties or amends rows that the other writes. "
        "What the table holds afterwards depends on which is faster."
    ),
    fix=(
        "Put one after the other, or hold each to its own rows with a condition. Leave a dbt model to one "
        "selection, for instance with --exclude. For a mapped task, set max_active_tis_per_dag=1."
    ),
    check=check,
    blame=blame,
)
