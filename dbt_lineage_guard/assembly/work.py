"""What one job does to tables, gathered from its clues."""

from dataclasses import dataclass, field

from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Gap
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Read, View, Wait


@dataclass
class Work:
    reads: list[Read] = field(default_factory=list)
    view_reads: list[Read] = field(default_factory=list)
    writes: set[Relation] = field(default_factory=set)
    defines: set[Relation] = field(default_factory=set)
    # The views that its own SQL defines; dbt's are known from the manifest.
    views: dict[Relation, View] = field(default_factory=dict)
    # What fills the materialized views that its own SQL defines, and those that it refreshes.
    materialized: dict[Relation, list[Relation]] = field(default_factory=dict)
    refreshed: set[Relation] = field(default_factory=set)
    guards: set[Relation] = field(default_factory=set)
    checks_first: set[Relation] = field(default_factory=set)
    inspects: set[Relation] = field(default_factory=set)
    waits: list[Wait] = field(default_factory=list)
    dbt_nodes: set[str] = field(default_factory=set)
    dbt_tests: set[str] = field(default_factory=set)
    gating_tests: set[str] = field(default_factory=set)
    empty_selections: list[str] = field(default_factory=list)
    has_unknown_selection: bool = False
    dbt_commands: list[DbtCommand] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # Every relation that it names outside dbt.
    named: set[Relation] = field(default_factory=set)
