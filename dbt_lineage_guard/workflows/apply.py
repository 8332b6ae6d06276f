"""`apply`: writes the accepted fixes, once a copy with those edits has loaded and been checked."""

import os
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from dbt_lineage_guard.fixes.editing import Edits, diff_of, edits_for, path_of
from dbt_lineage_guard.fixes.planning import Planned
from dbt_lineage_guard.fixes.suggesting import code_for
from dbt_lineage_guard.model import changes
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.suggestions import ApplyResult, ManualStep
from dbt_lineage_guard.reconciler.comparison import new_or_worse, subject_of
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.stores.decisions import record_decisions
from dbt_lineage_guard.system.files import replace_together
from dbt_lineage_guard.workflows.decide import refuse_conflicts
from dbt_lineage_guard.workflows.load import LoadOptions
from dbt_lineage_guard.workflows.rehearsal import load_edited
from dbt_lineage_guard.workflows.suggest import Proposal

_CHANGE_ARGUMENTS = (changes.RepairSensor, changes.SetTriggerRule, changes.WaitForCompletion)


def apply_accepted(proposal: Proposal, options: LoadOptions, *, preview: bool) -> ApplyResult:
    loaded, repository = proposal.loaded, proposal.repository
    root, accepted = loaded.workspace.root, proposal.accepted()
    refuse_conflicts(proposal, {each.id for each in accepted})
    files, reasons = _checked_edits(proposal, accepted, options)
    done = [each.id for each in accepted if each.id not in reasons]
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
            each.id,
            path_of(each.fix.changes[-1], repository.pipeline),
            reasons[each.id],
            code_for(each.fix, repository),
        )
        for each in accepted
        if each.id in reasons
    ]
    advice = (each for each in proposal.result.suggestions if each.decision and each.kind == "advice")
    manual += [ManualStep(each.id, each.evidence[0].location.path, each.summary, each.code or "") for each in advice]
    failed = (
        f"{each.location}: failed to load, so it was not checked: {each.cause}" for each in loaded.export.failures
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
    while active := [each for each in accepted if each.id not in reasons]:
        edits = edits_for([change for each in active for change in each.fix.changes], proposal.repository, not_locally)
        if refused := {each.id: edits.refused[c] for each in active for c in each.fix.changes if c in edits.refused}:
            reasons |= refused
            continue
        options.progress("Checking a copy with the edits")
        trouble = list(_trouble(proposal, active, edits, options))
        if not trouble:
            return edits.files, reasons
        blamed = {change for planned, _ in trouble for change in planned.fix.changes}
        in_place = {each for each in blamed - edits.attached if not isinstance(each, changes.AddRef)}
        # A call's arguments may come from anywhere, so an edit to them is the likeliest culprit.
        not_locally |= {each for each in in_place if isinstance(each, _CHANGE_ARGUMENTS)} or in_place
        reasons |= {} if in_place else {planned.id: why for planned, why in trouble}
    return {}, reasons


def _trouble(
    proposal: Proposal, active: Sequence[Planned], edits: Edits, options: LoadOptions
) -> Iterator[tuple[Planned, str]]:
    loaded, planner, pipeline = proposal.loaded, proposal.planner, proposal.repository.pipeline
    try:
        edited = load_edited(loaded, edits.files, options)
    except InputError as error:
        of_dbt = [each for each in active if each.fix.kind == "dbt-ref"]
        yield from ((each, f"the edited project does not load: {error}") for each in of_dbt or active)
        return
    paths = {each.id: {path_of(change, pipeline) for change in each.fix.changes} for each in active}
    failing_before = {each.location.path for each in loaded.export.failures}
    if failures := [each for each in edited.export.failures if each.location.path not in failing_before]:
        causes = {each.location.path: each.cause for each in failures}
        for each in [each for each in active if not paths[each.id].isdisjoint(causes)] or active:
            cause = next((causes[path] for path in paths[each.id] if path in causes), failures[0].cause)
            yield each, f"with the edit, a DAG file fails to load: {cause}"
        return
    expected = planner.state_with(each.fix for each in active) or planner.start
    real = edited.assembled.pipeline
    findings = reconcile(graphs_of(real), loaded.workspace.settings.rules)
    # Anything that the trial in memory did not foresee is the edit's fault.
    surprises = [each for each in new_or_worse(findings, expected.findings) if each.severity != "info"]
    remaining = set(map(subject_of, findings)) - set(map(subject_of, expected.findings))
    lost = (
        expected.graphs.pipeline.jobs.keys() ^ real.jobs.keys()
        if not any(e.fix.kind == "dbt-ref" for e in active)
        else set()
    )
    unclosed = [each for each in active if not remaining.isdisjoint(map(subject_of, each.closes))]
    if unclosed:
        yield from ((each, "the edit did not close its findings") for each in unclosed)
    elif surprises or lost:
        dags = {key.partition(":")[0] for key in (*lost, *(each.job or "" for each in surprises))}
        why = (
            f"the edit would bring a new finding: {surprises[0].message}"
            if surprises
            else "the edit would change other tasks"
        )
        yield from ((each, why) for each in [each for each in active if _touches(each, dags)] or active)


def _touches(planned: Planned, dags: set[str]) -> bool:
    return any(not isinstance(change, changes.AddRef) and change.dag in dags for change in planned.fix.changes)
