"""An unmet need gets exactly one finding: the first that applies."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.timing import SEVERITY_OF, timing_of
from dbt_lineage_guard.reconciler.wording import are_different_teams, finding, way_details


def unmet_needs(graphs: Graphs) -> Iterator[Finding]:
    cadence = graphs.schedule.starts.cadence
    may_be_built = any(job.has_unknown_selection and cadence[job.dag] for job in graphs.pipeline.jobs.values())
    for need in graphs.needs:
        if not need.is_met:
            found = _with_writers(need, graphs) if need.writers else _without_writers(need, graphs, may_be_built)
            yield from (_with_records(reported, need, graphs) for reported in found)


def _with_records(found: Finding, need: Need, graphs: Graphs) -> Finding:
    record = graphs.pipeline.records.get(need.job.id, {}).get(found.relation or "")
    if not (record or need.job.observed or need.table.loaded_by):
        return found
    on_the_way = (*found.via, found.relation)
    seen = (edge for edge in need.job.observed if edge.access == "read" and edge.relation in on_the_way)
    return replace(
        found,
        record=record and record.in_brief(),
        observed=max(seen, key=lambda edge: ("static" in edge.sources, edge.last_seen), default=None),
        loaded_by=() if need.writers else need.table.loaded_by,
    )


def _with_writers(need: Need, graphs: Graphs) -> Iterator[Finding]:
    job, paths, starts = need.job, graphs.schedule.paths, graphs.schedule.starts
    if any(paths.is_meant_by_a_broken_sensor(writer, job.id) for writer in need.writers):
        return
    writers = [graphs.pipeline.jobs[key] for key in need.writers if not paths.leads(job.id, key)]
    scheduled = [writer for writer in writers if starts.cadence[writer.dag]] or writers
    owner = need.table.team or _common_team(scheduled)
    crossing = [way for way in need.reads if are_different_teams(job.team_for(way.read), owner)]
    details = way_details(job, (crossing or need.reads)[0], graphs.pipeline)
    report = partial(finding, job=job, relation=need.relation, writers=need.writers, relation_team=owner, **details)

    if drawn := [writer for writer in need.writers if paths.leads(writer, job.id)]:
        message = (
            f"{job.id} comes after {listed(drawn)}, which writes {need.relation}, but can start before that is done"
        )
        yield report(rule="weak-dependency", severity="warning", message=message)
    elif not writers:
        message = f"{job.id} runs before {listed(need.writers)}, so it reads the {need.relation} of the previous run"
        yield report(rule="previous-run-read", severity="warning", message=message)
    else:
        timing = timing_of(job, writers, starts)
        nearest = tuple(writer.id for writer in scheduled if timing != "same-dag" or writer.dag == job.dag)
        what = f"({details['team']}) reads a table of team {owner}" if crossing else f"reads {need.relation}"
        message = f"{job.id} {what}, and nothing waits for it"
        rule = "undeclared-cross-team-read" if crossing else "missing-dependency"
        yield report(rule=rule, severity=SEVERITY_OF[timing], message=message, timing=timing, unawaited=nearest)


def _without_writers(need: Need, graphs: Graphs, may_be_built: bool) -> Iterator[Finding]:
    job, table = need.job, need.table
    crossing = [way for way in need.reads if are_different_teams(job.team_for(way.read), table.team)]
    details = way_details(job, (crossing or need.reads)[0], graphs.pipeline)
    report = partial(finding, job=job, relation=need.relation, relation_team=table.team, source=table.source, **details)
    reads = f"{job.id} reads {need.relation}"
    if table.node:
        doubt = ", unless a job whose selection is unknown does" if may_be_built else ""
        message = f"{reads}, a dbt {table.kind} that no job builds{doubt}"
        yield report(rule="unscheduled-model", severity="info" if may_be_built else "warning", message=message)
    elif table.static:
        return
    elif table.expects_freshness:
        yield report(
            rule="unguarded-external", severity="warning", message=f"{reads}, and nothing checks first that it is fresh"
        )
    elif crossing:
        message = f"{job.id} ({details['team']}) reads a table of team {table.team}, and nothing waits for it"
        yield report(rule="undeclared-cross-team-read", severity="error", message=message)
    else:
        yield report(rule="unknown-producer", severity="warning", message=f"{reads}, which no known job writes")


def _common_team(writers: Sequence[Job]) -> str | None:
    teams = {writer.team_for(None) for writer in writers}
    return teams.pop() if len(teams) == 1 else None
