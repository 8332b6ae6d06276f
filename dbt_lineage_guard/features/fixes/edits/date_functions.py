"""The functions that tell a generated sensor which run to wait for."""

from collections.abc import Callable

from dbt_lineage_guard.features.fixes.changes import Dates
from dbt_lineage_guard.features.fixes.edits.source_text import literal
from dbt_lineage_guard.features.fixes.planner.targets import days_to_look_back
from dbt_lineage_guard.graphs.sensor_dates import duration
from dbt_lineage_guard.model.airflow import Clock

# Imports a name, and gives it back.
Imported = Callable[[str], str]


def lets_manual_runs_through(own: Clock | None, airflow_major: int) -> bool:
    """Whether the last scheduled run of a DAG on this clock can be found from a run that was started by hand."""
    return own is not None and (bool(own.cron) or (airflow_major == 2 and _has_intervals(own)))


def _has_intervals(clock: Clock) -> bool:
    return clock.starts != clock.logical_dates


def earlier_by(name: str, own: Clock, airflow_major: int, imported: Imported) -> list[str]:
    """With execution_delta, a run that is started by hand looks for a date that no run has, and times out."""
    if airflow_major == 2 and _has_intervals(own):
        parameters = "data_interval_start, data_interval_end"
        body = ["if logical_date != data_interval_end:", "    logical_date = data_interval_start"]
    else:
        assert own.cron is not None
        (_, expression, zone), parameters = own.cron, "dag_run"
        is_on_time = "logical_date if last.end == logical_date else last.start"
        body = [
            'if dag_run.run_type != "scheduled":',
            f"    cron = {imported('CronDataIntervalTimetable')}({literal(expression)}, timezone={literal(zone)})",
            "    last = cron.infer_manual_data_interval(run_after=logical_date)",
            f"    logical_date = {is_on_time if _has_intervals(own) else 'last.end'}",
        ]
    return [
        f"def {name}(delta):",
        '    """As execution_delta, but a manual run counts as the last scheduled one."""',
        "",
        f"    def awaited(logical_date, {parameters}, **_):",
        *(f"        {line}" for line in body),
        "        return logical_date - delta",
        "",
        "    return awaited",
    ]


def latest_run(name: str, dates: Dates, imported: Imported) -> list[str]:
    """For two schedules between which no fixed delta holds."""
    assert dates.latest_of is not None
    assert dates.latest_of.cron is not None
    (kind, expression, zone), days = dates.latest_of.cron, days_to_look_back(dates.latest_of)
    ahead = [f"    due += {imported('timedelta') and duration(dates.lead_seconds)}"] if dates.lead_seconds else []
    return [
        f"def {name}(logical_date, data_interval_end=None, dag_run=None, **_):",
        '    """The logical date of the upstream run to wait for, from its timetable."""',
        f"    timetable = {imported(kind)}({literal(expression)}, timezone={literal(zone)})",
        f"    due = {imported('pendulum')}.instance(data_interval_end or dag_run.run_after)",
        *ahead,
        f"    span = {imported('TimeRestriction')}(due.subtract(days={days}), due, True)",
        "    latest = None",
        "    while run := timetable.next_dagrun_info(",
        "        last_automated_data_interval=latest and latest.data_interval,",
        "        restriction=span,",
        "    ):",
        "        if run.run_after > due:",
        "            break",
        "        latest = run",
        "    return latest.logical_date",
    ]
