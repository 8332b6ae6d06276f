"""Suggestions, the decisions about them, and what applying them did."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.findings import Cause, Coverage, Finding
from dbt_lineage_guard.model.job_ids import JobId

Kind = Literal[
    "edge",
    "task-sensor",
    "table-sensor",
    "file-sensor",
    "freshness-gate",
    "asset-condition",
    "trigger-wait",
    "trigger-rule",
    "sensor-repair",
    "dbt-ref",
    "dbt-build",
    "advice",
]


class Price(Struct, frozen=True):
    # How much deeper the reader's DAG gets.
    levels_added: int = 0
    # How many more jobs, in any DAG, run one after another before the reader can start.
    steps_later: int = 0
    # The least time by which the awaited run starts before the reader's. Only a writer slower than that delays it.
    # It is negative where the reader needs a run that starts after its own.
    head_start_seconds: int | None = None
    # How much later the reader starts by the recorded durations, if the DAGs start together.
    seconds_later: float | None = None


class Suggestion(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    # The writing and the reading job.
    upstream: JobId | None
    downstream: JobId | None
    # The ids of the findings that it closes, and those findings.
    findings: tuple[str, ...]
    execution_delta_seconds: int | None = None
    code: str | None = None
    summary: str
    evidence: tuple[Finding, ...] = ()
    price: Price | None = None
    cautions: tuple[str, ...] = ()
    # Suggestions that cannot be accepted together with it, and those that it counts on.
    conflicts: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    decision: Literal["accepted"] | None = None
    # The ids of the causes of its findings, the most harmful first.
    causes: tuple[str, ...] = ()


class SuggestResult(Struct, frozen=True):
    suggestions: tuple[Suggestion, ...]
    coverage: Coverage
    warnings: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()


class Decided(Struct, frozen=True):
    path: str
    decisions: tuple[Decision, ...]
    warnings: tuple[str, ...] = ()


class BaselineResult(Struct, frozen=True):
    path: str
    findings: int
    coverage: Coverage
    warnings: tuple[str, ...] = ()


class ManualStep(Struct, frozen=True):
    suggestion: str
    path: str
    reason: str
    code: str


class ApplyResult(Struct, frozen=True):
    # Ids of suggestions, and paths of files. With `written` false they are only previewed.
    applied: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    written: bool = False
    diff: str = ""
    manual: tuple[ManualStep, ...] = ()
    warnings: tuple[str, ...] = ()
    # For a pull request, in Markdown.
    description: str = ""


class TableSensor(Struct, frozen=True):
    relation: str
    task_id: str
    connection: str
    sql: str
    readers: tuple[str, ...]
    # For a table over files: those that it waits for. It then has no connection and no SQL.
    files: str | None = None


class SensorsResult(Struct, frozen=True):
    sensors: tuple[TableSensor, ...]
    # A Python module with one function for each.
    code: str
    warnings: tuple[str, ...] = ()
