"""What a change introduced, fixed and undid."""

from collections.abc import Iterator, Sequence

from dbt_lineage_guard.model.findings import Finding, finding_id
from dbt_lineage_guard.reconciler.decided import extent_of, is_within
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rules import (
    MET_NEED_RULES,
    UNMET_NEED_RULES,
    broken_sensor,
    hidden_ref,
    partial_wait,
    rule_of,
)

Subject = tuple[str, str | None, str | None]
_UNMET = frozenset(rule.name for rule in UNMET_NEED_RULES)


def subject_of(finding: Finding) -> Subject:
    """What a finding is about. An unmet need moves between rules as its circumstances change, and stays the same."""
    kind = finding.includes[0] if finding.rule == hidden_ref.RULE.name else finding.rule
    return "need" if finding.rule in _UNMET else kind, finding.job, finding.relation


def new_or_worse(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    extents = {subject_of(finding): extent_of(finding) for finding in reversed(earlier)}

    def was_there(finding: Finding) -> bool:
        # A need that is met in part is better than it was while it was unmet.
        has_improved = rule_of(finding) in MET_NEED_RULES and ("need", finding.job, finding.relation) in extents
        return has_improved or is_within(finding, extents.get(subject_of(finding)))

    return [finding for finding in findings if not was_there(finding)]


def gone(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    remaining = set(map(subject_of, findings))
    return [finding for finding in earlier if subject_of(finding) not in remaining]


def regressions(findings: Sequence[Finding], before: Graphs, after: Graphs) -> set[str]:
    """The ids of the findings for needs that were met before the change, and are not now."""
    by_subject = {subject_of(finding): finding for finding in findings}
    lost: set[str] = set()
    for need in _scheduled_needs(after):
        key = (need.job.id, str(need.relation))
        earlier = before.needs_by_name.get(key)
        if not (earlier.is_met if earlier else _supplied_itself(need, before)):
            continue
        if need.broken_sensor:
            lost.add(finding_id(broken_sensor.RULE.name, need.broken_sensor, None))
        elif unmet := by_subject.get(("need", *key)):
            lost.add(unmet.id)
        elif (partial := by_subject.get((partial_wait.RULE.name, *key))) and earlier:
            lost.update(partial.id for writer in partial.unawaited if writer in earlier.awaited)
    return lost & {finding.id for finding in findings}


def _scheduled_needs(graphs: Graphs) -> Iterator[Need]:
    """A DAG whose assets never come has no runs either, but it is meant to have."""
    stalled = {fault.dag for fault in graphs.schedule.asset_faults}
    return (need for need in graphs.needs if graphs.schedule.is_scheduled(need.job.id) or need.job.dag in stalled)


def _supplied_itself(need: Need, before: Graphs) -> bool:
    """True if the job read the table before too, and needed no wait because it filled the table itself."""
    old = before.pipeline.jobs.get(need.job.id)
    if old is None or old.id not in before.data.fillers(need.relation):
        return False
    return any(way.relation == need.relation for way in before.data.stored_reads(old))
