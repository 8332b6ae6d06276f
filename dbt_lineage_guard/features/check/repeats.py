"""One line of SQL with a hidden ref is a finding for every job that builds it. People are shown it once."""

from collections.abc import Iterable

from msgspec.structs import replace

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.rules import hidden_ref

_MOST_NAMED = 3


def without_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """The first of those that say the same stands for them all, and names their jobs."""
    alike: dict[object, list[Finding]] = {}
    for finding in findings:
        said = (finding.severity, finding.location, finding.message, finding.cause)
        alike.setdefault(said if finding.rule == hidden_ref.RULE.name else finding.id, []).append(finding)
    return [_for_all(same) if len(same) > 1 else same[0] for same in alike.values()]


def _for_all(same: list[Finding]) -> Finding:
    jobs = listed([finding.job or "dbt" for finding in same], _MOST_NAMED)
    return replace(same[0], message=f"{same[0].message} (one finding each for {jobs})")
