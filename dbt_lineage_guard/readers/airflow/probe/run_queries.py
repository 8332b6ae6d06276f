"""Finds out which run a date function picks from Airflow's database, by trying it on made-up runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import Any

_LOGICAL = datetime(2025, 3, 5, 4, tzinfo=timezone.utc)
_START = _LOGICAL + timedelta(days=1)
# No timetable has runs this close to another's, so only a real look-up answers with one of these.
_A_LITTLE = timedelta(seconds=17)
_NEWEST = _START + timedelta(days=30) + _A_LITTLE
_MINUTES_IN_A_YEAR = 366 * 24 * 60
# Columns that have no default, on the versions that have them.
_DAG_FLAGS = {"has_task_concurrency_limits": False, "max_consecutive_failed_dag_runs": 0}
_RUNS = (
    _LOGICAL - timedelta(hours=1) - _A_LITTLE,
    *(bound + offset for bound in (_LOGICAL, _START) for offset in (-_A_LITTLE, _A_LITTLE)),
    _NEWEST,
)


def run_query_of(dag_id: str, ask: Callable[[float, float], list[int]]) -> dict[str, Any] | None:
    """`ask` calls the function for a run's logical date and start. None unless it takes the DAG's latest run."""
    with _database(dag_id) as hold_runs:

        def picked(runs: tuple[datetime, ...], going: datetime | None = None) -> datetime | None:
            hold_runs(sorted(runs), going)
            answer = ask(_LOGICAL.timestamp(), _START.timestamp())
            return datetime.fromtimestamp(answer[0], timezone.utc) if len(answer) == 1 else None

        usual = picked(_RUNS)
        bounds = {_NEWEST: None, _LOGICAL - _A_LITTLE: "logical-date", _START - _A_LITTLE: "start"}
        if usual is None or usual not in bounds:
            return None
        return {
            "up_to": bounds[usual],
            "is_inclusive": picked((*_RUNS, usual + _A_LITTLE)) != usual,
            "only_finished": picked(_RUNS, going=usual) != usual,
            "look_back": _look_back(usual + _A_LITTLE, picked) if bounds[usual] else None,
        }


def _look_back(bound: datetime, picked: Callable[[tuple[datetime, ...]], datetime | None]) -> int | None:
    """The age of the oldest run that it still finds, in seconds but to the minute. None if that is over a year."""

    def misses(minutes: int) -> bool:
        run = bound - timedelta(minutes=minutes) + _A_LITTLE
        try:
            return picked((run,)) != run
        except Exception:  # The function is the user's, and has found nothing.
            return True

    found, missed = 1, _MINUTES_IN_A_YEAR
    if not misses(missed):
        return None
    while missed - found > 1:
        middle = (found + missed) // 2
        found, missed = (found, middle) if misses(middle) else (middle, missed)
    return found * 60


@contextmanager
def _database(dag_id: str) -> Iterator[Callable[[list[datetime], datetime | None], None]]:
    """Points Airflow's sessions at a database in memory, and gives a function that sets the DAG's runs in it."""
    from airflow import settings
    from airflow.models import DagModel, DagRun
    from sqlalchemy import create_engine

    engine, runs = create_engine("sqlite://"), DagRun.__table__
    for table in (DagModel.__table__, runs):
        table.create(engine)
    with engine.begin() as connection:
        connection.execute(
            DagModel.__table__.insert().values(
                dag_id=dag_id,
                max_active_tasks=1,
                **{name: value for name, value in _DAG_FLAGS.items() if name in DagModel.__table__.c},
            )
        )

    def hold_runs(dates: list[datetime], going: datetime | None) -> None:
        settings.Session.remove()
        with engine.begin() as connection:
            connection.execute(runs.delete())
            for date in dates:
                times = dict.fromkeys(
                    ("execution_date", "data_interval_start", "data_interval_end", "start_date"), date
                )
                state = {
                    "state": "running" if date == going else "success",
                    "end_date": None if date == going else date,
                }
                names = {"dag_id": dag_id, "run_id": f"scheduled__{date.isoformat()}", "run_type": "scheduled"}
                connection.execute(
                    runs.insert().values(external_trigger=False, log_template_id=1, **names, **times, **state)
                )

    settings.Session.remove()
    settings.Session.configure(bind=engine)
    try:
        yield hold_runs
    finally:
        settings.Session.remove()
        settings.Session.configure(bind=settings.engine)
        engine.dispose()
