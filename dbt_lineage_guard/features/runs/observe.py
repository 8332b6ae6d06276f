"""`observe`."""

import os

from msgspec.structs import replace

from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.runs.results import ObserveResult
from dbt_lineage_guard.model.observations import SECTIONS, Observations
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.settings import CONFIG_NAME
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.observations.observed_file import observed_bytes
from dbt_lineage_guard.project.observations.records import OF_NO_USE
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.summaries import disagreements
from dbt_lineage_guard.system.files import read_text, relative, write_atomically

NO_RECORDS = f"no run records were found. List them under `runs` in {CONFIG_NAME}, or use `lineage-guard runs pull`."


def observe(loaded: Loaded, *, allow_partial: bool) -> ObserveResult:
    workspace, graphs = loaded.workspace, graphs_of(loaded.assembled.pipeline)
    path, seen = workspace.path(workspace.settings.runs.observed), _worth_keeping(loaded.readings.observations, graphs)
    entries, data = {name: len(getattr(seen, name)) for name in SECTIONS}, observed_bytes(seen)
    incomplete = _why_not(loaded, allow_partial=allow_partial, is_empty=not any(entries.values()))
    changed = not incomplete and not (os.path.exists(path) and read_text(path) == data.decode())
    if changed:
        write_atomically(path, data)
    return ObserveResult(
        relative(path, workspace.root),
        changed,
        loaded.intake,
        entries,
        tuple(disagreements(graphs)),
        coverage_of(loaded, graphs),
        incomplete,
        tuple(warning for warning in loaded.warnings if not warning.startswith(OF_NO_USE)),
    )


def _why_not(loaded: Loaded, *, allow_partial: bool, is_empty: bool) -> str | None:
    if not loaded.intake.records:
        return NO_RECORDS
    if loaded.export.failures and not allow_partial:
        failed = listed([failure.location.path for failure in loaded.export.failures], 3)
        return f"{failed} failed to load, so the records of its jobs would be lost. --allow-partial accepts that."
    return "no record is about a job or a table of this project." if is_empty else None


def _worth_keeping(seen: Observations, graphs: Graphs) -> Observations:
    """A warehouse's history also holds everyone's own schemas. Only those that the project uses are kept."""
    pipeline = graphs.pipeline
    used = [read.relation for job in pipeline.jobs.values() for read in (*job.reads, *job.view_reads)]
    used += [relation for job in pipeline.jobs.values() for relation in (*job.writes, *job.guards, *job.inspects)]
    used += [relation for relation, table in pipeline.tables.items() if table.node or table.source]
    schemas = {(relation.database, relation.schema) for relation in graphs.data.with_all_behind(used)}
    views = [view.relation for view in seen.views if (view.relation.database, view.relation.schema) in schemas]
    reached = graphs.data.with_all_behind([*used, *views])
    recorded = {relation for relation, view in pipeline.views.items() if view.last_seen and relation in reached}
    unmet = {(need.job.id, need.relation) for need in graphs.needs if not need.is_met}
    return replace(
        seen,
        views=tuple(view for view in seen.views if view.relation in recorded),
        loads=tuple(load for load in seen.loads if load.relation in reached),
        needs=tuple(
            replace(need, record=need.record.in_brief())
            for need in seen.needs
            if need.key in unmet or need.job not in pipeline.jobs
        ),
    )
