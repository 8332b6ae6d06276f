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
    ids: Sequence[str] = (),
    teams: Sequence[str] = (),
    dags: Sequence[str] = (),
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SuggestResult:
    """Propose the least set of fixes, and advice for the findings that have none.

    `ids` are of suggestions, causes or findings. They, `teams` and `dags` choose what is shown of the one plan.
    """
    session = review(folder, airflow_python=airflow_python, use_cache=use_cache, progress=progress)
    return session.only(*ids, teams=teams, dags=dags)


def review(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> "Review":
    """Load the project once, to look at suggestions and decide on them one at a time."""
    return Review(_proposal(folder, LoadOptions(airflow_python, use_cache, progress)))


def _proposal(folder: str | Path, options: LoadOptions) -> "Proposal":
    from dbt_lineage_guard.features.fixes.suggest import Proposal

    loaded = load_folder(folder, options.airflow_python, options.use_cache, options.progress)
    return Proposal(loaded, options.progress, options.cache(loaded.workspace))


class Review:
    """What `review` returns. Each decision is written at once. An id is a suggestion's, a cause's or a finding's,
    and its start will do.
    """

    def __init__(self, proposal: "Proposal") -> None:
        self._proposal = proposal
        self.result: SuggestResult = proposal.result

    def only(self, *ids: str, teams: Sequence[str] = (), dags: Sequence[str] = ()) -> SuggestResult:
        """The part of `result` that is about those ids, teams and DAGs."""
        from dbt_lineage_guard.features.check.checking import Filters

        return self._proposal.narrowed(ids, Filters(teams, dags))

    def diff(self, suggestion_id: str, *others: str) -> str:
        """What the fixes would change, or nothing if they must be made by hand."""
        return self._proposal.preview([suggestion_id, *others])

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

    options = LoadOptions(airflow_python, use_cache, progress)
    return apply_accepted(_proposal(folder, options), options, preview=diff)


def sensors(
    folder: str | Path = ".",
    *,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> SensorsResult:
    """Generate a sensor for each external table that a job reads."""
    from dbt_lineage_guard.features.fixes.sensor_module import list_sensors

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
    from dbt_lineage_guard.features.fixes.baseline import adopt_findings

    return adopt_findings(load_folder(folder, airflow_python, use_cache, progress), allow_partial=allow_partial)
