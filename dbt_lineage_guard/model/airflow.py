"""DAGs and tasks as the probe found them. These are part of the format of an export."""

from typing import Any, Literal

from msgspec import Struct

from dbt_lineage_guard.model.names import UNKNOWN

# Run times are compared from 2025-01-01 to 2026-02-01 (UTC seconds), whatever today is.
WINDOW_START = 1_735_689_600
WINDOW_END = 1_769_904_000

# Templates are rendered for this day, which is unlike any date that people write into a table's name.
STAND_IN_DAY = "2001-02-03"

# Stands in a rendered template for a value from XCom.
PULL_MARK = r"__unknown__xcom(\d+)_"

# Times as (first, step, count), which keeps an every-minute schedule small.
Series = tuple[tuple[int, int, int], ...]


def times_of(series: Series) -> list[int]:
    return [first + step * index for first, step, count in series for index in range(count)]


class Location(Struct, frozen=True, order=True):
    path: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Clock(Struct, frozen=True, cache_hash=True):
    """A timetable's runs, from before the window until after it. No runs: they could not be listed."""

    description: str
    starts: Series = ()
    logical_dates: Series = ()
    # False for an interval such as timedelta(hours=6), which starts whenever it was first scheduled.
    has_phase: bool = True
    # For a plain cron timetable: its class's name, its expression and its time zone.
    cron: tuple[str, str, str] | None = None
    # These are all the runs that it will ever have, so they are compared whether or not they are in the window.
    is_finite: bool = False

    def is_compared(self, start: int) -> bool:
        return self.is_finite or WINDOW_START <= start < WINDOW_END


class Asset(Struct, frozen=True):
    name: str = ""
    uri: str = ""
    is_alias: bool = False

    def is_same_as(self, other: "Asset") -> bool:
        """Whether Airflow takes them for one asset. A reference, or a dataset of Airflow 2, has only one key."""
        keys = [(own, theirs) for own, theirs in ((self.name, other.name), (self.uri, other.uri)) if own and theirs]
        return bool(keys) and all(own == theirs for own, theirs in keys) and self.is_alias == other.is_alias


class AssetCondition(Struct, frozen=True):
    kind: Literal["asset", "all", "any"]
    asset: Asset | None = None
    # Quoted whole, because Python 3.10 does not resolve a quoted name inside tuple[].
    parts: "tuple[AssetCondition, ...]" = ()
    # A watcher updates the asset on events from outside Airflow.
    is_watched: bool = False

    @property
    def assets(self) -> list[Asset]:
        return [self.asset] if self.asset else [asset for part in self.parts for asset in part.assets]


class TaskTraits(Struct, frozen=True, omit_defaults=True):
    """What decides whether and when a task runs, and how it can end, beyond its parents and its trigger rule."""

    retries: int = 0
    # Its own code or settings can end it as skipped once it has started.
    skips_itself: bool = False
    # For a branch, each set of tasks that it may choose. None: any of its children.
    choices: tuple[tuple[str, ...], ...] | None = None
    # It either skips all of these or none of them.
    short_circuits: Literal["children", "descendants"] | None = None
    is_teardown: bool = False
    # False for a teardown whose failure leaves its DAG's run successful.
    decides_run: bool = True
    # Whatever its trigger rule, these must have succeeded: setups further up, and the tasks that it is mapped over.
    needs_success: tuple[str, ...] = ()
    # For a teardown, on an Airflow that makes it wait for all the tasks since its setup.
    needs_over: tuple[str, ...] = ()
    # The outermost mapped task group around it.
    mapped_group: str | None = None
    # No two of its instances run at once.
    one_at_a_time: bool = False
    # The day of its end_date, if that has passed.
    ended: str | None = None
    # It mentions the end of its data interval, so it may work on the whole interval and not only its first day.
    uses_interval_end: bool = False
    # A template gives a date that is no fixed number of days from the run's, such as the first of its month.
    cuts_dates: bool = False
    # Its code looks up runs or tasks in Airflow's database.
    queries_runs: bool = False
    # For a Cosmos task: what joins the database, schema and table in the URIs of the assets that it emits.
    asset_separator: Literal["/", "."] | None = None
    # For a Cosmos task that emits assets: what their URIs start with, where its profile shows that.
    asset_namespace: str | None = None


class RunQuery(Struct, frozen=True):
    """How a date function picks the latest run of another DAG from Airflow's database."""

    # The latest whose logical date is no later than this time of the sensor's own run. None: the latest of all.
    up_to: Literal["logical-date", "start"] | None = None
    is_inclusive: bool = True
    # It passes over a run that is still going.
    only_finished: bool = False
    # How many seconds before `up_to` it looks at most, if it has such a limit.
    look_back: int | None = None


class ProbedTask(Struct, frozen=True, omit_defaults=True):
    id: str
    # The operator's class and its bases, nearest first, as dotted names.
    classes: tuple[str, ...]
    location: Location
    owner: str = ""
    trigger_rule: str = "all_success"
    is_setup: bool = False
    parents: tuple[str, ...] = ()
    # Rendered attributes: one set, or one for each known instance of a mapped task.
    instances: tuple[dict[str, Any], ...] = ({},)
    # How many instances it has, or None when that is decided at run time.
    instance_count: int | None = 1
    inlets: tuple[Asset, ...] = ()
    outlets: tuple[Asset, ...] = ()
    # Variables that its templates asked for and nobody supplied.
    unset_variables: tuple[str, ...] = ()
    # Attribute -> why its rendered text may differ at run time.
    doubts: dict[str, str] = {}
    # The (task, key) of each XCom that its templates pull. PULL_MARK, with the index, stands in the rendered text.
    pulls: tuple[tuple[str, str], ...] = ()
    # For a sensor with a date function: (start of its run, logical dates that it waits for).
    awaited_dates: tuple[tuple[int, tuple[int, ...]], ...] | None = None
    run_query: RunQuery | None = None
    # None in an export from before they were recorded.
    traits: TaskTraits | None = None


class ProbedDag(Struct, frozen=True, omit_defaults=True):
    id: str
    location: Location
    tasks: tuple[ProbedTask, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    # A key of DagExport.clocks, or None if no clock starts it.
    clock: str | None = None
    condition: AssetCondition | None = None
    # Whether its runs and asset events have partition keys. None: its tasks may give events a key as they run.
    partitioned: bool | None = False
    # The day of its end_date, if that has passed.
    ended: str | None = None
    # No two of its tasks run at once.
    one_at_a_time: bool = False


# In a rendered template: a day near STAND_IN_DAY, or a value that only the run has.
DEPENDS_ON_THE_RUN = rf"(?:2001-?0[12]|2000-?1[12])-?\d\d|2001[-/]0[12]|{UNKNOWN}(?:xcom\d+_)?"
