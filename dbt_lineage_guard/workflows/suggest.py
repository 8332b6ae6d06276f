"""`suggest` and `sensors`."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.assembly.pipeline import assemble
from dbt_lineage_guard.fixes.dbt_edits import project_of, why_no_ref
from dbt_lineage_guard.fixes.editing import Repository, diff_of, edits_for
from dbt_lineage_guard.fixes.planning import Planned, Planner
from dbt_lineage_guard.fixes.prices import Prices
from dbt_lineage_guard.fixes.python_code import Style
from dbt_lineage_guard.fixes.sensor_module import table_sensors
from dbt_lineage_guard.fixes.suggesting import suggestions_for
from dbt_lineage_guard.model import changes
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.pipeline import HiddenRef
from dbt_lineage_guard.model.settings import each
from dbt_lineage_guard.model.suggestions import Decision, SensorsResult, SuggestResult
from dbt_lineage_guard.reconciler.comparison import new_or_worse
from dbt_lineage_guard.reconciler.decided import rejected_ids
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.stores.decisions import read_decisions
from dbt_lineage_guard.system.files import read_bytes, relative
from dbt_lineage_guard.system.programs import Progress
from dbt_lineage_guard.workflows.check import coverage_of
from dbt_lineage_guard.workflows.durations import job_durations
from dbt_lineage_guard.workflows.load import Loaded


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
        return [self.plan[each.id] for each in self.result.suggestions if each.decision and each.id in self.plan]


def propose(loaded: Loaded, progress: Progress) -> Proposal:
    progress("Trying fixes")
    workspace, today = loaded.workspace, date.today()
    decisions = read_decisions(workspace.root)
    quiet = rejected_ids(decisions, today)
    planner = Planner(
        loaded.assembled.pipeline, workspace.settings.rules, quiet, lambda refs: _can_add(refs, loaded, planner)
    )
    plan, repository = planner.plan(), repository_of(loaded)
    accepted = {key for key, each in decisions.items() if each.decision == "accepted" and each.holds_on(today)}
    suggestions = suggestions_for(plan, planner, repository, quiet, Prices(planner, job_durations(loaded).seconds))
    marked = tuple(replace(each, decision="accepted") if each.id in accepted else each for each in suggestions)
    result = SuggestResult(marked, coverage_of(loaded, planner.start.graphs), loaded.warnings)
    return Proposal(loaded, planner, {each.id: each for each in plan}, repository, decisions, result)


def list_sensors(loaded: Loaded) -> SensorsResult:
    result = table_sensors(graphs_of(loaded.assembled.pipeline), repository_of(loaded).style)
    failed = (f"{each.location}: failed to load: {each.cause}" for each in loaded.export.failures)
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
    folders = [relative(workspace.path(folder), workspace.root) for folder in each(workspace.settings.airflow.dags)]
    return Repository(loaded.assembled.pipeline, loaded.projects, style, folders, read)


def _can_add(edits: Sequence[changes.Change], loaded: Loaded, planner: Planner) -> bool:
    """A new edge in dbt's graph widens every `+` selection, so the jobs are worked out again."""
    refs = [change.ref for change in edits if isinstance(change, changes.AddRef)]
    if any(why_no_ref(ref, project_of(ref, loaded.projects)) for ref in refs):
        return False
    readings = loaded.readings._replace(projects=[_with_refs(project, refs) for project in loaded.projects])
    settings = loaded.workspace.settings
    findings = reconcile(graphs_of(assemble(readings, settings).pipeline), settings.rules)
    return all(each.severity == "info" for each in new_or_worse(findings, planner.start.findings))


def _with_refs(project: DbtProject, refs: Sequence[HiddenRef]) -> DbtProject:
    nodes = dict(project.nodes)
    for ref in (ref for ref in refs if ref.written_in_id in project.sql):
        node = nodes[ref.written_in_id]
        nodes[node.id] = replace(node, parents=tuple(dict.fromkeys((*node.parents, ref.target_id))))
    return replace(project, nodes=nodes)
