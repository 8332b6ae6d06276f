"""Jobs, DAGs and tables with full names: everything that the rules judge."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Asset, AssetCondition, Clock, Location
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Edge, Gap, Loader, Record, Role
from dbt_lineage_guard.model.names import Relation

Lineage = Literal["known", "partial", "unknown", "none"]


class Read(Struct, frozen=True):
    """A relation that a job names, which may be a view."""

    relation: Relation
    # The dbt node that reads it, and that node's team.
    node: str | None = None
    team: str | None = None
    # False when dbt's ref() supplies the name.
    by_name: bool = True


class Wait(Struct, frozen=True):
    """A sensor's target: tasks, a group, or with neither the whole DAG."""

    dag: str
    tasks: tuple[str, ...] = ()
    group: str | None = None
    only_success: bool = True
    # "delta" and "function" match logical dates; "trusted" is a home-made sensor; "unknown" could not be computed.
    dates: Literal["delta", "function", "trusted", "unknown"] = "delta"
    delta_seconds: int = 0
    awaited_dates: tuple[tuple[int, tuple[int, ...]], ...] = ()
    timeout_seconds: float | None = None


class Trigger(Struct, frozen=True):
    dag: str
    waits: bool = False
    sets_date: bool = False


class Job(Struct, frozen=True):
    dag: str
    task: str
    location: Location = Location("")
    operator: str = ""
    role: Role = "work"
    # From `teams`, which outranks a dbt model's team; and from the Airflow owner, which does not.
    assigned_team: str | None = None
    owner_team: str | None = None

    parents: tuple[str, ...] = ()
    # The tasks whose XComs its templates use.
    pulls_from: frozenset[str] = frozenset()
    trigger_rule: str = "all_success"
    skips_children: bool = False
    instance_count: int | None = 1
    waits: tuple[Wait, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    outlets: tuple[Asset, ...] = ()
    # A Cosmos watcher reports on this job's work, though no edge may join them.
    watches: str | None = None

    reads: tuple[Read, ...] = ()
    # What the views that it creates select from. Creating a view needs no wait.
    view_reads: tuple[Read, ...] = ()
    writes: frozenset[Relation] = frozenset()
    defines: frozenset[Relation] = frozenset()
    # Relations that are fresh once it has succeeded, and relations that it only tests.
    guards: frozenset[Relation] = frozenset()
    inspects: frozenset[Relation] = frozenset()
    # Sources whose freshness it checks itself, before it builds anything.
    checks_first: frozenset[Relation] = frozenset()
    dbt_nodes: frozenset[str] = frozenset()
    dbt_tests: frozenset[str] = frozenset()
    # Tests that it runs in step with the models, as `dbt build` does.
    gating_tests: frozenset[str] = frozenset()
    empty_selections: tuple[str, ...] = ()
    has_unknown_selection: bool = False
    # The verbs of its dbt commands, and the first of them.
    dbt_verbs: tuple[str, ...] = ()
    dbt_command: DbtCommand | None = None
    gaps: tuple[Gap, ...] = ()
    # How long it usually takes, where there are records of its runs.
    seconds: float | None = None
    # Its reads and writes that run records show, and whether they show all that it did.
    observed: tuple[Edge, ...] = ()
    is_fully_observed: bool = False
    # Whether its code alone left nothing unknown.
    is_read_in_full: bool = True

    @property
    def id(self) -> str:
        return f"{self.dag}:{self.task}"

    def team_for(self, read: Read | None) -> str | None:
        return self.assigned_team or (read.team if read else None) or self.owner_team


class Dag(Struct, frozen=True):
    id: str
    location: Location = Location("")
    clock: Clock | None = None
    condition: AssetCondition | None = None
    paused: bool = False
    groups: dict[str, tuple[str, ...]] = {}


class View(Struct, frozen=True):
    reads: tuple[Relation, ...]
    kind: Literal["view", "ephemeral"] = "view"
    location: Location | None = None
    # Why it may read more.
    unknown: tuple[str, ...] = ()
    # For a view that only run records define, the day on which they did.
    last_seen: str | None = None


class Freshness(Struct, frozen=True):
    """Enough to query whether a table is fresh."""

    connection: str
    dialect: str
    loaded_at: str
    seconds: int


class CheckedSource(Struct, frozen=True):
    """A dbt source with a freshness rule."""

    selector: str
    # Its project's folder in the workspace, and the packages that its project and it are in.
    folder: str | None
    packages: tuple[str, ...]
    only_warns: bool = False


class Table(Struct, frozen=True):
    """What is on record about a relation, apart from which jobs touch it."""

    team: str | None = None
    # The dbt node that builds it, and its resource type.
    node: str | None = None
    kind: str | None = None
    private_to: str | None = None
    blocking_tests: frozenset[str] = frozenset()
    source: str | None = None
    static: bool = False
    expects_freshness: bool = False
    freshness: Freshness | None = None
    # How old `external` allows it to be.
    fresh_seconds: int | None = None
    checked_source: CheckedSource | None = None
    # From run records: who writes it outside any job, and how long its dbt node usually takes.
    loaded_by: tuple[Loader, ...] = ()
    seconds: float | None = None


class HiddenRef(Struct, frozen=True):
    """A dbt node that reads another, with no path from that one to it in dbt's graph."""

    reader_id: str
    reader: str
    relation: Relation
    target: str
    target_id: str
    # The node whose text holds the name: the reader, or an ephemeral model in it.
    written_in_id: str
    through_source: bool
    closes_cycle: bool
    location: Location


class Pipeline(Struct, frozen=True):
    dags: dict[str, Dag] = {}
    jobs: dict[str, Job] = {}
    views: dict[Relation, View] = {}
    tables: dict[Relation, Table] = {}
    hidden_refs: tuple[HiddenRef, ...] = ()
    # Job -> relation -> how that unmet need fared in the recorded runs.
    records: dict[str, dict[str, Record]] = {}
