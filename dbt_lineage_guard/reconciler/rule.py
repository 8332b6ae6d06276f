"""What a rule is. Each file in `rules` holds one."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Literal, NamedTuple

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need

# What `suggest` may try for a finding.
Remedy = Literal[
    # An edge, a sensor, an asset or a trigger rule that puts the writer first.
    "wait",
    # A check of the table's freshness before the reader.
    "guard",
    "ref",
    "sensor-repair",
    # The table's tests before the reader.
    "test-gate",
    # An entry under `external`, if no job writes the table.
    "external-entry",
    # The rule's own text.
    "advice",
]


class Blame(NamedTuple):
    """What lies behind a finding. The findings that share a key have one cause, which the worst of them words."""

    key: tuple[str, ...]
    summary: str
    # Unless these are given, they are the rule's `fix`, and the finding's location and team.
    edit: str | None = None
    location: Location | None = None
    team: str | None = None
    effect: str | None = None
    # Ranks the cause: the least time that the writer has before the read. It is zero in a race.
    head_start_seconds: float = inf


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    # These three are for people: `explain`, SARIF and the page show them.
    severity: str
    meaning: str
    fix: str
    remedies: tuple[Remedy, ...] = ("advice",)
    # A rule judges the whole pipeline, or one need at a time, or both.
    check: Callable[[Graphs], Iterable[Finding]] | None = None
    check_need: Callable[[Need, Graphs], Finding | None] | None = None
    # By default each job's findings are one cause.
    blame: Callable[[Finding, Graphs], Blame] | None = None
    # Its findings fill `includes`, and one that comes to include more is new.
    lists_its_faults: bool = False
