"""`apply`: writes the accepted fixes, once a copy with those edits has loaded and been checked."""

import os
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from dbt_lineage_guard.features.check.decisions_file import record_decisions
from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.decide import refuse_conflicts
from dbt_lineage_guard.features.fixes.edits.editing import Edits, diff_of, edits_for, path_of
from dbt_lineage_guard.features.fixes.planning import Planned
from dbt_lineage_guard.features.fixes.rehearsal import load_edited
from dbt_lineage_guard.features.fixes.results import ApplyResult, ManualStep
from dbt_lineage_guard.features.fixes.suggest import Proposal
from dbt_lineage_guard.features.fixes.suggesting import code_for
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.reconciler.comparison import new_or_worse, subject_of
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.system.files import replace_together

_CHANGE_ARGUMENTS = (changes.RepairSensor, changes.SetTriggerRule, changes.WaitForCompletion)


def apply_accepted(proposal: Proposal, options: LoadOptions, *, preview: bool) -> ApplyResult:
    loaded, repository = proposal.loaded, proposal.repository
    root, accepted = loaded.workspace.root, proposal.accepted()
    refuse_conflicts(proposal, {planned.id for planned in accepted})
    files, reasons = _checked_edits(proposal, accepted, options)
    done = [planned.id for planned in accepted if planned.id not in reasons]
    if files and not preview:
        for path in (root / name for name in files if repository.read(name) is not None):
            if path.exists() and loaded.started < os.path.getmtime(path) <= loaded.finished:
                raise InputError(
                    f"{path.name}: changed while it was being read, so nothing was written. Run `apply` again."
                )
        replace_together({root / name: (repository.read(name), data) for name, data in files.items()})
        record_decisions(root, (replace(proposal.decisions[key], applied=date.today()) for key in done))
    manual = [
        ManualStep(
            planned.id,
            path_of(planned.fix.changes[-1], repository.pipeline),
            reasons[planned.id],
            code_for(planned.fix, repository),
        )
        for planned in accepted
        if planned.id in reasons
    ]
    advice = (
        suggestion for suggestion in proposal.result.suggestions if suggestion.decision and suggestion.kind == "advice"
    )
    manual += [
        ManualStep(planned.id, planned.evidence[0].location.path, planned.summary, planned.code or "")
        for planned in advice
    ]
    failed = (
        f"{failure.location}: failed to load, so it was not checked: {failure.cause}"
        for failure in loaded.export.failures
    )
    diff = diff_of(files, repository.read)
    return ApplyResult(
        tuple(done), tuple(sorted(files)), bool(files) and not preview, diff, tuple(manual), (*loaded.warnings, *failed)
    )


def _checked_edits(
    proposal: Proposal, accepted: Sequence[Planned], options: LoadOptions
) -> tuple[dict[str, bytes], dict[str, str]]:
    """The new files, and why each of the other suggestions must be done by hand.

    An edit in place that does not work is tried as an attached module, and then given up.
    """
    reasons: dict[str, str] = {}
    not_locally: set[changes.Change] = set()
    while active := [planned for planned in accepted if planned.id not in reasons]:
        edits = edits_for(
            [change for planned in active for change in planned.fix.changes], proposal.repository, not_locally
        )
        if refused := {
            planned.id: edits.refused[c] for planned in active for c in planned.fix.changes if c in edits.refused
        }:
            reasons |= refused
            continue
        options.progress("Checking a copy with the edits")
        trouble = list(_trouble(proposal, active, edits, options))
        if not trouble:
            return edits.files, reasons
        blamed = {change for planned, _ in trouble for change in planned.fix.changes}
        in_place = {path for path in blamed - edits.attached if not isinstance(path, changes.AddRef)}
        # A call's arguments may come from anywhere, so an edit to them is the likeliest culprit.
        not_locally |= {planned for planned in in_place if isinstance(planned, _CHANGE_ARGUMENTS)} or in_place
        reasons |= {} if in_place else {planned.id: why for planned, why in trouble}
    return {}, reasons


def _trouble(
    proposal: Proposal, active: Sequence[Planned], edits: Edits, options: LoadOptions
) -> Iterator[tuple[Planned, str]]:
    loaded, planner, pipeline = proposal.loaded, proposal.planner, proposal.repository.pipeline
    try:
        edited = load_edited(loaded, edits.files, options)
    except InputError as error:
        of_dbt = [planned for planned in active if planned.fix.kind == "dbt-ref"]
        yield from ((planned, f"the edited project does not load: {error}") for planned in of_dbt or active)
        return
    paths = {planned.id: {path_of(change, pipeline) for change in planned.fix.changes} for planned in active}
    failing_before = {failure.location.path for failure in loaded.export.failures}
    if failures := [failure for failure in edited.export.failures if failure.location.path not in failing_before]:
        causes = {failure.location.path: failure.cause for failure in failures}
        for planned in [
            other_planned for other_planned in active if not paths[other_planned.id].isdisjoint(causes)
        ] or active:
            cause = next((causes[path] for path in paths[planned.id] if path in causes), failures[0].cause)
            yield planned, f"with the edit, a DAG file fails to load: {cause}"
        return
    expected = planner.state_with(planned.fix for planned in active) or planner.start
    real = edited.assembled.pipeline
    findings = reconcile(graphs_of(real), loaded.workspace.settings.rules)
    # Anything that the trial in memory did not foresee is the edit's fault.
    surprises = [finding for finding in new_or_worse(findings, expected.findings) if finding.severity != "info"]
    remaining = set(map(subject_of, findings)) - set(map(subject_of, expected.findings))
    lost = (
        expected.graphs.pipeline.jobs.keys() ^ real.jobs.keys()
        if not any(e.fix.kind == "dbt-ref" for e in active)
        else set()
    )
    unclosed = [planned for planned in active if not remaining.isdisjoint(map(subject_of, planned.closes))]
    if unclosed:
        yield from ((planned, "the edit did not close its findings") for planned in unclosed)
    elif surprises or lost:
        dags = {dag_of(key) for key in (*lost, *(surprise.job or "" for surprise in surprises))}
        why = (
            f"the edit would bring a new finding: {surprises[0].message}"
            if surprises
            else "the edit would change other tasks"
        )
        yield from (
            (planned, why)
            for planned in [other_planned for other_planned in active if _touches(other_planned, dags)] or active
        )


def _touches(planned: Planned, dags: set[str]) -> bool:
    return any(not isinstance(change, changes.AddRef) and change.dag in dags for change in planned.fix.changes)
