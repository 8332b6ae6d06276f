"""What `rebuild` reports."""

import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from dbt_lineage_guard.model.findings import Coverage


class Period(NamedTuple):
    """Both days are in it."""

    start: datetime.date
    end: datetime.date


class StepWarning(Struct, frozen=True):
    kind: Literal["unsafe-to-repeat", "keeps-old-rows", "ignores-dates", "needs-dates", "unknown-job", "also-clears"]
    message: str


class Step(Struct, frozen=True, kw_only=True):
    # From 1. Steps of one level may run side by side.
    level: int
    # None for dbt nodes that no job builds.
    job: str | None
    nodes: tuple[str, ...] = ()
    command: str
    # Every job that it stands for: Cosmos has one for each node.
    jobs: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    warnings: tuple[StepWarning, ...] = ()


class RebuildResult(Struct, frozen=True, kw_only=True):
    target: str
    start: datetime.date | None
    end: datetime.date | None
    airflow_version: str | None
    steps: tuple[Step, ...]
    cycles: tuple[tuple[str, ...], ...] = ()
    unknown_jobs: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    coverage: Coverage
    warnings: tuple[str, ...] = ()
