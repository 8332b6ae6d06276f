"""What a rule is. Each file in `rules` holds one."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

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
