"""Loads a copy of the workspace with the edits, and finds the fixes that are to blame for what is wrong there."""

from collections.abc import Iterator, Mapping, Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.dbt_edits import are_the_same, project_of, queries_of
from dbt_lineage_guard.features.fixes.edits.editing import path_of
from dbt_lineage_guard.features.fixes.planner.planning import Planned
from dbt_lineage_guard.features.fixes.planner.trial import judge, judge_with
from dbt_lineage_guard.features.fixes.rehearsal import load_edited
from dbt_lineage_guard.features.fixes.suggest import Proposal
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.project.load import Loaded, LoadOptions
from dbt_lineage_guard.reconciler.comparison import new_or_worse, subject_of

# A fix, and why it does not work.
_Failure = tuple[Planned, str]


def failed_edits(
    proposal: Proposal, active: Sequence[Planned], files: Mapping[str, bytes | None], options: LoadOptions
) -> list[_Failure]:
    try:
        edited = load_edited(proposal.loaded, files, options)
    except InputError as error:
        of_dbt = [step for step in active if step.fix.kind == "dbt-ref"]
        return [(step, f"the edited project does not load: {error}") for step in of_dbt or active]
    failed = [*_broken_files(proposal, active, edited), *_changed_queries(proposal, active, edited)]
    return failed or list(_unforeseen_results(proposal, active, edited))


def _broken_files(proposal: Proposal, active: Sequence[Planned], edited: Loaded) -> Iterator[_Failure]:
    failing_before = {failure.location.path for failure in proposal.loaded.export.failures}
    failures = [failure for failure in edited.export.failures if failure.location.path not in failing_before]
    if not failures:
        return
    lost = proposal.repository.pipeline.dags.keys() - edited.assembled.pipeline.dags.keys()
    causes = {failure.location.path: failure.cause for failure in failures}
    for step in [step for step in active if lost & changes.dags_changed_by(step.fix)] or active:
        cause = causes.get(path_of(step.fix.changes[-1], proposal.repository.pipeline), failures[0].cause)
        yield step, f"with the edit, a DAG file fails to load: {cause}"


def _changed_queries(proposal: Proposal, active: Sequence[Planned], edited: Loaded) -> Iterator[_Failure]:
    """Compares each edited model, as dbt has now parsed it, with what it was."""
    for step in active:
        for ref in (change.ref for change in step.fix.changes if isinstance(change, changes.AddRef)):
            queries = []
            for loaded in (proposal.loaded, edited):
                project = project_of(ref, loaded.projects)
                node = project.nodes[ref.written_in_id]
                queries.append(queries_of(node.raw_code, node, project, proposal.repository.environment))
            if not are_the_same(queries[0], queries[1], project):
                yield step, f"with a ref(), the query of {node.name} could not be shown to stay the same"


def _unforeseen_results(proposal: Proposal, active: Sequence[Planned], edited: Loaded) -> Iterator[_Failure]:
    """Anything that the trial in memory did not foresee is the edit's fault."""
    levels, real = edited.workspace.settings.rules, edited.assembled.pipeline
    expected = judge_with((step.fix for step in active), proposal.repository.pipeline, levels) or proposal.start
    found = judge(real, levels)
    remaining = found.subjects - expected.subjects
    if unclosed := [step for step in active if not remaining.isdisjoint(map(subject_of, step.closes))]:
        yield from ((step, "the edit did not close its findings") for step in unclosed)
        return
    surprises = [finding for finding in new_or_worse(found.findings, expected.findings) if finding.severity != "info"]
    changed_jobs = expected.graphs.pipeline.jobs.keys() ^ real.jobs.keys()
    if any(step.fix.kind == "dbt-ref" for step in active):
        changed_jobs = set()  # Cosmos makes its tasks from dbt's graph.
    if not (surprises or changed_jobs):
        return
    why = "the edit would change other tasks"
    if surprises:
        why = f"the edit would bring a new finding: {surprises[0].message}"
    dags = {dag_of(job) for job in (*changed_jobs, *(finding.job for finding in surprises)) if job}
    suspects = [step for step in active if dags & changes.dags_changed_by(step.fix)]
    yield from ((step, why) for step in suspects or active)
