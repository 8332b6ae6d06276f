"""Every try of the task instances that changed since some time, from Airflow's REST API."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.runs import PulledTry, time_text
from dbt_lineage_guard.readers.runs.airflow_api import AirflowApi, NotFoundError
from dbt_lineage_guard.system.programs import Progress

T = TypeVar("T")
# A server may give fewer.
_PAGE = 100


class _DagRun(Struct, frozen=True):
    dag_id: str
    dag_run_id: str
    data_interval_end: str | None = None
    logical_date: str | None = None
    run_after: str | None = None


class Puller:
    def __init__(self, api: AirflowApi, since: float, progress: Progress) -> None:
        self._api, self._progress = api, progress
        self._changed = {"updated_at_gte": time_text(since)}

    def tries(self) -> Iterator[PulledTry]:
        listed, _ = self._all("dags/~/dagRuns", "dag_runs", _DagRun, order_by="id", **self._changed)
        runs = {(run.dag_id, run.dag_run_id): run for run in listed}
        for instance in self._instances(list(runs)):
            run = runs.get((instance.dag_id, instance.dag_run_id))
            dates = {
                "data_interval_end": run and run.data_interval_end,
                "logical_date": run.logical_date if run else instance.logical_date,
                "run_after": run.run_after if run else instance.run_after,
            }
            yield from (replace(attempt, **dates) for attempt in (*self._earlier_tries(instance), instance))

    def _instances(self, runs: list[tuple[str, str]]) -> list[PulledTry]:
        order = {} if self._api.is_2 else {"order_by": "id"}
        path = "dags/~/dagRuns/~/taskInstances"
        listed, total = self._all(path, "task_instances", PulledTry, **order, **self._changed)
        found = {attempt.key: attempt for attempt in listed}
        # Airflow 2 pages them in no fixed order, so a busy server may give some twice and others never.
        if len(found) < total:
            for dag, run in runs:
                with suppress(NotFoundError):
                    own, _ = self._all(f"{_path_of(dag, run)}/taskInstances", "task_instances", PulledTry, **order)
                    found |= {attempt.key: attempt for attempt in own}
        return list(found.values())

    def _earlier_tries(self, instance: PulledTry) -> list[PulledTry]:
        """Without them, a writer that was cleared and run again would seem to have been late."""
        was_cleared = instance.state is None and instance.try_number > 0
        if instance.try_number < 2 and not was_cleared:
            return []
        path = f"{_path_of(instance.dag_id, instance.dag_run_id)}/taskInstances/{quote(instance.task_id, safe='')}"
        try:
            page = self._api.get(f"{path}{f'/{instance.map_index}' if instance.map_index >= 0 else ''}/tries")
        except NotFoundError:
            return []
        return self._converted(page.get("task_instances"), PulledTry)

    def _all(self, path: str, key: str, kind: type[T], **query: object) -> tuple[list[T], int]:
        """The items, and how many the server said that there are."""
        items: list[T] = []
        while True:
            page = self._api.get(path, limit=_PAGE, offset=len(items), **query)
            found, total = self._converted(page.get(key), kind), page.get("total_entries")
            items += found
            total = total if isinstance(total, int) else len(items) + bool(found)
            self._progress(f"Pulled {len(items):,} of {total:,} {key.replace('_', ' ')}")
            if not found or len(items) >= total:
                return items, total

    def _converted(self, items: Any, kind: type[T]) -> list[T]:
        try:
            return msgspec.convert(items, list[kind])  # type: ignore[valid-type]
        except msgspec.ValidationError as error:
            raise InputError(f"{self._api.url}: its answer is not what Airflow's API gives: {error}") from None


def _path_of(dag: str, run: str) -> str:
    return f"dags/{quote(dag, safe='')}/dagRuns/{quote(run, safe='')}"
