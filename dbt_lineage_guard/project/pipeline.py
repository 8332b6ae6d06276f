"""Joins the DAGs, the dbt projects and the settings into one Pipeline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import astuple, replace

from dbt_lineage_guard.code.sql.statements.catalog import EffectsOf
from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.evidence import Awaited, Evidence, SqlUse, TableUse
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.names import Namespace, Relation
from dbt_lineage_guard.model.observations import Observations
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.tables import Table, View
from dbt_lineage_guard.project.calls import JobContext, work_of
from dbt_lineage_guard.project.catalogs import PlacedScript, catalog_of, ddl_warnings, followed, work_of_file
from dbt_lineage_guard.project.cosmos_jobs import limited_to_producer
from dbt_lineage_guard.project.dags import dags_of
from dbt_lineage_guard.project.dbt_lineage import DbtLineage, dbt_lineages
from dbt_lineage_guard.project.definition_files import DefinitionFile
from dbt_lineage_guard.project.hidden_refs import hidden_refs
from dbt_lineage_guard.project.jobs import job_of
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.observations.joining import with_observations
from dbt_lineage_guard.project.real_targets import alias_views, external_locations, with_real_targets
from dbt_lineage_guard.project.sql_work import add_refreshed_reads
from dbt_lineage_guard.project.teams import with_settings
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.airflow.production import open_assumptions
from dbt_lineage_guard.readers.dbt.variants import Variants


class Readings(NamedTuple):
    """Everything that was read from disk."""

    export: DagExport
    evidence: Mapping[JobId, Evidence]
    projects: Sequence[DbtProject]
    definition_files: Sequence[DefinitionFile]
    environment: Mapping[str, str]
    text_of: Callable[[str], str | None]
    observations: Observations = Observations()
    dbt_variants: Sequence[Variants] = ()
    effects_of: EffectsOf | None = None


class Assembled(NamedTuple):
    pipeline: Pipeline
    # Connections that are not configured, and what each was taken to be.
    assumed_connections: Mapping[str, Namespace]
    warnings: tuple[str, ...]
    lineages: Sequence[DbtLineage]
    namespaces: Namespaces
    ddl: Sequence[PlacedScript] = ()


def assemble(readings: Readings, settings: Settings) -> Assembled:
    lineages = dbt_lineages(readings.projects, settings, readings.dbt_variants)
    clues = (clue for evidence in readings.evidence.values() for clue in evidence.clues)
    places = [clue.place for clue in clues if isinstance(clue, (SqlUse, TableUse, Awaited))]
    warehouses = [lineage.warehouse for lineage in lineages]
    namespaces = Namespaces(settings.connections, warehouses, places, readings.environment, settings.rename)
    catalog, ddl = catalog_of(
        readings.definition_files,
        readings.evidence.values(),
        lineages,
        namespaces,
        settings.functions,
        readings.effects_of,
    )
    if catalog.has_code:
        lineages = dbt_lineages(readings.projects, settings, readings.dbt_variants, partial(followed, catalog=catalog))
    dags = {dag.id: dag for dag in readings.export.dags}
    assumptions = open_assumptions(readings.export, settings)
    context = JobContext(settings, lineages, namespaces, dags, readings.environment, catalog, assumptions)

    tasks = {job_id(dag.id, task.id): (dag.id, task) for dag in readings.export.dags for task in dag.tasks}
    work_by_job = {key: _work_of(task, readings.evidence[key], context) for key, (_, task) in tasks.items()}
    works = [*work_by_job.values(), *(work_of_file(placed, namespaces) for placed in ddl)]
    tables = _dbt_tables(lineages)
    for relation, locations in external_locations(catalog, namespaces).items():
        table = tables.get(relation, Table())
        tables[relation] = replace(table, locations=table.locations or locations)
    add_refreshed_reads(works, lineages, {key: table.locations for key, table in tables.items() if table.locations})
    jobs = {key: job_of(*tasks[key], readings.evidence[key], work, context) for key, work in work_by_job.items()}

    pipeline = Pipeline(
        dags=dags_of(readings.export, settings),
        jobs={key: limited_to_producer(jobs[key], jobs) for key in sorted(jobs)},
        views=alias_views(catalog, namespaces) | _views(works, lineages, tables),
        tables=tables,
        hidden_refs=tuple(ref for lineage in lineages for ref in hidden_refs(lineage, readings.text_of)),
    )
    named = {relation for work in works for relation in work.named if not relation.is_location}
    pipeline = _with_table_settings(with_real_targets(pipeline, catalog), named, settings, namespaces)
    warnings = (*ddl_warnings(ddl), *_database_warnings(named, lineages, namespaces.assumed, settings))
    assembled = Assembled(pipeline, dict(sorted(namespaces.assumed.items())), warnings, lineages, namespaces, ddl)
    return joined(assembled, readings.observations, settings)


def _work_of(task: ProbedTask, evidence: Evidence, context: JobContext) -> Work:
    work = work_of(task, evidence, context)
    if len(task.instances) > 1:  # What follows one instance's append may be another instance, which is retried apart.
        work.accesses = [replace(access, commits_early=False) for access in work.accesses]
    return work


def _with_table_settings(
    pipeline: Pipeline, named: set[Relation], settings: Settings, namespaces: Namespaces
) -> Pipeline:
    relations = {
        *named,
        *pipeline.tables,
        *(
            a.relation
            for job in pipeline.jobs.values()
            for a in job.accesses
            if a.mode == "read" or a.relation.is_location
        ),
        *(read for view in pipeline.views.values() for read in view.reads),
    }
    tables = {
        key: with_settings(key, pipeline.tables.get(key, Table()), settings, namespaces) for key in sorted(relations)
    }
    return replace(pipeline, tables=tables)


def joined(assembled: Assembled, seen: Observations, settings: Settings) -> Assembled:
    if seen.newest is None:
        return assembled
    return assembled._replace(pipeline=with_observations(assembled.pipeline, seen, settings, assembled.namespaces))


def _dbt_tables(lineages: Sequence[DbtLineage]) -> dict[Relation, Table]:
    """A relation may be a model here and a source there. The model's facts come first."""
    tables: dict[Relation, Table] = {}
    described = [pair for lineage in lineages for pair in lineage.tables()]
    for relation, table in sorted(described, key=lambda pair: pair[1].node is None):
        earlier = tables.get(relation)
        tables[relation] = (
            Table(*(a or b for a, b in zip(astuple(earlier), astuple(table), strict=True))) if earlier else table
        )
    return tables


def _views(
    works: Sequence[Work], lineages: Sequence[DbtLineage], tables: Mapping[Relation, Table]
) -> dict[Relation, View]:
    views: dict[Relation, View] = {}
    for relation, view in (pair for work in works for pair in work.views.items()):
        if not tables.get(relation, Table()).node:
            # Of two definitions either may be the current one.
            other = views.get(relation, view)
            reads = tuple(dict.fromkeys((*other.reads, *view.reads)))
            is_plain = view.is_plain and other.is_plain and len(reads) == 1
            views[relation] = View(reads, "view", other.location, other.unknown or view.unknown, is_plain=is_plain)
    return views | {relation: view for lineage in lineages for relation, view in lineage.views()}


def _database_warnings(
    named: set[Relation], lineages: Sequence[DbtLineage], assumed: Mapping[str, Namespace], settings: Settings
) -> Iterator[str]:
    of_airflow = {relation.database for relation in named}
    of_dbt = {relation.database for lineage in lineages for relation in lineage.relations.values()}
    if of_airflow and of_dbt and not of_airflow & of_dbt:
        airflow, dbt = (", ".join(sorted(name or "(unnamed)" for name in names)) for names in (of_airflow, of_dbt))
        yield (
            f"dbt and Airflow share no database, so their tables cannot match: dbt uses {dbt}, and Airflow's "
            f"tasks use {airflow}. Check `connections`, `rename` and the dbt `target`."
        )
    if assumed and (lineages or len(assumed) + len(settings.connections) > 1):
        guesses = (f"{name} ({f'{n.dialect} {n.database}'.strip()})" for name, n in sorted(assumed.items()))
        yield f"These connections are not under `connections`, so their databases were assumed: {', '.join(guesses)}."
