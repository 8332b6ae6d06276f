"""What one job does to tables, gathered from its clues."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dbt_lineage_guard.model.access import Access, Mode, accesses_to
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import Unknown


@dataclass
class Work:
    accesses: list[Access] = field(default_factory=list)
    # The views that its own SQL defines; dbt's are known from the manifest.
    views: dict[Relation, View] = field(default_factory=dict)
    # What fills the materialized views that its own SQL defines, and those that it refreshes.
    materialized: dict[Relation, list[Relation]] = field(default_factory=dict)
    refreshed: set[Relation] = field(default_factory=set)
    waits: list[Wait] = field(default_factory=list)
    dbt_nodes: set[str] = field(default_factory=set)
    dbt_tests: set[str] = field(default_factory=set)
    gating_tests: set[str] = field(default_factory=set)
    empty_selections: list[str] = field(default_factory=list)
    has_unknown_selection: bool = False
    skips_seeds_or_snapshots: bool = False
    dbt_commands: list[DbtCommand] = field(default_factory=list)
    # The nodes that each of its building dbt commands selects.
    dbt_builds: list[frozenset[str]] = field(default_factory=list)
    unknowns: list[Unknown] = field(default_factory=list)
    # Every relation that it names outside dbt.
    named: set[Relation] = field(default_factory=set)

    def add(self, mode: Mode, relations: Iterable[Relation]) -> None:
        self.accesses += accesses_to(relations, mode)
