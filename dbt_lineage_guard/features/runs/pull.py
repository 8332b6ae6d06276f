"""`runs pull`."""

import os
from collections.abc import Collection
from datetime import datetime, timezone

from dbt_lineage_guard.features.runs.pulled_file import read_pulled, write_pulled
from dbt_lineage_guard.features.runs.results import PullResult
from dbt_lineage_guard.model.runs import DAY, DAYS_KEPT, PulledTry, day_of, start_of
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.runs.airflow_api import AirflowApi, Login
from dbt_lineage_guard.readers.runs.pulling import Puller
from dbt_lineage_guard.system.files import locked, relative
from dbt_lineage_guard.system.git import keep_out_of_git
from dbt_lineage_guard.system.programs import Progress


def pull(workspace: Workspace, url: str, since: float | None, timeout: float, progress: Progress) -> PullResult:
    path, now = workspace.path(workspace.settings.runs.pulled), datetime.now(timezone.utc).replace(microsecond=0)
    api = AirflowApi(url, Login.from_environment(os.environ), timeout, progress)
    if since is None:
        last = read_pulled(path).at
        since = last.timestamp() - DAY if last else now.timestamp() - DAYS_KEPT * DAY
    api.connect()
    # A task that never ran has no state, and one that was cleared has lost it.
    found = {attempt.key: attempt for attempt in Puller(api, since, progress).tries() if attempt.state}
    with locked(workspace.root):
        kept = _recent(({attempt.key: attempt for attempt in read_pulled(path).tries} | found).values())
        # It tells when every task ran and failed, and grows large.
        is_ignored = not kept or keep_out_of_git(path)
        if kept:
            write_pulled(path, now, kept)
    name = relative(path, workspace.root)
    warnings = {
        f"git would commit {name}. Run `git rm --cached {name}`, and name it in .gitignore.": not is_ignored,
        f"{api.url} is not https, so the login was sent unencrypted.": api.sends_secrets_in_the_clear,
        f"Airflow has no task run since {day_of(since)} that this user may read.": not found,
    }
    shown = tuple(warning for warning, applies in warnings.items() if applies)
    return PullResult(name, api.version, len(found), len(kept), shown)


def _recent(tries: Collection[PulledTry]) -> list[PulledTry]:
    newest = max((attempt.end_date[:10] for attempt in tries if attempt.end_date), default=None)
    first = day_of(start_of(newest) - DAYS_KEPT * DAY) if newest else ""
    return [
        attempt
        for attempt in tries
        if (attempt.end_date or attempt.start_date or attempt.logical_date or first) >= first
    ]
