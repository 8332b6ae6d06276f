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
from dbt_lineage_guard.project.load import Loaded, LoadOptions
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
        failed = list(_failed_edits(proposal, active, edits, options))
        if not failed:
            return edits.files, reasons
        blamed = {change for planned, _ in failed for change in planned.fix.changes}
        in_place = {change for change in blamed - edits.attached if not isinstance(change, changes.AddRef)}
        # A call's arguments may come from anywhere, so an edit to them is the likeliest culprit.
        not_locally |= {change for change in in_place if isinstance(change, _CHANGE_ARGUMENTS)} or in_place
        reasons |= {} if in_place else {planned.id: why for planned, why in failed}
    return {}, reasons


def _failed_edits(
    proposal: Proposal, active: Sequence[Planned], edits: Edits, options: LoadOptions
) -> Iterator[tuple[Planned, str]]:
    """Loads a copy with the edits, and gives each fix that is to blame for what is wrong there, with the reason."""
    try:
        edited = load_edited(proposal.loaded, edits.files, options)
    except InputError as error:
        of_dbt = [planned for planned in active if planned.fix.kind == "dbt-ref"]
        yield from ((planned, f"the edited project does not load: {error}") for planned in of_dbt or active)
        return
    yield from list(_broken_files(proposal, active, edited)) or _unforeseen_results(proposal, active, edited)


def _broken_files(proposal: Proposal, active: Sequence[Planned], edited: Loaded) -> Iterator[tuple[Planned, str]]:
    failing_before = {failure.location.path for failure in proposal.loaded.export.failures}
    failures = [failure for failure in edited.export.failures if failure.location.path not in failing_before]
    if not failures:
        return
    causes = {failure.location.path: failure.cause for failure in failures}
    blamed = {}
    for planned in active:
        paths = {path_of(change, proposal.repository.pipeline) for change in planned.fix.changes}
        if broken := sorted(paths & causes.keys()):
            blamed[planned.id] = causes[broken[0]]
    for planned in active:
        if planned.id in blamed or not blamed:
            yield planned, f"with the edit, a DAG file fails to load: {blamed.get(planned.id, failures[0].cause)}"


def _unforeseen_results(proposal: Proposal, active: Sequence[Planned], edited: Loaded) -> Iterator[tuple[Planned, str]]:
    """Anything that the trial in memory did not foresee is the edit's fault."""
    expected = proposal.planner.state_with(planned.fix for planned in active) or proposal.planner.start
    real = edited.assembled.pipeline
    findings = reconcile(graphs_of(real), edited.workspace.settings.rules)
    remaining = set(map(subject_of, findings)) - set(map(subject_of, expected.findings))
    if unclosed := [planned for planned in active if not remaining.isdisjoint(map(subject_of, planned.closes))]:
        yield from ((planned, "the edit did not close its findings") for planned in unclosed)
        return
    surprises = [finding for finding in new_or_worse(findings, expected.findings) if finding.severity != "info"]
    changed_jobs = expected.graphs.pipeline.jobs.keys() ^ real.jobs.keys()
    if any(planned.fix.kind == "dbt-ref" for planned in active):
        changed_jobs = set()  # Cosmos makes its tasks from dbt's graph.
    if not (surprises or changed_jobs):
        return
    why = "the edit would change other tasks"
    if surprises:
        why = f"the edit would bring a new finding: {surprises[0].message}"
    dags = {dag_of(job) for job in (*changed_jobs, *(finding.job for finding in surprises)) if job}
    suspects = [planned for planned in active if _touches(planned, dags)]
    yield from ((planned, why) for planned in suspects or active)


def _touches(planned: Planned, dags: set[str]) -> bool:
    return any(not isinstance(change, changes.AddRef) and change.dag in dags for change in planned.fix.changes)
