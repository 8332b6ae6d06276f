"""Groups findings by what one edit or one decision settles, and ranks those causes by harm."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dbt_lineage_guard.model.evidence import urgency
from dbt_lineage_guard.model.findings import SEVERITIES, Cause, Finding, short_id
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame
from dbt_lineage_guard.reconciler.rules import rule_of


class Reach(NamedTuple):
    """What lies downstream of some findings."""

    tables: int = 0
    exposures: tuple[str, ...] = ()


def causes_of(
    findings: Sequence[Finding], graphs: Graphs, reach_of: Callable[[Sequence[Finding]], Reach] | None = None
) -> tuple[Cause, ...]:
    """Every finding is in exactly one cause. `findings` have the worst first, as `reconcile` gives them."""
    groups: dict[tuple[str, ...], list[tuple[Finding, Blame]]] = {}
    for finding in findings:
        blame = blame_for(finding, graphs)
        groups.setdefault(blame.key, []).append((finding, blame))
    ranked = []
    for group in groups.values():
        members = [finding for finding, _ in group]
        closest = min((blame for _, blame in group), key=lambda blame: blame.head_start_seconds)
        blame = group[0][1]._replace(effect=closest.effect)
        cause = _cause(members, blame, reach_of(members) if reach_of else Reach())
        harm = (
            SEVERITIES.index(cause.severity),
            min(urgency(finding.record) for finding in members),
            closest.head_start_seconds,
            -len(cause.exposures),
            -cause.downstream_tables,
            -len(members),
        )
        ranked.append((harm, cause))
    return tuple(cause for _, cause in sorted(ranked, key=lambda pair: pair[0]))


def blame_for(finding: Finding, graphs: Graphs) -> Blame:
    blame = rule_of(finding).blame
    return blame(finding, graphs) if blame else Blame((finding.rule, finding.job or finding.id), finding.message)


def cause_id(blame: Blame) -> str:
    return short_id("cause", *blame.key)


def _cause(findings: Sequence[Finding], blame: Blame, reach: Reach) -> Cause:
    worst = findings[0]
    return Cause(
        id=cause_id(blame),
        severity=worst.severity,
        summary=blame.summary,
        findings=tuple(finding.id for finding in findings),
        rule=worst.rule,
        effect=blame.effect,
        edit=blame.edit or rule_of(worst).fix,
        location=blame.location or worst.location,
        team=blame.team or worst.team,
        downstream_tables=reach.tables,
        exposures=reach.exposures,
    )
