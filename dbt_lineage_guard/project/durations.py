"""How long dbt nodes and jobs take."""

from collections.abc import Sequence
from typing import NamedTuple

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.known_columns import artifacts_named
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.readers.dbt.run_results import read_run_results


class Durations(NamedTuple):
    seconds: dict[str, float]
    # How many nodes dbt ran at once.
    threads: int = 1
    warnings: tuple[str, ...] = ()


def node_durations(workspace: Workspace, opened: Sequence[OpenedProject]) -> Durations:
    """dbt rewrites run_results.json all the time, so a damaged one is named and passed over."""
    found = Durations({})
    for path in filter(None, artifacts_named("run_results.json", workspace, opened)):
        try:
            results = [result for result in read_run_results(path).executed if result.succeeded]
        except InputError as error:
            found = found._replace(warnings=(*found.warnings, f"{error}. Its durations were not used."))
            continue
        found.seconds.update((result.unique_id, result.execution_time) for result in results if result.execution_time)
        found = found._replace(threads=max(found.threads, len({result.thread_id for result in results} - {"main"})))
    if workspace.has_run_records:
        from dbt_lineage_guard.project.observations.records import node_seconds

        found.seconds.update(node_seconds(workspace))  # Many runs outrank the last one.
    return found


def job_durations(loaded: Loaded) -> Durations:
    """A job's own record, or else what its dbt nodes took, if most of them are on record."""
    nodes = node_durations(loaded.workspace, loaded.opened)
    seconds: dict[str, float] = {}
    for key, job in loaded.assembled.pipeline.jobs.items():
        own = job.dbt_nodes | job.dbt_tests
        times = sorted(nodes.seconds[node] for node in own if node in nodes.seconds)
        if job.seconds is not None:
            seconds[key] = job.seconds
        elif len(times) > len(job.dbt_nodes) / 2:
            seconds[key] = max(times[-1], sum(times) / nodes.threads)
    return nodes._replace(seconds=seconds)
