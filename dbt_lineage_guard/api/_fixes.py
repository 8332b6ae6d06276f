"""Suggestions, decisions and the baseline."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.features.fixes.results import (
    ApplyResult,
    BaselineResult,
    Decided,
    ManualStep,
    Price,
    SensorsResult,
    Suggestion,
    SuggestResult,
    TableSensor,
)
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.system.programs import Progress, quiet

if TYPE_CHECKING:
    from dbt_lineage_guard.features.fixes.suggest import Proposal

__all__ = [
    "ApplyResult",
    "BaselineResult",
    "Decided",
    "Decision",
    "ManualStep",
    "Price",
    "Review",
    "SensorsResult",
    "SuggestResult",
    "Suggestion",
    "TableSensor",
    "accept",
    "apply",
    "baseline",
    "reject",
    "review",
    "sensors",
    "suggest",
]


def suggest(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SuggestResult:
    """Propose the least set of fixes, and advice for the findings that have none."""
    return review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress).result


def review(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> "Review":
    """Load the project once, to look at suggestions and decide on them one at a time."""
    from dbt_lineage_guard.features.fixes.suggest import propose

    return Review(propose(load_folder(folder, airflow_python, use_cache, progress), progress))


class Review:
    """What `review` returns. Each decision is written at once. The start of an id will do."""

    def __init__(self, proposal: "Proposal") -> None:
        self._proposal = proposal
        self.result: SuggestResult = proposal.result

    def diff(self, suggestion_id: str) -> str:
        """What the fix would change, or nothing if it must be made by hand."""
        return self._proposal.diff_for(suggestion_id)

    def accept(self, *ids: str, reason: str = "", until: date | None = None, by: str | None = None) -> Decided:
        from dbt_lineage_guard.features.fixes.decide import decide

        return decide(self._proposal, ids, "accepted", reason=reason, until=until, by=by)

    def reject(self, *ids: str, reason: str, until: date | None = None, by: str | None = None) -> Decided:
        from dbt_lineage_guard.features.fixes.decide import decide

        return decide(self._proposal, ids, "rejected", reason=reason, until=until, by=by)


def accept(
    ids: Sequence[str],
    folder: str | Path = ".",
    *,
    reason: str = "",
    until: date | None = None,
    by: str | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Decided:
    """Record that these suggestions are wanted. `apply` writes them."""
    session = review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return session.accept(*ids, reason=reason, until=until, by=by)


def reject(
    ids: Sequence[str],
    folder: str | Path = ".",
    *,
    reason: str,
    until: date | None = None,
    by: str | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> Decided:
    """Record that these suggestions are not wanted, which quiets their findings."""
    session = review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return session.reject(*ids, reason=reason, until=until, by=by)


def apply(
    folder: str | Path = ".",
    *,
    diff: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ApplyResult:
    """Write the accepted fixes. With `diff`, only show them."""
    from dbt_lineage_guard.features.fixes.apply import apply_accepted
    from dbt_lineage_guard.features.fixes.suggest import propose

    proposal = propose(load_folder(folder, airflow_python, use_cache, progress), progress)
    return apply_accepted(proposal, LoadOptions(airflow_python, use_cache, progress), preview=diff)


def sensors(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SensorsResult:
    """Generate a sensor for each external table that a job reads."""
    from dbt_lineage_guard.features.fixes.suggest import list_sensors

    return list_sensors(load_folder(folder, airflow_python, use_cache, progress))


def baseline(
    folder: str | Path = ".",
    *,
    allow_partial: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> BaselineResult:
    """Adopt the current findings, so that `check` reports only later ones."""
    from dbt_lineage_guard.features.fixes.decide import adopt_findings

    return adopt_findings(load_folder(folder, airflow_python, use_cache, progress), allow_partial=allow_partial)
