"""Words, prices and code for the planned fixes, and advice for the findings that have none."""

import json
from collections.abc import Collection, Iterator, Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.candidates import Fix
from dbt_lineage_guard.features.fixes.edits.attached_module import stand_alone_code
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, ref_call, why_no_ref
from dbt_lineage_guard.features.fixes.edits.editing import Repository, path_of
from dbt_lineage_guard.features.fixes.freshness_gate import gate_cautions
from dbt_lineage_guard.features.fixes.planning import Planned, Planner, State, suggestion_id
from dbt_lineage_guard.features.fixes.prices import Prices, targets_of
from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.comparison import subject_of
from dbt_lineage_guard.reconciler.rules import rule_of


def suggestions_for(
    plan: Sequence[Planned], planner: Planner, repository: Repository, quiet: Collection[str], prices: Prices
) -> list[Suggestion]:
    fixes = [_suggestion(planned, plan, planner, repository, prices) for planned in plan]
    rank = {finding.id: index for index, finding in enumerate(planner.start.findings)}
    fixes.sort(key=lambda suggestion: min((rank[key] for key in suggestion.findings), default=len(rank)))
    covered = {*quiet, *(key for fix in fixes for key in fix.findings)}
    left = [finding for finding in planner.start.findings if finding.id not in covered and rule_of(finding).remedies]
    return [*fixes, *_advice(left, repository)]


def _suggestion(
    planned: Planned, plan: Sequence[Planned], planner: Planner, repository: Repository, prices: Prices
) -> Suggestion:
    fix = planned.fix
    conflicts = tuple(other.id for other in plan if _rules_out(planned, other) or _rules_out(other, planned))
    return Suggestion(
        id=planned.id,
        kind=fix.kind,
        upstream=fix.upstream,
        downstream=fix.downstream,
        findings=tuple(close.id for close in planned.closes),
        execution_delta_seconds=next(
            (target.delta_seconds for target in targets_of(fix) if not target.latest_of), None
        ),
        code=code_for(fix, repository),
        summary="; ".join(dict.fromkeys(_in_words(change) for change in fix.changes)),
        evidence=planned.closes,
        price=prices.of(fix),
        cautions=tuple(_cautions(planned, planner.start, has_rival=bool(conflicts))),
        conflicts=conflicts,
        requires=_counted_on(planned, plan, planner) if planned.requires is None else planned.requires,
    )


def _rules_out(one: Planned, other: Planned) -> bool:
    return (
        bool(one.rules_out) and one is not other and any(subject_of(close) in one.rules_out for close in other.closes)
    )


def _counted_on(planned: Planned, plan: Sequence[Planned], planner: Planner) -> tuple[str, ...]:
    """Few of the others matter, so they are left out by halves."""
    own = set(map(subject_of, planned.closes))
    kept = {other.id: other for other in plan if other is planned or not other.rules_out}
    groups = [[key for key in kept if key != planned.id]]
    for group in filter(None, groups):
        state = planner.state_with(kept[key].fix for key in kept if key not in group)
        if state and own.isdisjoint(map(subject_of, state.findings)):
            kept = {key: suggestion for key, suggestion in kept.items() if key not in group}
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return tuple(key for key in kept if key != planned.id)


def code_for(fix: Fix, repository: Repository) -> str:
    refs = [change.ref for change in fix.changes if isinstance(change, changes.AddRef)]
    if refs:
        return f"{{{{ {ref_call(refs[0], project_of(refs[0], repository.projects))} }}}}"
    edits = [change for change in fix.changes if not isinstance(change, changes.AddRef)]
    return stand_alone_code(edits, repository.style, path_of(edits[-1], repository.pipeline).count("/"))


def _in_words(change: changes.Change) -> str:
    if isinstance(change, changes.AddRef):
        return f"in {change.ref.location.path}, read {change.ref.target} through ref()"
    if isinstance(change, changes.NewTask):
        what = (
            _target_in_words(change.target)
            if isinstance(change, changes.AddTaskSensor)
            else f"{change.relation} to be fresh"
        )
        return f"in {change.dag}, wait for {what} before {listed(change.before, 2)}"
    match change:
        case changes.AddEdge():
            words = f"add {change.upstream} >> {change.downstream}"
        case changes.RepairSensor():
            words = f"make {change.task} wait for the latest run of {_target_in_words(change.new)}"
        case changes.WaitForCompletion():
            words = f"make {change.task} wait for the DAG that it triggers"
        case changes.SetTriggerRule():
            words = f"give {change.task} the trigger rule {change.rule}"
        case changes.AddOutlet():
            words = f"make {change.task} emit the asset {change.asset.name}"
        case changes.RequireAsset(_, asset):
            words = (
                f"also wait for the asset {asset.name or asset.uri}"
                if asset
                else "wait for all the assets, not for any one"
            )
        case changes.UseDbtBuild():
            words = f"use `dbt build` in {change.task}, so that failing tests stop what follows"
    return f"in {change.dag}, {words}"


def _target_in_words(target: changes.SensorTarget) -> str:
    return (
        f"{target.dag}:{listed(target.tasks) if target.tasks else target.group}"
        if target.tasks or target.group
        else target.dag
    )


def _cautions(planned: Planned, start: State, *, has_rival: bool) -> Iterator[str]:
    fix, jobs, paths = planned.fix, start.graphs.pipeline.jobs, start.graphs.schedule.paths
    if planned.rules_out and not has_rival:
        readers = listed([job or "" for _, job, _ in planned.rules_out])
        yield f"{readers} would then always read the previous run's data."
    if fix.kind in ("edge", "task-sensor") and fix.upstream and fix.downstream:
        branches = [key for key, job in jobs.items() if job.skips_children and paths.leads(key, fix.upstream)]
        if own := [key for key in branches if not paths.leads(key, fix.downstream)]:
            outcome = "so is the reader" if fix.kind == "edge" else "the sensor waits until it times out"
            yield f"When {own[0]} skips the writer, {outcome}."
    if isinstance(last := fix.changes[-1], changes.AddFreshnessGate):
        yield from gate_cautions(last)
    if fix.kind == "dbt-build":
        yield "`dbt build` also runs the seeds and snapshots that the selection holds."


def _advice(findings: Sequence[Finding], repository: Repository) -> Iterator[Suggestion]:
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        is_about_the_table = finding.relation and not finding.writers
        subject = (finding.relation or "",) if is_about_the_table else (finding.job or "", *finding.writers[:1])
        groups.setdefault((finding.rule, *subject), []).append(finding)
    for identity, group in groups.items():
        summary, code = _advice_for(group[0], repository)
        yield Suggestion(
            id=suggestion_id("advice", *identity),
            kind="advice",
            upstream=next(iter(group[0].unawaited or group[0].writers), None),
            downstream=group[0].job,
            findings=tuple(suggestion.id for suggestion in group),
            code=code,
            summary=summary,
            evidence=tuple(group),
        )


def _advice_for(finding: Finding, repository: Repository) -> tuple[str, str | None]:
    if finding.relation and not finding.writers and "external-entry" in rule_of(finding).remedies:
        owner = json.dumps(finding.relation_team) if finding.relation_team else "TEAM"
        entry = f"relation: {json.dumps(finding.relation)}, owner: {owner}, "
        entry += "connection: ID, loaded_at: COLUMN, fresh_within: 24h"
        summary = f"say how fresh {finding.relation} should be, or that it is static, or which job writes it"
        return summary, f"external:\n  - {{{entry}}}"
    if "ref" in rule_of(finding).remedies:
        ref = next(
            ref
            for ref in repository.pipeline.hidden_refs
            if ref.location == finding.location and str(ref.relation) == finding.relation
        )
        why = (
            "a ref() would close a cycle" if ref.closes_cycle else why_no_ref(ref, project_of(ref, repository.projects))
        )
        return (
            f"order {ref.target} before {ref.reader} by hand: {why or 'a ref() would open new gaps'}",
            None,
        )
    if finding.timing == "on-demand":
        return (
            "nothing can wait for a DAG that starts only on demand; trigger one DAG from the other if it matters",
            None,
        )
    writers = [repository.pipeline.dags[dag_of(key)] for key in finding.unawaited]
    is_across_dags = finding.job and all(dag.id != dag_of(finding.job) for dag in writers)
    if finding.timing and is_across_dags and not any(dag.clock and dag.clock.has_phase for dag in writers):
        return (
            f"{writers[0].id} has no fixed times that a task sensor could match; give its writer an outlet and "
            f"schedule the reader on that asset, or put a SQL sensor on {finding.relation} before the reader",
            None,
        )
    return rule_of(finding).fix, None
