"""`check` and `jobs`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.check.baseline_file import read_baseline
from dbt_lineage_guard.features.check.decisions_file import decision_locations, read_decisions
from dbt_lineage_guard.features.check.results import CheckResult, JobsResult
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Cause, Coverage, Finding
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.phrases import did_you_mean, listed
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_NAME
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.flows import exposures_of, flows_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.causes import causes_of
from dbt_lineage_guard.reconciler.decided import adopted_among, rejected_among
from dbt_lineage_guard.reconciler.downstream import Downstream
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of, is_taken_on_trust
from dbt_lineage_guard.reconciler.ownership import are_different_teams
from dbt_lineage_guard.reconciler.reconcile import apply_severities, reconcile
from dbt_lineage_guard.reconciler.rules.stale_decision import stale_decisions
from dbt_lineage_guard.reconciler.summaries import disagreements, job_summaries
from dbt_lineage_guard.reconciler.unknowns import lineage_of, unknowns_by_job


class Filters(NamedTuple):
    teams: Sequence[str] = ()
    dags: Sequence[str] = ()


def check(loaded: Loaded, filters: Filters) -> CheckResult:
    return check_graphs(loaded, graphs_of(loaded.assembled.pipeline), filters)


def check_graphs(loaded: Loaded, graphs: Graphs, filters: Filters) -> CheckResult:
    """The findings that the filters, the decisions and the baseline leave, and their causes."""
    result = unrejected_result(loaded, graphs, filters)
    adopted = adopted_among(result.findings, read_baseline(loaded.workspace.root))
    shown = tuple(finding for finding in result.findings if finding.id not in adopted)
    return replace(result, findings=shown, baselined=len(adopted), causes=ranked_causes(shown, loaded, graphs))


def unrejected_result(loaded: Loaded, graphs: Graphs, filters: Filters) -> CheckResult:
    """The result before the baseline is applied, and without causes."""
    refuse_unknown_filters(loaded, *filters)
    decisions, coverage = read_decisions(loaded.workspace.root), coverage_of(loaded, graphs)
    wanted = filter_findings(all_findings(loaded, graphs, coverage, decisions), graphs.pipeline, filters)
    rejected = rejected_among(wanted, decisions, date.today())
    undecided = tuple(finding for finding in wanted if finding.id not in rejected)
    warnings = (*_warnings(loaded, graphs), *_deadline_warnings(loaded, graphs))
    return CheckResult(undecided, coverage, warnings, rejected=len(rejected))


def ranked_causes(findings: Sequence[Finding], loaded: Loaded, graphs: Graphs) -> tuple[Cause, ...]:
    if not findings:
        return ()
    lineages = loaded.assembled.lineages
    flows = FlowGraph(flows_of(graphs.pipeline, lineages), graphs.pipeline.tables)
    downstream = Downstream(flows, list(exposures_of(lineages)), graphs)
    return causes_of(findings, graphs, downstream.reach_of)


def all_findings(
    loaded: Loaded, graphs: Graphs, coverage: Coverage, decisions: Mapping[str, Decision]
) -> tuple[Finding, ...]:
    levels, locations = loaded.workspace.settings.rules, decision_locations(loaded.workspace.root, decisions)
    findings = reconcile(graphs, levels)
    stale = stale_decisions(decisions, findings if coverage.is_complete else None, date.today(), locations)
    return apply_severities([*findings, *stale], levels)


def filter_findings(findings: Sequence[Finding], pipeline: Pipeline, filters: Filters) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if _is_wanted(finding, pipeline, *filters))


def list_jobs(loaded: Loaded, dags: Sequence[str] = ()) -> JobsResult:
    graphs = graphs_of(loaded.assembled.pipeline)
    refuse_unknown_filters(loaded, (), dags)
    jobs = (job for job in job_summaries(graphs) if is_dag_wanted(graphs.pipeline.jobs[job.job].dag, dags))
    differing = (
        disagreement
        for disagreement in disagreements(graphs)
        if is_dag_wanted(graphs.pipeline.jobs[disagreement.job].dag, dags)
    )
    return JobsResult(tuple(jobs), coverage_of(loaded, graphs), _warnings(loaded, graphs), tuple(differing))


def is_dag_wanted(dag: str | None, patterns: Sequence[str]) -> bool:
    return not patterns or any(dag is not None and fnmatchcase(dag, pattern) for pattern in patterns)


def _is_wanted(finding: Finding, pipeline: Pipeline, teams: Sequence[str], dags: Sequence[str]) -> bool:
    is_teams = not teams or any(finding.team and not are_different_teams(finding.team, team) for team in teams)
    return is_teams and is_dag_wanted(pipeline.jobs[finding.job].dag if finding.job in pipeline.jobs else None, dags)


def refuse_unknown_filters(loaded: Loaded, teams: Sequence[str], dags: Sequence[str]) -> None:
    """Raises InputError for a team or DAG that does not exist, which would give a green result that checked nothing."""
    pipeline = loaded.assembled.pipeline
    for pattern in dags:
        if not any(fnmatchcase(dag, pattern) for dag in pipeline.dags) and not loaded.export.failures:
            raise InputError(f"--dag {pattern}: no DAG has that name.{did_you_mean(pattern, pipeline.dags)}")
    if teams:
        of_jobs = (job.team_for(read) for job in pipeline.jobs.values() for read in (None, *job.reads))
        known = {
            *loaded.workspace.settings.teams,
            *filter(None, [*of_jobs, *(t.team for t in pipeline.tables.values())]),
        }
        for team in teams:
            if all(are_different_teams(team, other) for other in known) and not loaded.export.failures:
                raise InputError(f"--team {team}: no team has that name.{did_you_mean(team, known)}")


def coverage_of(loaded: Loaded, graphs: Graphs, unknowns: dict[JobId, list[Unknown]] | None = None) -> Coverage:
    """Counts what was understood. `unknowns` are each job's, for a caller that has them already."""
    pipeline = graphs.pipeline
    counts = Counter(lineage_of(pipeline.jobs[key], own) for key, own in (unknowns or unknowns_by_job(graphs)).items())
    models = [(project, key) for project in loaded.projects for key in project.sql if key.startswith("model.")]
    built = {node for job in pipeline.jobs.values() for node in job.dbt_nodes}
    unchecked = sum(is_taken_on_trust(need, graphs) for need in graphs.needs)
    return Coverage(
        dags=len(pipeline.dags),
        jobs=len(pipeline.jobs),
        jobs_understood=counts["known"] + counts["none"],
        jobs_partial=counts["partial"],
        jobs_unknown=counts["unknown"],
        models=len(models),
        models_parsed=sum(project.sql[key].body.is_parsed for project, key in models),
        reads_checked=len(graphs.needs) - unchecked,
        failed_files=loaded.export.failures,
        nothing_to_check=_why_nothing_to_check(loaded),
        reads_unchecked=unchecked,
        models_built=sum(key in built or project.nodes[key].materialized == "ephemeral" for project, key in models),
        not_production=loaded.not_production,
    )


def _why_nothing_to_check(loaded: Loaded) -> str | None:
    pipeline, airflow = loaded.assembled.pipeline, loaded.workspace.settings.airflow
    if not airflow.export and not as_tuple(airflow.dags):
        return f"no DAG folder was found. Name one under `airflow.dags` in {CONFIG_NAME}, or use -C."
    if not pipeline.dags:
        return f"no DAGs were found in {airflow.export or listed(as_tuple(airflow.dags))}."
    if not any(job.reads or job.writes or job.defines or job.guards or job.inspects for job in pipeline.jobs.values()):
        return "no job is known to read or write a table. `lineage-guard jobs` says why."
    return None


def _warnings(loaded: Loaded, graphs: Graphs) -> tuple[str, ...]:
    return (*loaded.warnings, *_cycle_warnings(graphs), *_unreadable_sql_warnings(loaded, graphs))


def _deadline_warnings(loaded: Loaded, graphs: Graphs) -> Iterator[str]:
    if loaded.workspace.settings.deadlines:
        from dbt_lineage_guard.project.readiness import deadline_warnings

        yield from deadline_warnings(loaded, graphs)


def _cycle_warnings(graphs: Graphs) -> Iterator[str]:
    for cycle in graphs.data.view_cycles:
        location = graphs.pipeline.views[cycle[0]].location or "The run records"
        yield f"{location}: these views form a cycle, which no database accepts: {', '.join(map(str, cycle))}."


def _unreadable_sql_warnings(loaded: Loaded, graphs: Graphs) -> Iterator[str]:
    """Names the SQL that does not parse. Unlike SQL that is put together at run time, it may be a mistake."""
    of_tasks = [
        f"{job.location}: in {job.id}, {unknown.reason}."
        for job in graphs.pipeline.jobs.values()
        for unknown in job.unknowns
        if unknown.kind == "unreadable" and not unknown.place
    ]
    of_nodes = [
        f"{project.path_of(project.nodes[key])}: {unknown.reason}."
        for project in loaded.projects
        for key, sql in project.sql.items()
        for unknown in sql.body.unknown[:1]
        if unknown.kind == "unreadable" and project.nodes[key].package == project.name
    ]
    problems = [*of_tasks, *of_nodes]
    yield from problems[:5]
    if len(problems) > 5:
        yield f"{len(problems) - 5} more pieces of SQL cannot be read; `lineage-guard jobs` names them."
