"""Loads the DAGs in a thread, so that Airflow starts while the dbt projects are opened and their SQL is read."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.readers.dbt.projects import OpenedProject

# It gets a function that waits for the projects, and one to call if it has started Airflow.
LoadDags = Callable[[Callable[[], Sequence[OpenedProject]], Callable[[], None]], DagExport]


class DagsBeside:
    """The two threads take turns until Airflow runs, since the main one would otherwise starve the other."""

    def __init__(self, load: LoadDags) -> None:
        self._load, self._thread = load, ThreadPoolExecutor(1)
        self._projects: Future[Sequence[OpenedProject]] = Future()
        self._is_idle, self._has_started_or_ended = Event(), Event()

    def __enter__(self) -> "DagsBeside":
        self._export = self._thread.submit(self._load, self._awaited_projects, self._on_start_or_end)
        self._export.add_done_callback(lambda _: self._on_start_or_end())
        try:
            self._is_idle.wait()
        except BaseException:  # Ctrl-C must not leave the thread waiting for the projects.
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        self._projects.cancel()
        self._thread.shutdown()

    def supply(self, projects: Sequence[OpenedProject]) -> None:
        """Returns once it is known whether the cache has the DAGs."""
        self._projects.set_result(projects)
        self._has_started_or_ended.wait()

    def is_loading(self) -> bool:
        return not self._export.done()

    def export(self) -> DagExport:
        return self._export.result()

    def _awaited_projects(self) -> Sequence[OpenedProject]:
        self._is_idle.set()
        return self._projects.result()

    def _on_start_or_end(self) -> None:
        self._is_idle.set()
        self._has_started_or_ended.set()
