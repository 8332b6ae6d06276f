"""report.json: everything that the page shows. Jobs and relations are full names.

`page/masking.py` copies these fields one by one, so a new one reaches a limited user only once it is listed there.
A field with a default may be absent from a stored report.
"""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.features.fixes.results import Kind, Price
from dbt_lineage_guard.features.impact.plan.results import PlanGraph, PlannedNode
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Loader, Record, Role
from dbt_lineage_guard.model.findings import Coverage, Severity, Timing
from dbt_lineage_guard.model.pipeline import Lineage

State = Literal["open", "baselined", "rejected"]
EdgeKind = Literal["edge", "sensor", "broken-sensor", "trigger", "completion", "asset"]


class Rule(Struct, frozen=True):
    severity: str
    meaning: str
    fix: str


class ShownFinding(Struct, frozen=True, kw_only=True):
    id: str
    rule: str
    severity: Severity
    state: State
    job: str | None
    relation: str | None
    via: tuple[str, ...]
    writers: tuple[str, ...]
    unawaited: tuple[str, ...]
    timing: Timing | None
    message: str
    location: Location
    chain: tuple[str, ...]
    team: str | None
    relation_team: str | None
    record: Record | None
    loaded_by: tuple[Loader, ...]
    # The id of its fix, and why it was rejected.
    fix: str | None
    reason: str | None
    read_location: Location | None = None
    includes: tuple[str, ...] = ()


class ShownCause(Struct, frozen=True, kw_only=True):
    """A `Cause` of findings that are all in one state. Causes in different states may share an id."""

    id: str
    summary: str
    findings: tuple[str, ...]
    effect: str | None
    edit: str
    location: Location
    team: str | None
    downstream_tables: int
    exposures: tuple[str, ...]


class ShownFix(Struct, frozen=True):
    id: str
    kind: Kind
    upstream: str | None
    downstream: str | None
    summary: str
    code: str | None
    price: Price | None
    cautions: tuple[str, ...]
    conflicts: tuple[str, ...]
    requires: tuple[str, ...]
    accepted: bool


class ShownDag(Struct, frozen=True):
    id: str
    # Its timetable, and the other ways in which it starts.
    clock: str | None
    started_by: tuple[Literal["asset", "trigger"], ...]
    paused: bool
    location: Location
    # When its own clock starts it in one sample week, in seconds since 1970.
    starts: tuple[int, ...] = ()


class ShownJob(Struct, frozen=True):
    id: str
    dag: str
    operator: str
    role: Role
    team: str | None
    location: Location
    lineage: Lineage
    unknown: tuple[str, ...]
    # As it names them, so `reads` may be views. `checks` are what it guards or tests.
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    defines: tuple[str, ...]
    checks: tuple[str, ...]
    # The DAGs that it waits for or triggers, loaded or not.
    names_dags: tuple[str, ...]
    seconds: float | None
    # A position in `Report.delays`, if it writes anything.
    delay: int | None = None


class ShownEdge(Struct, frozen=True):
    before: str
    after: str
    kind: EdgeKind


class ShownTable(Struct, frozen=True):
    name: str
    # table, view, ephemeral, seed, snapshot or files.
    kind: str
    team: str | None
    # The name of its dbt node, and of its dbt source.
    model: str | None
    source: str | None
    location: Location | None
    # The shards of a wildcard such as `events_*`, or the wildcards that cover a shard.
    same_as: tuple[str, ...]
    # A position in `Report.delays`.
    delay: int | None = None


class ShownFlow(Struct, frozen=True):
    """A step of the data graph: a dbt node, a view, or a job's work outside dbt."""

    id: str
    kind: Literal["node", "job", "view"]
    reads: tuple[str, ...]
    # The relation of a node or a view comes first.
    writes: tuple[str, ...]
    jobs: tuple[str, ...]
    stores: bool
    is_partial: bool
    # For a dbt node: the positions in `Report.flows` of the nodes that dbt builds before it.
    refs: tuple[int, ...] = ()


class ShownDelay(Struct, frozen=True):
    """What the scheduler does when a table or a job is late. The numbers are positions in `Report.jobs`.

    Of the other jobs only those that read data are listed. One that is in neither list runs as usual.
    """

    late: tuple[int, ...]
    held: tuple[int, ...]
    # These fail or are skipped, as behind a check of freshness.
    stopped: tuple[int, ...]


class ShownExposure(Struct, frozen=True):
    name: str
    owner: str | None
    reads: tuple[str, ...]


class ShownRead(Struct, frozen=True):
    """A job's need of a table that other jobs write."""

    job: str
    relation: str
    # Those that it waits for if it is declared, and otherwise those that it should.
    writers: tuple[str, ...]
    declared: bool
    team: str | None
    relation_team: str | None


class ShownPlan(Struct, frozen=True):
    """Of all jobs, of dbt's graph, or of one DAG's jobs taken alone."""

    graph: PlanGraph
    dag: str | None
    unit: Literal["seconds", "steps"]
    finish: float
    critical_path: tuple[str, ...]
    nodes: tuple[PlannedNode, ...]
    cycles: tuple[tuple[str, ...], ...]


class ShownKey(Struct, frozen=True):
    relation: str
    columns: tuple[str, ...]


class ShownSighting(Struct, frozen=True):
    """A place that joins on a relationship or declares it. Its SQL stays out of the report."""

    kind: str
    location: Location
    # The job or the dbt node whose SQL it is.
    owner: str | None
    cell: int | None = None


class ShownRelationship(Struct, frozen=True):
    left: ShownKey
    right: ShownKey
    cardinality: str
    reason: str
    status: str
    evidence: tuple[ShownSighting, ...]
    notes: tuple[str, ...]


class Report(Struct, frozen=True, kw_only=True):
    format: str
    format_version: int
    created_at: str | None
    # For links from the stand-alone page.
    airflow_url: str | None
    airflow: int
    coverage: Coverage
    warnings: tuple[str, ...]
    rules: dict[str, Rule]
    findings: tuple[ShownFinding, ...]
    fixes: tuple[ShownFix, ...]
    dags: tuple[ShownDag, ...]
    jobs: tuple[ShownJob, ...]
    edges: tuple[ShownEdge, ...]
    tables: tuple[ShownTable, ...]
    reads: tuple[ShownRead, ...]
    flows: tuple[ShownFlow, ...]
    plans: tuple[ShownPlan, ...]
    relationships: tuple[ShownRelationship, ...]
    # False if they were not looked for.
    has_relationships: bool
    # How many pieces of SQL, or joins in them, were not understood.
    skipped_joins: int
    # Those of the open findings, the most harmful first; then those in the baseline, and the rejected.
    causes: tuple[ShownCause, ...] = ()
    delays: tuple[ShownDelay, ...] = ()
    exposures: tuple[ShownExposure, ...] = ()


class ReportResult(Struct, frozen=True):
    """The two files that `report` wrote, and how many open findings they hold."""

    page: str
    report: str
    findings: int
    coverage: Coverage
    warnings: tuple[str, ...] = ()


class PluginFiles(Struct, frozen=True):
    """What `plugin` wrote, relative to the folder."""

    folder: str
    files: tuple[str, ...]
