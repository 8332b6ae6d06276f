"""report.json: everything that the page shows. Jobs and relations are full names.

`page/masking.py` copies these fields one by one, so a new one reaches a limited user only once it is listed there.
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


class ShownEdge(Struct, frozen=True):
    before: str
    after: str
    kind: EdgeKind


class ShownTable(Struct, frozen=True):
    name: str
    # table, view, ephemeral, seed or snapshot.
    kind: str
    team: str | None
    # The name of its dbt node, and of its dbt source.
    model: str | None
    source: str | None
    location: Location | None
    # The shards of a wildcard such as `events_*`, or the wildcards that cover a shard.
    same_as: tuple[str, ...]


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
