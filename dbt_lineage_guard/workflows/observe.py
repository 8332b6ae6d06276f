"""`observe`."""

import os

from msgspec.structs import replace

from dbt_lineage_guard.model.findings import ObserveResult
from dbt_lineage_guard.model.observations import SECTIONS, Observations
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.settings import CONFIG_NAME
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.summaries import disagreements
from dbt_lineage_guard.stores.observed import observed_bytes
from dbt_lineage_guard.system.files import read_text, relative, write_atomically
from dbt_lineage_guard.workflows.check import coverage_of
from dbt_lineage_guard.workflows.load import Loaded
from dbt_lineage_guard.workflows.records import OF_NO_USE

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
        tuple(each for each in loaded.warnings if not each.startswith(OF_NO_USE)),
    )


def _why_not(loaded: Loaded, *, allow_partial: bool, is_empty: bool) -> str | None:
    if not loaded.intake.records:
        return NO_RECORDS
    if loaded.export.failures and not allow_partial:
        failed = listed([each.location.path for each in loaded.export.failures], 3)
        return f"{failed} failed to load, so the records of its jobs would be lost. --allow-partial accepts that."
    return "no record is about a job or a table of this project." if is_empty else None


def _worth_keeping(seen: Observations, graphs: Graphs) -> Observations:
    """A warehouse's history also holds everyone's own schemas. Only those that the project uses are kept."""
    pipeline = graphs.pipeline
    used = [read.relation for job in pipeline.jobs.values() for read in (*job.reads, *job.view_reads)]
    used += [relation for job in pipeline.jobs.values() for relation in (*job.writes, *job.guards, *job.inspects)]
    used += [relation for relation, table in pipeline.tables.items() if table.node or table.source]
    schemas = {(each.database, each.schema) for each in graphs.data.with_all_behind(used)}
    views = [each.relation for each in seen.views if (each.relation.database, each.relation.schema) in schemas]
    reached = graphs.data.with_all_behind([*used, *views])
    recorded = {relation for relation, view in pipeline.views.items() if view.last_seen and relation in reached}
    unmet = {(need.job.id, need.relation) for need in graphs.needs if not need.is_met}
    return replace(
        seen,
        views=tuple(each for each in seen.views if each.relation in recorded),
        loads=tuple(each for each in seen.loads if each.relation in reached),
        needs=tuple(
            replace(each, record=each.record.in_brief())
            for each in seen.needs
            if each.key in unmet or each.job not in pipeline.jobs
        ),
    )
