"""The edits that a suggestion is made of. Tasks are named by their ids within `dag`."""

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Asset, Clock
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.tables import Freshness, HiddenRef


class SensorTarget(Struct, frozen=True):
    """What a sensor waits for: the run a fixed time back, or with `latest_of` the latest run of that clock."""

    dag: str
    tasks: tuple[str, ...] = ()
    group: str | None = None
    delta_seconds: int = 0
    latest_of: Clock | None = None


class Gate(Struct, frozen=True):
    command: tuple[str, ...]
    # Where dbt runs. One that starts with a dot is inside the workspace.
    folder: str | None
    # The options of the other dbt jobs that could not be copied.
    left_out: tuple[str, ...] = ()
    only_warns: bool = False


class AddEdge(Struct, frozen=True):
    dag: str
    upstream: str
    downstream: str


class AddTaskSensor(Struct, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    target: SensorTarget


class AddTableSensor(Struct, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    relation: Relation
    freshness: Freshness


class AddFreshnessGate(Struct, frozen=True):
    dag: str
    task: str
    before: tuple[str, ...]
    relation: Relation
    gate: Gate


class RepairSensor(Struct, frozen=True):
    dag: str
    task: str
    old: SensorTarget
    new: SensorTarget


class WaitForCompletion(Struct, frozen=True):
    dag: str
    task: str


class SetTriggerRule(Struct, frozen=True):
    dag: str
    task: str
    rule: str


class AddOutlet(Struct, frozen=True):
    dag: str
    task: str
    asset: Asset


class RequireAsset(Struct, frozen=True):
    """With no asset, the DAG's either-or condition becomes one that needs all its parts."""

    dag: str
    asset: Asset | None


class UseDbtBuild(Struct, frozen=True):
    dag: str
    task: str


class AddRef(Struct, frozen=True):
    ref: HiddenRef


NewTask = AddTaskSensor | AddTableSensor | AddFreshnessGate
DagChange = (
    AddEdge | NewTask | RepairSensor | WaitForCompletion | SetTriggerRule | AddOutlet | RequireAsset | UseDbtBuild
)
Change = DagChange | AddRef
