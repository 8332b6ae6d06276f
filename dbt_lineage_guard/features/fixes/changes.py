"""A fix, and the edits that it is made of. Tasks are named by their ids within `dag`."""

from hashlib import sha256

from msgspec import Struct

from dbt_lineage_guard.features.fixes.results import Kind
from dbt_lineage_guard.model.airflow import Asset, Clock
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.tables import Freshness, HiddenRef


class Dates(Struct, frozen=True):
    """Which run a sensor waits for: the one a fixed time back, or with `latest_of` the latest run of that clock."""

    delta_seconds: int = 0
    latest_of: Clock | None = None
    # The most by which that run starts after the sensor's own, since the readers need a day that is still to come.
    lead_seconds: int = 0
    # False if the readers need another run than the latest that is due.
    is_latest: bool = True


class SensorTarget(Struct, frozen=True):
    """What a sensor waits for: tasks, a group, or with neither the whole DAG."""

    dag: str
    tasks: tuple[str, ...] = ()
    group: str | None = None
    dates: Dates = Dates()
    # One of those tasks is known to be skipped at times.
    may_skip: bool = False


class Gate(Struct, frozen=True):
    """`dbt source freshness`, run as another job runs dbt."""

    selectors: tuple[str, ...]
    # A task of the same DAG whose call is copied. Without one, a BashOperator runs it with these options.
    copy_of: str | None = None
    options: tuple[str, ...] = ()
    # Where dbt runs. One that starts with a dot is inside the workspace.
    folder: str | None = None


class _Change(Struct, frozen=True, tag=True):
    """The tag lets a plan be read back from the cache."""


class AddEdge(_Change, frozen=True):
    dag: str
    upstream: str
    downstream: str


class AddTaskSensor(_Change, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    target: SensorTarget
    # It is made by the team's own function.
    by_helper: bool = False


class AddTableSensor(_Change, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    relation: Relation
    freshness: Freshness


class AddFileSensor(_Change, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    relation: Relation
    # A template for Airflow, which may hold wildcards.
    url: str
    # Nothing says how the files are named.
    is_guessed: bool = False
    # Its readers use the run's date too, so the sensor need not work in a run that has none.
    has_dated_readers: bool = False


class AddFreshnessGate(_Change, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    relations: tuple[Relation, ...]
    gate: Gate


class RepairSensor(_Change, frozen=True):
    dag: str
    task: str
    old: SensorTarget
    new: SensorTarget
    had_date_function: bool = False


class WaitForCompletion(_Change, frozen=True):
    dag: str
    task: str


class SetTriggerRule(_Change, frozen=True):
    dag: str
    task: str
    rule: str


class AddOutlet(_Change, frozen=True):
    dag: str
    task: str
    asset: Asset


class RequireAsset(_Change, frozen=True):
    """With no asset, the DAG's either-or condition becomes one that needs all its parts."""

    dag: str
    asset: Asset | None


class ScheduleOnAssets(_Change, frozen=True):
    """The DAG gives up its clock, and starts once all of the assets are there."""

    dag: str
    # Each with the job that emits it.
    assets: tuple[tuple[Asset, JobId], ...]


class UseDbtBuild(_Change, frozen=True):
    dag: str
    task: str


class AddRef(_Change, frozen=True):
    ref: HiddenRef
    # The edge that Cosmos then draws by itself.
    edge: AddEdge | None = None


Guard = AddTableSensor | AddFileSensor | AddFreshnessGate
NewTask = AddTaskSensor | Guard
# These change the arguments of a task that is already there.
NewArguments = RepairSensor | SetTriggerRule | WaitForCompletion
NewSchedule = RequireAsset | ScheduleOnAssets
DagChange = AddEdge | NewTask | NewArguments | NewSchedule | AddOutlet | UseDbtBuild
Change = DagChange | AddRef


class Fix(Struct, frozen=True):
    # It stays the same whichever readers come to share the fix.
    id: str
    kind: Kind
    upstream: JobId | None
    downstream: JobId | None
    changes: tuple[Change, ...]
    # The ids of the fixes that were merged into it.
    parts: tuple[str, ...] = ()


def suggestion_id(*identity: str) -> str:
    return sha256("\0".join(identity).encode()).hexdigest()[:10]


def guarded_by(guard: Guard) -> tuple[Relation, ...]:
    return guard.relations if isinstance(guard, AddFreshnessGate) else (guard.relation,)


def dags_changed_by(fix: Fix) -> set[str]:
    return {change.dag for change in fix.changes if not isinstance(change, AddRef)}


def sensor_targets(fix: Fix) -> list[SensorTarget]:
    sensors = (change for change in fix.changes if isinstance(change, (AddTaskSensor, RepairSensor)))
    return [sensor.target if isinstance(sensor, AddTaskSensor) else sensor.new for sensor in sensors]
