"""Runs the rules."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec.structs import replace

from dbt_lineage_guard.model.evidence import urgency
from dbt_lineage_guard.model.findings import SEVERITIES, TIMINGS, Finding, Severity
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rules import MET_NEED_RULES, RULES, UNMET_NEED_RULES

# The `rules` setting: a rule's name -> the severity that its findings get instead of their own.
Levels = Mapping[str, Severity | Literal["off"]]


def reconcile(graphs: Graphs, levels: Levels) -> tuple[Finding, ...]:
    others = (finding for rule in RULES.values() if rule.check for finding in rule.check(graphs))
    return apply_severities([*need_findings(graphs), *others], levels)


def need_findings(graphs: Graphs) -> Iterator[Finding]:
    return filter(None, (judge_need(need, graphs) for need in graphs.needs))


def judge_need(need: Need, graphs: Graphs) -> Finding | None:
    """The one finding that a need gets, if any."""
    is_static = need.table.static and not need.writers and not need.table.node
    if is_static or need.broken_sensor or need.is_guarded:
        return None
    rules = MET_NEED_RULES if need.is_met else UNMET_NEED_RULES
    findings = (rule.check_need(need, graphs) for rule in rules if rule.check_need)
    return next(filter(None, findings), None)


def apply_severities(findings: Iterable[Finding], levels: Levels) -> tuple[Finding, ...]:
    """Gives the findings their configured severities, keeps one for each id, and puts the worst first."""
    found: dict[str, Finding] = {}
    for finding in sorted(findings, key=worst_first):
        level = levels.get(finding.rule, finding.severity)
        if level != "off":
            found.setdefault(finding.id, replace(finding, severity=level))
    return tuple(sorted(found.values(), key=worst_first))


def worst_first(finding: Finding) -> tuple[int, tuple[int, float], int, str, str, str]:
    timing = TIMINGS.index(finding.timing) if finding.timing else len(TIMINGS)
    severity = SEVERITIES.index(finding.severity)
    return severity, urgency(finding.record), timing, finding.job or "", finding.relation or "", finding.rule
