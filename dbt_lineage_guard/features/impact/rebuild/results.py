"""What `rebuild` reports."""

import datetime
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.job_ids import JobId

WarningKind = Literal[
    "unsafe-to-repeat",
    "keeps-old-rows",
    "ignores-dates",
    "needs-dates",
    "unknown-job",
    "also-clears",
    "wider-range",
    "no-full-refresh",
    "one-run-at-a-time",
    "starts-dags",
]


class Period(Struct, frozen=True):
    """Both days are in it. None is no bound."""

    first: datetime.date | None = None
    last: datetime.date | None = None


class StepWarning(Struct, frozen=True):
    kind: WarningKind
    message: str
    # The data would be wrong afterwards, so the script does not start until a person has seen to it.
    stops_script: bool = False


class Rerun(Struct, frozen=True):
    """Tasks that are repeated, in this order, in each of some recorded runs of their DAG."""

    dag: str
    tasks: tuple[str, ...]
    # The days of the runs' logical dates, or None for the latest run alone.
    runs: Period | None


class Step(Struct, frozen=True, kw_only=True):
    # From 1. Steps of one level may run side by side.
    level: int
    # None for dbt nodes that no job builds.
    job: JobId | None
    nodes: tuple[str, ...] = ()
    command: str
    # Every job that it stands for: Cosmos has one for each node.
    jobs: tuple[JobId, ...] = ()
    relations: tuple[str, ...] = ()
    warnings: tuple[StepWarning, ...] = ()
    # What the script has Airflow repeat. `command` is then the nearest that Airflow's own command line comes to it.
    reruns: tuple[Rerun, ...] = ()


class RebuildResult(Struct, frozen=True, kw_only=True):
    target: str
    start: datetime.date | None
    end: datetime.date | None
    airflow_version: str | None
    steps: tuple[Step, ...]
    # The tests of what the steps rebuild.
    tests: tuple[Step, ...] = ()
    cycles: tuple[tuple[str, ...], ...] = ()
    unknown_jobs: tuple[JobId, ...] = ()
    cautions: tuple[str, ...] = ()
    coverage: Coverage
    warnings: tuple[str, ...] = ()
