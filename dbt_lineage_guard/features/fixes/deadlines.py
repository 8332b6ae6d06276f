"""Warns of the waits that would make a table or a job miss its deadline."""

from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.fixes.planner.planning import Planned
from dbt_lineage_guard.features.fixes.planner.trial import changed
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.readiness import find_goal, missed_deadlines
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of


def deadline_cautions(plan: Sequence[Planned], loaded: Loaded, graphs: Graphs) -> Iterator[tuple[str, str]]:
    """The id of each fix on the way to a deadline that is met today and missed with the plan, with a caution."""
    steps = [step for step in plan if not step.rules_out]
    if not (loaded.workspace.settings.deadlines and steps):
        return
    after = graphs_of(changed(graphs.pipeline, (change for step in steps for change in step.fix.changes)))
    missed_today = {missed.goal for missed in missed_deadlines(loaded, graphs)}
    for goal, deadline, ready in missed_deadlines(loaded, after):
        last_jobs = () if goal in missed_today else find_goal(goal, loaded, after).jobs
        for step in steps:
            reader = step.fix.downstream
            if reader and any(reader == job or after.schedule.paths.leads(reader, job) for job in last_jobs):
                yield (
                    step.id,
                    f"With the suggested waits, {goal} is usually ready at {ready}, after its deadline of {deadline}.",
                )
