"""Adds what a task's SQL, named tables and home-made waits do to its job's work."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.code.sql.statements.effects import Connect, Effect, Load, Read, Step, Write
from dbt_lineage_guard.code.sql.statements.session import lineage_of
from dbt_lineage_guard.model.airflow import Location, ProbedDag
from dbt_lineage_guard.model.definitions import Files
from dbt_lineage_guard.model.evidence import Awaited, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import Name, Namespace, Relation, is_unknown, parse_name
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.model.storage import location_named, stage_name
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import INCOMPLETE_VIEW, UNKNOWN_LOCATION, UNKNOWN_TABLE_NAME, Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.relations import completed, placed
from dbt_lineage_guard.project.work import Work


def add_sql(
    work: Work,
    uses: Sequence[SqlUse | TableUse],
    namespaces: Namespaces,
    location: Location,
    catalog: Catalog | None = None,
) -> None:
    catalog = catalog or Catalog()
    for namespace, effects in effects_by_database(uses, namespaces, catalog):
        add_script(work, lineage_of(effects, namespace, catalog), namespace, namespaces, location)
    for use in uses:
        if isinstance(use, TableUse) and use.access in ("guard", "inspect"):
            namespace = namespaces.of(use.place)
            found = lineage_of(_table_effects(use, namespace.dialect), namespace, catalog)
            accesses = tuple(replace(access, mode=use.access) for access in found.accesses)
            add_script(work, replace(found, accesses=accesses), namespace, namespaces, location)


def effects_by_database(
    uses: Sequence[SqlUse | TableUse], namespaces: Namespaces, catalog: Catalog
) -> list[tuple[Namespace, list[Effect]]]:
    """Named tables take their turn among the scripts, since a library may fill a table that a script made or drops."""
    databases: dict[tuple[str, str], tuple[Namespace, list[Effect]]] = {}
    sessions: dict[tuple[Namespace, int], int] = {}
    place_of = _places_meant(uses, namespaces)
    for use in uses:
        if isinstance(use, TableUse) and use.access in ("guard", "inspect"):
            continue
        namespace = place_of[use.place]
        _, effects = databases.setdefault((namespace.dialect, namespace.database), (namespace, []))
        session = sessions.setdefault((namespace, use.session), len(sessions))
        if isinstance(use, SqlUse):
            effects += (
                Connect(session, namespace.schemas, use.commits),
                *catalog.effects_of(use.text, namespace.dialect, False),
            )
        else:
            effects += (Connect(session, namespace.schemas, "session"), *_table_effects(use, namespace.dialect))
        for _, others in databases.values() if isinstance(use, SqlUse) or use.access == "write" else ():
            if others is not effects:  # Work on another database can fail too.
                others += (Connect(-1, (), "session"), Step())
    return list(databases.values())


def _places_meant(uses: Sequence[SqlUse | TableUse], namespaces: Namespaces) -> dict[Place, Namespace]:
    """SQL whose connection was not found is on the task's own, if it has just one."""
    found = {use.place: namespaces.of(use.place) for use in uses}
    own = {namespace for namespace in found.values() if namespace.database}
    for place, namespace in found.items():
        is_lost = not namespace.database and (not place.connection or is_unknown(place.connection))
        if is_lost and len(own) == 1 and place.dialect in (None, next(iter(own)).dialect):
            found[place] = next(iter(own))
    return found


def _table_effects(use: TableUse, dialect: str) -> list[Effect]:
    kind, days = use.kind, use.days
    if "://" in use.name:
        location = location_named(use.name)
        name, kind = location.spelling if location else (), "unknown"
    elif use.name.startswith("@"):
        name, kind = stage_name(use.name, dialect), "unknown"
    else:
        name = parse_name(use.name, dialect, exact=use.exact)
        if dialect == "bigquery" and (partition := use.name.partition("$")[2]):
            kind, days = "merge" if kind == "replace" else kind, days_in(partition) or days
    if use.access != "write":
        return [Read(name, days=days)]
    return [Step(), Load(Write(name, kind, days=days), is_in_order=use.session != 0)]


def add_script(
    work: Work, script: ScriptLineage, namespace: Namespace, namespaces: Namespaces, location: Location
) -> None:
    external = {definition.name for definition in script.definitions if isinstance(definition, Files)}
    for access in script.accesses:
        if access.relation.spelling in external and not script.writes:
            continue  # It only tries the table that it has just defined.
        if found := placed(access, namespace):
            work.accesses.append(replace(found, relation=namespaces.usual_name(found.relation)))
            work.named.add(work.accesses[-1].relation)
        elif is_unknown(str(namespace.complete(access.relation.spelling))):
            work.unknowns.append(UNKNOWN_LOCATION if access.relation.is_location else UNKNOWN_TABLE_NAME)
    work.unknowns += script.unknown
    known = partial(_known, work, namespace=namespace, namespaces=namespaces)
    work.refreshed.update(known(script.refreshed))
    for view in script.materialized:
        for relation in known([view.name]):
            work.materialized[relation] = known(view.reads)
    for view in script.views:
        for relation in known([view.name]):
            unknown = () if view.complete else (INCOMPLETE_VIEW,)
            work.views[relation] = View(tuple(known(view.reads)), "view", location, unknown, is_plain=view.is_plain)
            work.add("define", [relation])
            work.add("view-read", work.views[relation].reads)


def add_refreshed_reads(
    works: Sequence[Work], lineages: Sequence[DbtLineage], locations: Mapping[Relation, Sequence[Relation]]
) -> None:
    """Refreshing a materialized view or an external table reads what its definition does, wherever that is written."""
    if not any(work.refreshed for work in works):
        return
    behind = {**locations, **{relation: reads for work in works for relation, reads in work.materialized.items()}}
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
        tables = _known(work, [parse_name(awaited.target, namespace.dialect)], namespace, namespaces)
        work.add("guard", tables)
        work.add("check-first", tables)


def _known(work: Work, names: Sequence[Name], namespace: Namespace, namespaces: Namespaces) -> list[Relation]:
    relations = completed(names, namespace)
    known = [namespaces.usual_name(relation) for relation in relations if not is_unknown(str(relation))]
    if len(known) < len(relations):
        work.unknowns.append(UNKNOWN_TABLE_NAME)
    work.named.update(known)
    return known
