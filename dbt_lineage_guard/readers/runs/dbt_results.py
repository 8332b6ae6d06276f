"""dbt's run_results.json and sources.json, kept from many runs."""

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

import msgspec
from msgspec import Struct

from dbt_lineage_guard.model.runs import DAY, NodeRun, SourceCheck
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.runs.streams import files_matching, json_objects, pieces_of
from dbt_lineage_guard.readers.runs.tally import Tally

_PERIODS = {"minute": 60, "hour": 3600, "day": DAY}
_COMMANDS_THAT_RUN_NODES = (None, "build", "run", "seed", "snapshot", "test", "retry")


class _Phase(Struct):
    name: str = ""
    started_at: datetime | None = None
    completed_at: datetime | None = None


class _Age(Struct):
    count: int | None = None
    period: str | None = None


class _Criteria(Struct):
    warn_after: _Age | None = None
    error_after: _Age | None = None


class _Result(Struct):
    unique_id: str
    status: str = ""
    execution_time: float | None = None
    timing: list[_Phase] = []
    max_loaded_at: datetime | None = None
    snapshotted_at: datetime | None = None
    criteria: _Criteria = msgspec.field(default_factory=_Criteria)


class _Artifact(Struct):
    results: list[_Result] = []
    args: dict[str, Any] | None = None


def dbt_results(workspace: Workspace, tally: Tally) -> Iterator[NodeRun | SourceCheck]:
    seen: set[int] = set()
    for path in files_matching(workspace.settings.runs.dbt_results, workspace):
        name = tally.opened(path)
        for line, document in json_objects(pieces_of(path, name, tally), name, tally):
            try:
                artifact = msgspec.convert(document, _Artifact)
            except msgspec.ValidationError as error:
                tally.note("cut-off", f"{name}:{line} ({error})")
                continue
            for record in _records(artifact):
                tally.records += 1
                if hash(record) in seen:
                    tally.note("duplicate", name)
                else:
                    seen.add(hash(record))
                    yield record


def _records(artifact: _Artifact) -> Iterator[NodeRun | SourceCheck]:
    has_run = (artifact.args or {}).get("which") in _COMMANDS_THAT_RUN_NODES
    for result in artifact.results:
        if result.max_loaded_at and result.snapshotted_at:
            ages = (result.criteria.error_after, result.criteria.warn_after)
            allowed = (age.count * _PERIODS[age.period] for age in ages if age and age.count and age.period in _PERIODS)
            loaded, checked = _seconds(result.max_loaded_at), _seconds(result.snapshotted_at)
            yield SourceCheck(result.unique_id, loaded, checked, next(allowed, None))
        elif has_run and result.status.lower() in ("success", "pass", "warn"):
            for phase in result.timing:
                if phase.name == "execute" and phase.started_at and phase.completed_at:
                    start, end = _seconds(phase.started_at), _seconds(phase.completed_at)
                    yield NodeRun(result.unique_id, start, end, result.execution_time or end - start)


def _seconds(moment: datetime) -> float:
    """An empty source was last loaded in the year 1, which has no timestamp on some systems."""
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() if 1970 < moment.year < 2100 else 0
