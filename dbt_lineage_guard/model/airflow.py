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


class Asset(Struct, frozen=True):
    name: str = ""
    uri: str = ""
    is_alias: bool = False

    def is_same_as(self, other: "Asset") -> bool:
        """A reference may carry only the name or only the URI."""
        has_same_key = bool(self.name and self.name == other.name) or bool(self.uri and self.uri == other.uri)
        return has_same_key and self.is_alias == other.is_alias


class AssetCondition(Struct, frozen=True):
    kind: Literal["asset", "all", "any"]
    asset: Asset | None = None
    # Quoted whole, because Python 3.10 does not resolve a quoted name inside tuple[].
    parts: "tuple[AssetCondition, ...]" = ()

    @property
    def assets(self) -> list[Asset]:
        return [self.asset] if self.asset else [asset for part in self.parts for asset in part.assets]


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


class ProbedDag(Struct, frozen=True, omit_defaults=True):
    id: str
    location: Location
    tasks: tuple[ProbedTask, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    # A key of DagExport.clocks, or None if no clock starts it.
    clock: str | None = None
    condition: AssetCondition | None = None


# In a rendered template: a day near STAND_IN_DAY, or a value that only the run has.
DEPENDS_ON_THE_RUN = rf"(?:2001-?0[12]|2000-?1[12])-?\d\d|2001[-/]0[12]|{UNKNOWN}(?:xcom\d+_)?"
