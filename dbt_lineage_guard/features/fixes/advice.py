"""What to do about the findings that have no fix."""

import json
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.fixes.changes import suggestion_id
from dbt_lineage_guard.features.fixes.edits.attached_module import code_by_task_id
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, why_no_ref
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.planner.gaps import is_tested_in_passing
from dbt_lineage_guard.features.fixes.planner.guards import why_no_gate
from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.causes import blame_for
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rules import broken_asset, reads_after_failure, rule_of, unsafe_retry, write_race

# What to do, and the text to add.
_Advice = tuple[str, str | None]


def advice_for(findings: Sequence[Finding], graphs: Graphs, repository: Repository) -> Iterator[Suggestion]:
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in (finding for finding in findings if rule_of(finding).remedies):
        is_about_the_table = finding.relation and not finding.writers and rule_of(finding) is not unsafe_retry.RULE
        subject = (finding.relation or "",) if is_about_the_table else (finding.job or "", *finding.writers[:1])
        groups.setdefault((finding.rule, *subject), []).append(finding)
    for identity, group in groups.items():
        summary, code = _advice(group[0], graphs, repository)
        yield Suggestion(
            id=suggestion_id("advice", *identity),
            kind="advice",
            upstream=next(iter(group[0].unawaited or group[0].writers), None),
            downstream=group[0].job,
            findings=tuple(finding.id for finding in group),
            code=code,
            summary=summary,
            evidence=tuple(group),
        )


def _advice(finding: Finding, graphs: Graphs, repository: Repository) -> _Advice:
    rule, need = rule_of(finding), graphs.needs_by_name.get((finding.job, finding.relation))
    if "ref" in rule.remedies:
        return _on_a_hidden_ref(finding, repository), None
    if rule is broken_asset.RULE:
        return _on_a_broken_asset(finding, graphs, repository)
    if rule in (reads_after_failure.RULE, write_race.RULE, unsafe_retry.RULE):
        blame = blame_for(finding, graphs)
        return f"{blame.summary}. {blame.edit or rule.fix}", None
    if need and not need.writers and "external-entry" in rule.remedies:
        return _on_an_external_table(finding, need)
    if need and is_tested_in_passing(need):
        return (
            f"only a test of {need.job.id} reads it; give its `dbt build` the flag `--indirect-selection buildable`, "
            "which leaves that test to the job that builds the table"
        ), None
    if finding.timing == "on-demand":
        return (
            "nothing can wait for a DAG that starts only on demand; trigger one DAG from the other if it matters",
            None,
        )
    writers = [graphs.pipeline.jobs[key] for key in finding.unawaited or finding.writers]
    if need and writers and "wait" in rule.remedies and all(writer.dag != need.job.dag for writer in writers):
        return _across_dags(need, writers, graphs) or rule.fix, None
    if need and "wait" in rule.remedies and any(graphs.schedule.precedence.can_be_skipped(job.id) for job in writers):
        return (
            f"{writers[0].id} can be skipped, and an edge from it would skip {need.job.task} too; "
            "add the edge only with a trigger rule such as none_failed, if that suits the reader's other parents"
        ), None
    return rule.fix, None


def _on_a_hidden_ref(finding: Finding, repository: Repository) -> str:
    refs = repository.pipeline.hidden_refs
    ref = next(ref for ref in refs if ref.reader_id in finding.includes and str(ref.relation) == finding.relation)
    why = "a ref() would close a cycle" if ref.closes_cycle else why_no_ref(ref, project_of(ref, repository.projects))
    return f"order {ref.target} before {ref.reader} by hand: {why or 'a ref() cannot be added without new gaps'}"


def _on_a_broken_asset(finding: Finding, graphs: Graphs, repository: Repository) -> _Advice:
    faults = [fault for fault in graphs.schedule.asset_faults if finding.job and fault.dag == dag_of(finding.job)]
    misspelled = [(fault.asset, fault.meant) for fault in faults if fault.meant]
    if not misspelled:
        return broken_asset.RULE.fix, None
    code = code_by_task_id(faults[0].dag, repository)
    lines = (f"{code.asset(meant)}  # not {code.asset(asset)}" for asset, meant in misspelled)
    return f"in the schedule of {faults[0].dag}, name the asset as it is emitted", "\n".join(lines)


def _on_an_external_table(finding: Finding, need: Need) -> _Advice:
    source = need.table.checked_source
    if source and (lacking := why_no_gate(source)):
        return f"give the dbt {source.selector} {lacking}", None
    if source:
        command = f"dbt source freshness --select {source.selector}"
        return f"run this before {need.job.id}, in the same place and with the same profile as your dbt jobs", command
    owner = json.dumps(finding.relation_team) if finding.relation_team else "TEAM"
    how = "connection: ID, loaded_at: COLUMN, fresh_within: 24h"
    if need.table.locations:
        how = f"files: {json.dumps(f'{need.table.locations[0]}/' + '{{ ds }}/*')}"
    summary = f"say how fresh {finding.relation} should be, or that it is static, or which job writes it"
    return summary, f"external:\n  - {{relation: {json.dumps(finding.relation)}, owner: {owner}, {how}}}"


def _across_dags(need: Need, writers: Sequence[Job], graphs: Graphs) -> str | None:
    schedule, reader, dags = graphs.schedule, need.job, [graphs.pipeline.dags[writer.dag] for writer in writers]
    if all(dag.ended or writer.traits.ended for writer, dag in zip(writers, dags, strict=True)):
        return (
            f"{writers[0].id} no longer runs, so a sensor on it would never pass; "
            f"list {need.relation} as static under `external`, or read the table that took its place"
        )
    if all(schedule.runs_much_less_often(dag.id, reader.dag) for dag in dags):
        return (
            f"{dags[0].id} runs much less often than {reader.dag}, so one failure of it would stop many runs that "
            f"waited. Have {writers[0].task} replace {need.relation} in one transaction and reject this, or start "
            f"{reader.dag} once more when {dags[0].id} is done, by a trigger or an asset"
        )
    if not any(dag.clock and dag.clock.has_phase for dag in dags):
        return (
            f"{dags[0].id} has no fixed times that a task sensor could match; give its writer an outlet and "
            f"schedule the reader on that asset, or put a SQL sensor on {need.relation} before the reader"
        )
    return None
