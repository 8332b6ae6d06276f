"""`rebuild`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from dbt_lineage_guard.features.impact.comparison import cautions
from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.features.impact.rebuild import dbt_commands, dbt_steps, task_steps
from dbt_lineage_guard.features.impact.rebuild.builds import Build, Builds
from dbt_lineage_guard.features.impact.rebuild.order import (
    Batch,
    Group,
    batches_of,
    builders_of,
    in_order,
    running_flows,
)
from dbt_lineage_guard.features.impact.rebuild.periods import ALL_DAYS, period_text
from dbt_lineage_guard.features.impact.rebuild.repairs import Repair, repairs_for
from dbt_lineage_guard.features.impact.rebuild.results import Period, RebuildResult, Step, StepWarning
from dbt_lineage_guard.features.impact.spread import cycles_in
from dbt_lineage_guard.features.impact.steps import impact_graphs_of, subject_of
from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.project.load import Loaded


class Request(NamedTuple):
    # The days of data that were wrong.
    period: Period = ALL_DAYS
    full_refresh: bool = False
    # The target is right again, and only what follows it is not.
    downstream_only: bool = False


class _Rebuild(NamedTuple):
    """What the steps are made from."""

    loaded: Loaded
    request: Request
    builds: Builds
    repairs: Mapping[str, Repair]
    # Node id -> its project.
    projects: Mapping[str, DbtProject]

    def usual_command(self, build: Build) -> DbtCommand:
        return dbt_steps.usual_command(build, self.projects[build.flow.id], self.loaded)

    def refreshes(self, build: Build) -> bool:
        is_incremental = build.node is not None and build.node.materialized == "incremental"
        return self.request.full_refresh and is_incremental and not dbt_steps.why_no_full_refresh(build, self.builds)


def rebuild(loaded: Loaded, typed: str, request: Request) -> RebuildResult:
    graphs = impact_graphs_of(loaded)
    target, trace, own_cautions = subject_of(typed, graphs, loaded)
    own = {flow.id for flow in target.flows(graphs)}
    later = graphs.flows.after(target.relations, trace.narrowing.flows if trace else None).keys()
    affected = _without_doubles(later - own if request.downstream_only else later | own, graphs)
    graph, order = in_order(affected, graphs)
    flows = [graphs.flows.flows[key] for key in order]
    projects = {
        key: project for project in graphs.projects for key, node in project.nodes.items() if node.is_built_here
    }
    running = [graphs.flows.flows[key] for key in running_flows(order, graph, own, projects, graphs)]
    builds = Builds(graphs, builders_of(running, graphs), _day_mixing_judge(flows, loaded))
    repairs = repairs_for(flows, own, dict.fromkeys(target.relations, request.period), builds)
    context = _Rebuild(loaded, request, builds, repairs, projects)

    groups = {flow.id: _group(builds.of(flow), context) for flow in running if repairs[flow.id].how != "nothing"}
    steps = [_step(batch, context) for batch in batches_of(graph, order, groups, graphs)]
    if target.kind == "job" and not own and not request.downstream_only:
        job = graphs.graphs.pipeline.jobs[target.jobs[0]]
        steps = [_task_step(1, job, [], [Repair("runs" if job.days else "once", request.period)], context)]
    near = {job for step in steps for job in step.jobs}
    return RebuildResult(
        target=target.name,
        start=request.period.first,
        end=request.period.last,
        airflow_version=loaded.export.airflow_version or None,
        steps=tuple(steps),
        tests=tuple(_test_steps(steps, context)),
        cycles=cycles_in(affected, graphs),
        unknown_jobs=tuple(sorted(graphs.unknown)),
        cautions=(*own_cautions, *cautions(graphs, near, "need to run again too")),
        coverage=graphs.coverage,
        warnings=loaded.warnings,
    )


def _without_doubles(affected: Collection[str], graphs: ImpactGraphs) -> set[str]:
    """Where only run records show that a job builds a model, the job's step stands for the model's."""
    flows = [graphs.flows.flows[key] for key in affected]
    by_jobs = {relation for flow in flows if flow.kind == "job" for relation in flow.writes}
    return {flow.id for flow in flows if flow.kind != "node" or flow.jobs or flow.writes[0] not in by_jobs}


def _day_mixing_judge(flows: Sequence[Flow], loaded: Loaded) -> Callable[[Flow], bool]:
    """Says whether a flow keeps days apart. No SQL is read until it is asked."""

    @cache
    def texts() -> dict[str, list[tuple[str, str]]]:
        from dbt_lineage_guard.project.sql_texts import sql_texts  # Jinja and sqlglot are slow to import.

        found: dict[str, list[tuple[str, str]]] = {}
        for text in sql_texts(loaded, only={relation for flow in flows for relation in flow.writes}):
            found.setdefault(text.node or text.job or "", []).append(
                ("" if text.is_sketch else text.text, text.dialect)
            )
        return found

    def keeps_days_apart(flow: Flow) -> bool:
        from dbt_lineage_guard.code.sql.day_mixing import keeps_days_apart

        own = texts().get(flow.id)
        return bool(own) and not flow.is_partial and all(keeps_days_apart(*text) for text in own or ())

    return keeps_days_apart


def _group(build: Build, context: _Rebuild) -> Group:
    """Flows with the same group are run in the same way."""
    repair = context.repairs[build.flow.id]
    job = build.job.id if build.job else ""
    if build.node is None:
        return "task", job
    usual = context.usual_command(build)
    needs_airflow = dbt_commands.needs_airflow(usual) or (build.job is not None and build.job.traits.cuts_dates)
    by_airflow = repair.how == "latest" or (repair.how != "batches" and needs_airflow)
    if by_airflow or (repair.how == "runs" and not dbt_steps.days_to_build(build, repair, usual)):
        return "task", job
    # Cosmos has a job for each node.
    runner = build.job.dag if build.job and usual.node_id else job
    days = period_text(repair.days) if repair.how != "once" and not context.refreshes(build) else ""
    is_spared = context.request.full_refresh and dbt_steps.why_no_full_refresh(build, context.builds) is not None
    way = repr((usual.vars, usual.target, usual.environment, usual.full_refresh, is_spared))
    return "dbt", context.projects[build.flow.id].name, runner, repair.how if days else "once", days, way


def _step(batch: Batch, context: _Rebuild) -> Step:
    builds = [context.builds.of(flow) for flow in batch.flows]
    repairs = [context.repairs[flow.id] for flow in batch.flows]
    if batch.group[0] == "task":
        assert builds[0].job is not None
        return _task_step(batch.level, builds[0].job, builds, repairs, context)
    refreshes = any(map(context.refreshes, builds))
    project, period = context.projects[batch.flows[0].id], context.request.period
    work = dbt_steps.DbtWork(project, builds, repairs[0], context.usual_command(builds[0]), refreshes)
    jobs = tuple(dict.fromkeys(build.job.id for build in builds if build.job))
    return Step(
        level=batch.level,
        job=next(iter(jobs), None),
        nodes=tuple(flow.id for flow in batch.flows),
        command=dbt_steps.dbt_command(work, period),
        jobs=jobs,
        relations=_written(builds),
        warnings=(*dbt_steps.dbt_warnings(work, period), *_shared_warnings(builds, repairs, context)),
    )


def _task_step(level: int, job: Job, builds: Sequence[Build], repairs: Sequence[Repair], context: _Rebuild) -> Step:
    graphs, is_airflow_2 = context.builds.graphs, context.loaded.export.airflow_version.startswith("2")
    reruns = task_steps.reruns_of(job, repairs)
    tasks = [other.task for other in graphs.graphs.schedule.tasks[job.dag]]
    warnings = [
        *task_steps.repeat_warnings(job, builds, graphs),
        *task_steps.date_warnings(repairs, context.request.period),
        *task_steps.command_warnings(reruns[0], tasks, is_airflow_2=is_airflow_2),
        *_shared_warnings(builds, repairs, context),
    ]
    if undated := [build for build in builds if build.node and context.repairs[build.flow.id].how == "once"]:
        work = dbt_steps.DbtWork(
            context.projects[undated[0].flow.id], undated, Repair("once"), DbtCommand("run"), False
        )
        warnings += dbt_steps.dbt_warnings(work, ALL_DAYS)
    return Step(
        level=level,
        job=job.id,
        nodes=tuple(build.flow.id for build in builds if build.node),
        command=task_steps.nearest_command(job, reruns[0], is_airflow_2=is_airflow_2),
        jobs=(job.id,),
        relations=_written(builds),
        warnings=tuple(warnings),
        reruns=reruns,
    )


def _written(builds: Sequence[Build]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(relation) for build in builds for relation in build.flow.writes))


def _shared_warnings(builds: Sequence[Build], repairs: Sequence[Repair], context: _Rebuild) -> Iterator[StepWarning]:
    if widened := next((repair for repair in repairs if repair.widened), None):
        yield StepWarning(
            "wider-range", f"It repeats the {widened.how} {period_text(widened.days)}: {widened.widened}."
        )
    for relation in sorted({relation for repair in repairs for relation in repair.lost}):
        message = (
            f"It reads {relation}, which holds only the latest run's rows, so earlier days cannot be built from it."
        )
        yield StepWarning("keeps-old-rows", message, stops_script=True)
    for build in builds if context.request.full_refresh else ():
        if build.node and (cause := dbt_steps.why_no_full_refresh(build, context.builds)):
            yield StepWarning("no-full-refresh", f"A full refresh of {build.node.name} could lose rows: {cause}.")


def _test_steps(steps: Sequence[Step], context: _Rebuild) -> Iterator[Step]:
    """dbt's tests of the nodes that were built, and the jobs that only test a table that was."""
    graphs, level = context.builds.graphs, max((step.level for step in steps), default=0) + 1
    tested = {parent for node in graphs.nodes.values() if node.kind == "test" for parent in node.parents}
    by_project: dict[str, list[Build]] = {}
    for key in dict.fromkeys(key for step in steps for key in step.nodes if key in tested):
        by_project.setdefault(context.projects[key].name, []).append(context.builds.of(graphs.flows.flows[key]))
    for builds in by_project.values():
        project, nodes = context.projects[builds[0].flow.id], [build.node for build in builds if build.node]
        line = dbt_commands.dbt_line(
            "test", nodes, project, context.usual_command(builds[0]), context.request.period.last
        )
        command = dbt_commands.in_project([line], project)
        yield Step(level=level, job=None, nodes=tuple(node.id for node in nodes), command=command)
    rebuilt = {relation for step in steps for relation in step.relations}
    is_airflow_2 = context.loaded.export.airflow_version.startswith("2")
    for job in graphs.graphs.pipeline.jobs.values():
        if job.role == "test" and not job.dbt_verbs and not rebuilt.isdisjoint(map(str, job.inspects)):
            reruns = task_steps.reruns_of(job, [])
            command = task_steps.nearest_command(job, reruns[0], is_airflow_2=is_airflow_2)
            yield Step(level=level, job=job.id, command=command, jobs=(job.id,), reruns=reruns)
