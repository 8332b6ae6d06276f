"""Impact, rebuild and plan."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from dbt_lineage_guard.api._loading import load_folder, workspace_of
from dbt_lineage_guard.features.impact.plan.results import PlanGraph, PlanResult
from dbt_lineage_guard.features.impact.rebuild.results import Period, RebuildResult, Step
from dbt_lineage_guard.features.impact.results import EVENTS, Event, ImpactResult
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = ["ImpactResult", "PlanResult", "RebuildResult", "Step", "impact", "plan", "rebuild"]


def impact(
    folder: str | Path = ".",
    *,
    target: str,
    event: Event | None = None,
    upstream: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ImpactResult:
    """What an event, by default a rerun, does to the data and the schedule; or where the data comes from."""
    if upstream and event:
        raise InputError("--event says what happens downstream, so it cannot go with --upstream")
    if event not in (None, *EVENTS):
        raise InputError(f"the event must be one of {', '.join(EVENTS)}, not {event!r}")
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.features.impact.steps import impact

    return impact(loaded, target, None if upstream else event or "rerun")


def rebuild(
    folder: str | Path = ".",
    *,
    target: str,
    start: date | None = None,
    end: date | None = None,
    full_refresh: bool = False,
    downstream_only: bool = False,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> RebuildResult:
    """The steps that build the target and all that follows from it again. Nothing is run.

    `start` and `end` are the first and the last day whose data is wrong.
    """
    if (start is None) != (end is None):
        raise InputError("--from and --to go together")
    if start and end and not start <= end < date.max:
        raise InputError(f"--from {start} and --to {end} are no range of days")
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    from dbt_lineage_guard.features.impact.rebuild.steps import Request, rebuild

    return rebuild(loaded, target, Request(Period(start, end), full_refresh, downstream_only))


def plan(
    folder: str | Path = ".",
    *,
    graph: PlanGraph = "jobs",
    workers: int | None = None,
    add_edges: Sequence[tuple[str, str]] = (),
    remove_edges: Sequence[tuple[str, str]] = (),
    target: str | None = None,
    by: str | None = None,
    day: date | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> PlanResult:
    """Levels, the critical path and slack. Each edge is the earlier node's name and the later one's.

    With a `target`, it says when that is ready, against a time such as `by="07:00"`, and what held it on a given `day`.
    """
    if (by or day) and not target:
        raise InputError("--by and --day need a TARGET")
    if target and graph == "dbt":
        raise InputError("dbt's graph has no start times, so --graph dbt takes no TARGET")
    if graph not in ("jobs", "dbt"):
        raise InputError(f"the graph must be jobs or dbt, not {graph!r}")
    if workers is not None and workers < 1:
        raise InputError("--workers must be at least 1")
    from dbt_lineage_guard.features.impact.plan.steps import Question, plan_dbt, plan_jobs
    from dbt_lineage_guard.model.deadlines import parse_deadline

    question = Question(workers, add_edges, remove_edges, target, parse_deadline(by) if by else None, day)
    if graph == "dbt":
        return plan_dbt(workspace_of(folder), LoadOptions(airflow_python, use_cache, progress), question)
    return plan_jobs(load_folder(folder, airflow_python, use_cache, progress), question)
