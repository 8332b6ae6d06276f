"""`apply`: writes the accepted fixes, once a copy with those edits has loaded and been checked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from msgspec.structs import replace

from dbt_lineage_guard.features.check.decisions_file import record_decisions
from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.decide import refuse_conflicts
from dbt_lineage_guard.features.fixes.description import description_of
from dbt_lineage_guard.features.fixes.edits.editing import Edits, Fallbacks, edits_for, path_of
from dbt_lineage_guard.features.fixes.planner.planning import Planned
from dbt_lineage_guard.features.fixes.results import ApplyResult, ManualStep
from dbt_lineage_guard.features.fixes.suggest import Proposal
from dbt_lineage_guard.features.fixes.verifying import failed_edits
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.system.files import replace_together

_Files = Mapping[str, bytes | None]


def apply_accepted(proposal: Proposal, options: LoadOptions, *, preview: bool) -> ApplyResult:
    accepted = proposal.accepted()
    refuse_conflicts(proposal, {step.id for step in accepted})
    files, reasons = _checked_edits(proposal, accepted, options)
    done = [step for step in accepted if step.id not in reasons]
    if files and not preview:
        _write(files, done, proposal)
    patch, ids = proposal.patch_for(files), tuple(step.id for step in done)
    applied = [suggestion for suggestion in proposal.result.suggestions if suggestion.id in ids]
    return ApplyResult(
        applied=ids,
        files=tuple(sorted(files)),
        written=bool(files) and not preview,
        diff=patch.text,
        manual=tuple(_manual_steps(proposal, reasons)),
        warnings=tuple(_warnings(proposal, patch.masked if preview else ())),
        description=description_of(applied, proposal.result.causes),
    )


def _write(files: _Files, done: Sequence[Planned], proposal: Proposal) -> None:
    loaded, read = proposal.loaded, proposal.repository.read
    root = loaded.workspace.root
    for path in (root / name for name in files if read(name) is not None):
        if path.exists() and loaded.started < os.path.getmtime(path) <= loaded.finished:
            raise InputError(
                f"{path.name}: changed while it was being read, so nothing was written. Run `apply` again."
            )
    decisions = [
        proposal.decisions[key] for step in done for key in (step.id, *step.fix.parts) if proposal.is_accepted(key)
    ]
    # In this order, a run that is killed in between leaves a fix that is applied again, not a decision that is stale.
    record_decisions(root, (replace(decision, applied=date.today()) for decision in decisions))
    try:
        replace_together({root / name: (read(name), data) for name, data in files.items()})
    except InputError:
        record_decisions(root, decisions)
        raise


def _manual_steps(proposal: Proposal, reasons: Mapping[str, str]) -> Iterator[ManualStep]:
    for suggestion in proposal.result.suggestions:
        if suggestion.id in reasons:
            path = path_of(proposal.plan[suggestion.id].fix.changes[-1], proposal.repository.pipeline)
            yield ManualStep(suggestion.id, path, reasons[suggestion.id], suggestion.code or "")
        elif suggestion.decision and suggestion.kind == "advice":
            yield ManualStep(
                suggestion.id, suggestion.evidence[0].location.path, suggestion.summary, suggestion.code or ""
            )


def _warnings(proposal: Proposal, masked: Sequence[str]) -> Iterator[str]:
    yield from proposal.loaded.warnings
    for failure in proposal.loaded.export.failures:
        yield f"{failure.location}: failed to load, so it was not checked: {failure.cause}"
    for name in sorted(proposal.formatter.missing):
        yield f"The repository is set up for {name}, which could not be run. Run it on the changed files."
    for path in masked:
        yield f"{path}: a secret in the patch is masked, so `git apply` cannot make that edit. Use `apply` itself."


def _checked_edits(
    proposal: Proposal, accepted: Sequence[Planned], options: LoadOptions
) -> tuple[_Files, dict[str, str]]:
    """The new files, and why each of the other suggestions must be done by hand."""
    reasons = dict(_from_an_export(proposal, accepted, options))
    steps, fallbacks = {step.id: step for step in accepted}, Fallbacks()
    while active := [step for key, step in steps.items() if key not in reasons]:
        edits = edits_for([change for step in active for change in step.fix.changes], proposal.repository, fallbacks)
        refused = ((step.id, edits.refused.get(change)) for step in active for change in step.fix.changes)
        if unwritten := {key: why for key, why in refused if why}:
            reasons |= unwritten
            continue
        options.progress("Checking a copy with the edits")
        files = proposal.formatted(edits.files)
        failed = list(failed_edits(proposal, active, files, options))
        if not failed:
            return files, reasons
        if by_helpers := [step for step, _ in failed if _without_helpers(step) != step]:
            steps |= {step.id: _without_helpers(step) for step in by_helpers}
        elif (plainer := _next_fallbacks([step for step, _ in failed], edits, fallbacks)) != fallbacks:
            fallbacks = plainer
        else:
            reasons |= {step.id: why for step, why in failed}
    return {}, reasons


def _from_an_export(proposal: Proposal, steps: Sequence[Planned], options: LoadOptions) -> Iterator[tuple[str, str]]:
    airflow = proposal.loaded.workspace.settings.airflow
    if airflow.export and not (options.airflow_python and airflow.dags):
        why = "the DAGs come from an export, so an edit to them cannot be checked here"
        yield from ((step.id, why) for step in steps if changes.dags_changed_by(step.fix))


def _without_helpers(step: Planned) -> Planned:
    edits = (
        replace(one, by_helper=False) if isinstance(one, changes.AddTaskSensor) else one for one in step.fix.changes
    )
    return replace(step, fix=replace(step.fix, changes=tuple(edits)))


def _next_fallbacks(failed: Sequence[Planned], edits: Edits, fallbacks: Fallbacks) -> Fallbacks:
    blamed = {change for step in failed for change in step.fix.changes if not isinstance(change, changes.AddRef)}
    in_place = [change for change in blamed if change not in edits.attached]
    # A call's arguments may come from anywhere, so an edit to them is the likeliest culprit.
    in_calls = {change for change in in_place if isinstance(change, changes.NewArguments)}
    if not in_calls.issubset(fallbacks.by_assignment):
        return fallbacks._replace(by_assignment={*fallbacks.by_assignment, *in_calls})
    return fallbacks._replace(in_a_module={*fallbacks.in_a_module, *in_place}) if in_place else fallbacks
