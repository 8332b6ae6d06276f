"""`check --base`: loads the earlier revision beside the working tree, and keeps what the change introduced."""

import os
import posixpath
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.check.base_workspace import Base, earlier_workspace, import_redirection
from dbt_lineage_guard.features.check.baseline_file import read_baseline
from dbt_lineage_guard.features.check.broken_readers import broken_readers
from dbt_lineage_guard.features.check.checking import Filters, filter_findings, ranked_causes, unrejected_result
from dbt_lineage_guard.features.check.results import CheckResult, Comparison
from dbt_lineage_guard.model.decisions import Adopted
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.readers.airflow.launching import interpreter_for
from dbt_lineage_guard.reconciler.change_reasons import change_behind
from dbt_lineage_guard.reconciler.comparison import gone, new_or_worse, regressions
from dbt_lineage_guard.reconciler.decided import adopted_among
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.reconcile import apply_severities, reconcile, worst_first
from dbt_lineage_guard.reconciler.rules import stale_decision, unknown_producer
from dbt_lineage_guard.system import git
from dbt_lineage_guard.system.files import relative


class Change(NamedTuple):
    findings: tuple[Finding, ...]
    # The ids of those that fail at any severity, and how many findings the baseline left out.
    regressions: tuple[str, ...]
    baselined: int


def compare(workspace: Workspace, base: Base, filters: Filters, options: LoadOptions) -> CheckResult:
    top = git.top_folder(workspace.root)
    if top is None:
        raise InputError(f"--base {base.ref}: {workspace.root} is not in a git repository, or git is not installed")
    commit = git.branch_point(top, base.ref)
    head = load(workspace, options)
    options.progress(f"Loading {base.ref}")
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        copy = Path(scratch).resolve() / top.name
        git.write_revision(top, commit, copy)
        try:
            # Both sides get today's records, so that only a change of code can introduce a finding.
            then = earlier_workspace(head, base, top, copy)
            of_the_copy = _options_for_a_copy(workspace, options)._replace(prelude=import_redirection(then, top, copy))
            earlier = load(then, of_the_copy, head.readings.observations)
        except InputError as error:
            cause = str(error).replace(f"{copy}{os.sep}", "")
            raise InputError(
                f"in {base.ref}: {cause}\n  --base-manifest and --base-export can supply the earlier side."
            ) from error
        broken = list(broken_readers(earlier, head))  # It reads the copy's seeds.

    before, after = graphs_of(earlier.assembled.pipeline), graphs_of(head.assembled.pipeline)
    old, current = (reconcile(graphs, workspace.settings.rules) for graphs in (before, after))
    result = unrejected_result(head, after, filters)
    # A decision's staleness is not the change's doing.
    own = [finding for finding in result.findings if finding.rule != stale_decision.RULE.name]
    of_both_sides = [*_no_longer_loaded(earlier, head, before, after), *broken]
    lost = apply_severities(of_both_sides, workspace.settings.rules)
    own = sorted([*own, *filter_findings(lost, after.pipeline, filters)], key=worst_first)
    change = introduced_by(own, old, read_baseline(workspace.root), before, after)
    # A DAG that did not load has not been fixed.
    fixed = [
        finding for finding in gone(current, old) if not head.export.failures or finding.job in after.pipeline.jobs
    ]
    comparison = Comparison(
        ref=base.ref,
        commit=commit,
        fixed=filter_findings(fixed, before.pipeline, filters),
        unchanged=len(own) - change.baselined - len(change.findings),
        still_failing=_still_failing(head, earlier, top, commit),
        regressions=change.regressions,
    )
    causes = ranked_causes(change.findings, head, after)
    return replace(result, findings=change.findings, baselined=change.baselined, base=comparison, causes=causes)


def introduced_by(
    findings: Sequence[Finding], old: Sequence[Finding], baseline: Mapping[str, Adopted], before: Graphs, after: Graphs
) -> Change:
    """Keeps what is new or worse and not in the baseline, and what undoes a met need even if it is."""
    regressed = regressions(findings, before, after)
    adopted = adopted_among(findings, baseline) - regressed
    new = ({finding.id for finding in new_or_worse(findings, old)} - adopted) | regressed
    kept = (replace(finding, cause=change_behind(finding, before, after)) for finding in findings if finding.id in new)
    return Change(tuple(kept), tuple(sorted(regressed)), len(adopted))


def _no_longer_loaded(earlier: Loaded, head: Loaded, before: Graphs, after: Graphs) -> Iterator[Finding]:
    """Finds the tables that lost their writer and that an older entry, such as `raw.*`, happens to call static."""
    old_entries = earlier.workspace.settings.external
    new_entries = [entry for entry in head.workspace.settings.external if entry not in old_entries]
    for need in after.needs:
        if need.writers or not need.table.static or any(need.relation.matches(new.relation) for new in new_entries):
            continue
        then = before.needs_by_name.get((need.job.id, str(need.relation)))
        if then and then.awaited and not need.table.node:
            yield from filter(None, [unknown_producer.check_need(need, after)])


def _still_failing(head: Loaded, earlier: Loaded, top: Path, commit: str) -> tuple[str, ...]:
    """The files that load in neither revision."""
    root = head.workspace.root
    moves = {
        relative(top / old, root): relative(top / new, root) for old, new in git.renamed_files(top, commit).items()
    }
    return tuple(
        now.location.path
        for now in head.export.failures
        if any(_is_same(now, then, moves) for then in earlier.export.failures)
    )


def _options_for_a_copy(workspace: Workspace, options: LoadOptions) -> LoadOptions:
    python = options.airflow_python or (
        None if workspace.settings.airflow.command else interpreter_for(workspace, None)[0]
    )
    return options._replace(
        airflow_python=python and interpreter_for(workspace, python)[0], cache_for=workspace.root / "--base"
    )


def _is_same(now: LoadFailure, then: LoadFailure, moves: dict[str, str]) -> bool:
    path, old = now.location.path, then.location.path
    return path == moves.get(old, old) or (posixpath.basename(path), now.cause) == (posixpath.basename(old), then.cause)
