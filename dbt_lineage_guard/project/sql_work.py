"""Adds what a task's SQL, named tables and home-made waits do to its job's work."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.effects import Effect, Load, Read, Write
from dbt_lineage_guard.code.sql.statements.session import lineage_of
from dbt_lineage_guard.model.airflow import Location, ProbedDag
from dbt_lineage_guard.model.evidence import Awaited, SqlUse, TableUse
from dbt_lineage_guard.model.names import Name, Namespace, Relation, is_unknown, parse_name
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import INCOMPLETE_VIEW, UNKNOWN_TABLE_NAME, Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.relations import completed
from dbt_lineage_guard.project.work import Work


def add_sql(work: Work, uses: Sequence[SqlUse | TableUse], namespaces: Namespaces, location: Location) -> None:
    """Named tables take their turn among the scripts, since a library may fill a table that a script made or drops."""
    sessions: dict[Namespace, list[SqlUse | TableUse]] = {}
    for use in uses:
        sessions.setdefault(namespaces.of(use.place), []).append(use)
    for namespace, session in sessions.items():
        effects = {use: _effects(use, namespace.dialect) for use in dict.fromkeys(session)}
        played = (effect for use in session for effect in effects[use])
        script = lineage_of(played, namespace.dialect, namespace.database, namespace.schema)
        add_script(work, script, namespace, location)


def _effects(use: SqlUse | TableUse, dialect: str) -> list[Effect]:
    if isinstance(use, SqlUse):
        from dbt_lineage_guard.code.sql.statements.scripts import effects_in  # sqlglot is slow to import.

        return list(effects_in(use.text, dialect))
    name = parse_name(use.name, dialect, exact=use.exact)
    return [Load(Write(name, use.kind, days=use.days)) if use.access == "write" else Read(name, days=use.days)]


def add_script(work: Work, script: ScriptLineage, namespace: Namespace, location: Location) -> None:
    for access in script.accesses:
        relations = _known(work, [access.relation.spelling], namespace)
        work.accesses += [replace(access, relation=relation) for relation in relations]
    work.unknowns += script.unknown
    work.refreshed.update(_known(work, script.refreshed, namespace))
    for view in script.materialized:
        for relation in _known(work, [view.name], namespace):
            work.materialized[relation] = _known(work, view.reads, namespace)
    for view in script.views:
        for relation in _known(work, [view.name], namespace):
            unknown = () if view.complete else (INCOMPLETE_VIEW,)
            work.views[relation] = View(tuple(_known(work, view.reads, namespace)), "view", location, unknown)
            work.add("define", [relation])
            work.add("view-read", work.views[relation].reads)


def add_refreshed_reads(works: Sequence[Work], lineages: Sequence[DbtLineage]) -> None:
    """Refreshing a materialized view reads what its definition does, wherever that is written."""
    if not any(work.refreshed for work in works):
        return
    behind = {relation: reads for work in works for relation, reads in work.materialized.items()}
    for lineage in lineages:
        for node in lineage.project.nodes.values():
            if node.is_built_here:
                behind[lineage.relations[node.id]] = [read.relation for read in lineage.body_reads(node)]
    for work in works:
        for relation in sorted(work.refreshed):
            work.add("read", behind.get(relation, ()))
            if relation not in behind:
                work.unknowns.append(
                    Unknown(
                        "not-followed", f"it refreshes {relation}, whose definition was not found; add it to `views`"
                    )
                )


def add_awaited(work: Work, awaited: Awaited, dags: Mapping[str, ProbedDag], namespaces: Namespaces) -> None:
    dag, has_colon, pattern = awaited.target.partition(":")
    if is_unknown(awaited.target):
        work.unknowns.append(Unknown("wait", "what it waits for is only known at run time"))
    elif has_colon or dag in dags or "." not in dag:
        matching = [task.id for task in dags[dag].tasks if fnmatchcase(task.id, pattern)] if dag in dags else []
        work.waits.append(Wait(dag, tuple(matching or filter(None, [pattern])), dates="trusted"))
    else:
        namespace = namespaces.of(awaited.place)
        tables = _known(work, [parse_name(awaited.target, namespace.dialect)], namespace)
        work.add("guard", tables)
        work.add("check-first", tables)


def _known(work: Work, names: Sequence[Name], namespace: Namespace) -> list[Relation]:
    relations = completed(names, namespace)
    known = [relation for relation in relations if not is_unknown(str(relation))]
    if len(known) < len(relations):
        work.unknowns.append(UNKNOWN_TABLE_NAME)
    work.named.update(known)
    return known
