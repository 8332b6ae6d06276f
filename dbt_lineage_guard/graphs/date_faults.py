"""Says what is wrong with a sensor's dates, and what would put them right."""

from datetime import datetime, timezone

from dbt_lineage_guard.graphs.needed_runs import RunNeeds, last_day_read
from dbt_lineage_guard.graphs.sensor_dates import DateMatch, duration
from dbt_lineage_guard.graphs.verdicts import Fault, never_passes
from dbt_lineage_guard.model.runs import DAY, day_of
from dbt_lineage_guard.model.schedule import Dag, Wait


def date_fault(
    match: DateMatch, needs: RunNeeds, wait: Wait, target: Dag, *, waits_from_the_start: bool
) -> Fault | None:
    def how_often(count: int) -> str:
        # The last run has no next one to be compared with.
        return "" if count >= match.judged - 1 else f"in {count} of {match.judged} runs "

    advice = _advice(match.right_delta)
    no_run = f"{target.id} has no run with the logical date that it looks for. {advice}"
    if match.unmatched == match.judged:
        return never_passes(no_run)
    if match.unmatched:
        first = day_of(match.first_unmatched)
        return Fault("error", f"in {match.unmatched} of {match.judged} runs, first on {first}, {no_run}")
    if waits_from_the_start and wait.timeout_seconds and match.longest_lead > wait.timeout_seconds:
        advice = "Give it a longer timeout." if wait.delta_seconds == match.right_delta else advice
        return Fault("error", f"it times out before the run of {target.id} that it waits for has started. {advice}")
    if match.overtaken:
        reason = f"it waits for a run of {target.id} that does not start before its own next run is due"
        return Fault("error", f"{how_often(match.overtaken)}{reason}. {advice}")
    if match.outdated:
        return Fault("warning", f"{how_often(match.outdated)}{_why_outdated(match, needs, wait, target)}. {advice}")
    return None


def _advice(right_delta: int | None) -> str:
    if right_delta is None:
        return "No execution_delta fits these two schedules; use an execution_date_fn."
    return f"Set execution_delta={duration(right_delta)}." if right_delta else "It needs no execution_delta."


def _why_outdated(match: DateMatch, needs: RunNeeds, wait: Wait, target: Dag) -> str:
    if wait.run_query and wait.run_query.only_finished:
        return f"it looks up the latest finished run of {target.id}, so it never waits for one that is still going"
    if match.first_outdated is None or None in needs:
        return f"it waits for an older run of {target.id} although a newer one has started"
    own, needed, awaited = match.first_outdated
    own_day, day = own.logical_date // DAY, max(last_day_read(own, need) for need in needs if need)
    written = day - (needed.logical_date // DAY - awaited.logical_date // DAY)
    rows = "that day's rows" if own_day == day else f"the rows of {_in_words(day)}"
    instead = "only a part of them" if written == day else f"those of {_in_words(written)}"
    return (
        f"it waits for an older run of {target.id} than is needed: the run of {_in_words(own_day)} "
        f"reads {rows}, and waits for the run that wrote {instead}"
    )


def _in_words(days_since_1970: int) -> str:
    day = datetime.fromtimestamp(days_since_1970 * DAY, timezone.utc)
    return f"{day.day} {day:%B}"
