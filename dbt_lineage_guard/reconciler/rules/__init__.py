"""The rules, one to a file. Importing them is cheap: none of them imports networkx."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.rule import Rule
from dbt_lineage_guard.reconciler.rules import (
    broken_asset,
    broken_reader,
    broken_sensor,
    empty_selection,
    hidden_ref,
    missing_dependency,
    order_only_edge,
    partial_wait,
    previous_run_read,
    reads_after_failure,
    stale_decision,
    undeclared_cross_team_read,
    ungated_test,
    unguarded_external,
    unknown_lineage,
    unknown_producer,
    unsafe_retry,
    unscheduled_model,
    weak_dependency,
    write_race,
)

# In the order of docs/rules.md.
RULES = {
    rule.name: rule
    for rule in (
        missing_dependency.RULE,
        undeclared_cross_team_read.RULE,
        weak_dependency.RULE,
        previous_run_read.RULE,
        partial_wait.RULE,
        reads_after_failure.RULE,
        write_race.RULE,
        unsafe_retry.RULE,
        hidden_ref.RULE,
        broken_sensor.RULE,
        broken_asset.RULE,
        broken_reader.RULE,
        unscheduled_model.RULE,
        unguarded_external.RULE,
        unknown_producer.RULE,
        empty_selection.RULE,
        ungated_test.RULE,
        order_only_edge.RULE,
        unknown_lineage.RULE,
        stale_decision.RULE,
    )
}

# An unmet need gets one finding, from the first of these that has one.
UNMET_NEED_RULES = (
    weak_dependency.RULE,
    previous_run_read.RULE,
    unscheduled_model.RULE,
    unguarded_external.RULE,
    undeclared_cross_team_read.RULE,
    missing_dependency.RULE,
    unknown_producer.RULE,
)
# So does a need that a writer meets, though perhaps not well.
MET_NEED_RULES = (reads_after_failure.RULE, partial_wait.RULE)


def rule_of(finding: Finding) -> Rule:
    return RULES[finding.rule]
