"""Run records: observed lineage and the audit."""

import time
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from dbt_lineage_guard.api._loading import load_folder, workspace_of
from dbt_lineage_guard.features.runs.results import AuditedNeed, AuditResult, ObserveResult, PullResult, UnrecordedNeed
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.evidence import Edge, Loader, Record, StaleRead
from dbt_lineage_guard.model.findings import Disagreement
from dbt_lineage_guard.model.runs import Intake, Oddity
from dbt_lineage_guard.model.setting_values import seconds_in
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = [
    "AuditResult",
    "AuditedNeed",
    "Disagreement",
    "Edge",
    "Intake",
    "Loader",
    "ObserveResult",
    "Oddity",
    "PullResult",
    "Record",
    "StaleRead",
    "UnrecordedNeed",
    "audit",
    "observe",
    "runs_pull",
]


def audit(
    folder: str | Path = ".",
    *,
    since: str | None = None,
    remember: bool = False,
    teams: Sequence[str] = (),
    dags: Sequence[str] = (),
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> AuditResult:
    """Say how each unmet need fared in the recorded runs. `exit_status()` on the result is the command's verdict.

    A stale read is new unless it is before `since`, a time or an age such as `24h`, or an audit with `remember` has
    reported it.
    """
    first = _time_in(since)
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.features.check.checking import Filters
    from dbt_lineage_guard.features.runs.audit import audit

    return audit(loaded, Filters(teams, dags), first, remember=remember)


def observe(
    folder: str | Path = ".",
    *,
    allow_partial: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ObserveResult:
    """Condense the run records into the observed file, which holds no SQL and is meant to be committed."""
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.features.runs.observe import observe

    return observe(loaded, allow_partial=allow_partial)


def runs_pull(
    folder: str | Path = ".", *, url: str, since: str | None = None, timeout: float = 30, progress: Progress = quiet
) -> PullResult:
    """Add the task runs of the Airflow at `url` to the pulled file. The login comes from the environment."""
    from dbt_lineage_guard.features.runs.pull import pull

    if not 0 < timeout <= 86_400:
        raise InputError("--timeout is a number of seconds above zero")
    return pull(workspace_of(folder), url, _time_in(since), timeout, progress)


def _time_in(since: str | None) -> float | None:
    if since is None:
        return None
    if age := seconds_in(since):
        return max(time.time() - age, 1)
    try:
        moment = datetime.fromisoformat(since.replace("Z", "+00:00"))
    except ValueError:
        raise InputError(f"--since {since}: give a date such as 2025-03-01, or an age such as 24h or 7d") from None
    return max(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp(), 1)
