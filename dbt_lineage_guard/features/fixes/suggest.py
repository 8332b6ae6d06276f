"""`suggest` and `sensors`."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, why_no_ref
from dbt_lineage_guard.features.fixes.edits.editing import Repository, diff_of, edits_for
from dbt_lineage_guard.features.fixes.edits.python_code import Style
from dbt_lineage_guard.features.fixes.edits.sensor_module import table_sensors
from dbt_lineage_guard.features.fixes.planning import Planned, Planner
from dbt_lineage_guard.features.fixes.prices import Prices
from dbt_lineage_guard.features.fixes.results import SensorsResult, SuggestResult
from dbt_lineage_guard.features.fixes.suggesting import suggestions_for
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.project.durations import job_durations
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.pipeline import assemble
from dbt_lineage_guard.reconciler.comparison import new_or_worse
from dbt_lineage_guard.reconciler.decided import rejected_ids
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.system.files import read_bytes, relative
from dbt_lineage_guard.system.programs import Progress


class Proposal(NamedTuple):
    loaded: Loaded
    planner: Planner
    plan: Mapping[str, Planned]
    repository: Repository
    decisions: Mapping[str, Decision]
    result: SuggestResult

    def diff_for(self, suggestion: str) -> str:
        """A preview, not yet tried."""
        wanted = self.plan[suggestion].fix.changes if suggestion in self.plan else ()
        return diff_of(edits_for(wanted, self.repository).files, self.repository.read)

    def accepted(self) -> list[Planned]:
        return [
            self.plan[suggestion.id]
            for suggestion in self.result.suggestions
            if suggestion.decision and suggestion.id in self.plan
        ]


def propose(loaded: Loaded, progress: Progress) -> Proposal:
    progress("Trying fixes")
    workspace, today = loaded.workspace, date.today()
    decisions = read_decisions(workspace.root)
    quiet = rejected_ids(decisions, today)
    planner = Planner(
        loaded.assembled.pipeline, workspace.settings.rules, quiet, lambda refs: _can_add(refs, loaded, planner)
    )
    plan, repository = planner.plan(), repository_of(loaded)
    accepted = {
        key for key, decision in decisions.items() if decision.decision == "accepted" and decision.holds_on(today)
    }
    suggestions = suggestions_for(plan, planner, repository, quiet, Prices(planner, job_durations(loaded).seconds))
    marked = tuple(
        replace(suggestion, decision="accepted") if suggestion.id in accepted else suggestion
        for suggestion in suggestions
    )
    result = SuggestResult(marked, coverage_of(loaded, planner.start.graphs), loaded.warnings)
    return Proposal(loaded, planner, {planned.id: planned for planned in plan}, repository, decisions, result)


def list_sensors(loaded: Loaded) -> SensorsResult:
    result = table_sensors(graphs_of(loaded.assembled.pipeline), repository_of(loaded).style)
    failed = (f"{failure.location}: failed to load: {failure.cause}" for failure in loaded.export.failures)
    return replace(result, warnings=(*loaded.warnings, *failed, *result.warnings))


def repository_of(loaded: Loaded) -> Repository:
    workspace = loaded.workspace

    @cache  # Every edit starts from the same reading of a file.
    def read(path: str) -> bytes | None:
        is_from_an_export = workspace.settings.airflow.export and path.endswith(".py")
        return (
            read_bytes(workspace.root / path) if (workspace.root / path).is_file() and not is_from_an_export else None
        )

    version = re.match(r"(\d)\.(\d+)", loaded.export.airflow_version)
    major, minor = map(int, version.groups()) if version else (3, 0)
    style = Style(major, workspace.settings.sensors, minor)
    folders = [relative(workspace.path(folder), workspace.root) for folder in as_tuple(workspace.settings.airflow.dags)]
    return Repository(loaded.assembled.pipeline, loaded.projects, style, folders, read)


def _can_add(edits: Sequence[changes.Change], loaded: Loaded, planner: Planner) -> bool:
    """A new edge in dbt's graph widens every `+` selection, so the jobs are worked out again."""
    refs = [change.ref for change in edits if isinstance(change, changes.AddRef)]
    if any(why_no_ref(ref, project_of(ref, loaded.projects)) for ref in refs):
        return False
    readings = loaded.readings._replace(projects=[_with_refs(project, refs) for project in loaded.projects])
    settings = loaded.workspace.settings
    findings = reconcile(graphs_of(assemble(readings, settings).pipeline), settings.rules)
    return all(finding.severity == "info" for finding in new_or_worse(findings, planner.start.findings))


def _with_refs(project: DbtProject, refs: Sequence[HiddenRef]) -> DbtProject:
    nodes = dict(project.nodes)
    for ref in (ref for ref in refs if ref.written_in_id in project.sql):
        node = nodes[ref.written_in_id]
        nodes[node.id] = replace(node, parents=tuple(dict.fromkeys((*node.parents, ref.target_id))))
    return replace(project, nodes=nodes)
