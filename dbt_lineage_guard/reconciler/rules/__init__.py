"""The rules: plain functions from the two graphs to findings."""

from dbt_lineage_guard.reconciler.rules.dbt_usage import empty_selections, hidden_refs, private_reads, ungated_tests
from dbt_lineage_guard.reconciler.rules.scheduling import broken_sensors, order_only_edges
from dbt_lineage_guard.reconciler.rules.unknowns import unknown_lineage
from dbt_lineage_guard.reconciler.rules.unmet_needs import unmet_needs

CHECKS = (
    unmet_needs,
    private_reads,
    hidden_refs,
    broken_sensors,
    empty_selections,
    ungated_tests,
    order_only_edges,
    unknown_lineage,
)
