"""Builds the catalog from the DDL of jobs, of dbt's hooks and of the repository's files."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.catalog import Catalog, EffectsOf
from dbt_lineage_guard.code.sql.statements.effects import Write
from dbt_lineage_guard.code.sql.statements.session import Session, lineage_of
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.definitions import Alias, Routine, Verb
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Evidence, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import Name, Namespace, Relation
from dbt_lineage_guard.model.scripts import ScriptLineage, merged
from dbt_lineage_guard.model.settings import CONFIG_NAME
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.dbt_work import operation_scripts
from dbt_lineage_guard.project.ddl_scripts import DdlScript, ddl_scripts
from dbt_lineage_guard.project.definition_files import DefinitionFile
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.sql_work import add_script, effects_by_database
from dbt_lineage_guard.project.work import Work

# The statements that a job's net write may have been made of.
_VERBS: dict[WriteKind, tuple[Verb, ...]] = {
    "replace": ("TRUNCATE", "DELETE", "INSERT"),
    "merge": ("INSERT", "UPDATE", "DELETE"),
    "amend": ("UPDATE", "DELETE"),
    "empty": ("TRUNCATE", "DELETE"),
}


class PlacedScript(NamedTuple):
    """A file's DDL, in the database that it is for."""

    script: DdlScript
    namespace: Namespace
    lineage: ScriptLineage


def catalog_of(
    files: Iterable[DefinitionFile],
    evidence: Collection[Evidence],
    projects: Sequence[DbtLineage],
    namespaces: Namespaces,
    described: Mapping[str, Description],
    effects_of: EffectsOf | None = None,
) -> tuple[Catalog, list[PlacedScript]]:
    survey = _Survey(Catalog(described, effects_of))
    for found in evidence:
        uses = [clue for clue in found.clues if isinstance(clue, (SqlUse, TableUse))]
        for namespace, effects in effects_by_database(uses, namespaces, survey.catalog):
            survey.add_job(survey.session(namespace).play(effects), namespace)
    for project in projects:
        survey.add_dbt(project)
    for project, script in operation_scripts((clue for found in evidence for clue in found.clues), projects):
        survey.add_dbt_script(script, project.warehouse)
    placed = survey.place(ddl_scripts(files), namespaces)
    return survey.catalog, [survey.read_again(script, namespace) for script, namespace in placed]


def work_of_file(placed: PlacedScript, namespaces: Namespaces) -> Work:
    """Only what it defines counts, since no job is known to run it."""
    script, namespace, lineage = placed
    work = Work()
    add_script(work, ScriptLineage(materialized=lineage.materialized), namespace, namespaces, Location(""))
    for view in lineage.views:
        add_script(
            work, ScriptLineage(views=(view,)), namespace, namespaces, Location(script.path_naming(view.name[-1]))
        )
    return work


def ddl_warnings(ddl: Iterable[PlacedScript]) -> Iterator[str]:
    for script, _, lineage in ddl:
        if script.files[0].is_missing:
            yield f"{CONFIG_NAME}: the `views` entry {script.files[0].path!r} matches no SQL file."
        elif script.is_listed and lineage.unknown:
            path = script.files[0].path
            yield f"{path if len(script.files) == 1 else posixpath.dirname(path)}: {lineage.unknown[0].reason}."


class _Survey:
    """Files do not say which database they are for. It is the one in which the names that they define are used."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        # Nothing is followed while surveying, so that the order of jobs does not matter.
        self._empty = Catalog()
        self._used: set[Relation] = set()
        self._used_words: set[str] = set()
        # What a job or dbt makes. A file that was only found does not overrule them.
        self._made: set[Relation] = set()

    def session(self, namespace: Namespace) -> Session:
        return Session(namespace, self._empty)

    def add_job(self, session: Session, namespace: Namespace) -> None:
        lineage = session.lineage()
        made = (*session.created, *(item.name for item in (*lineage.views, *lineage.definitions)))
        self._made.update(map(Relation.spelled, made))
        self._made.update(a.relation for a in lineage.accesses if a.kind == "replace" and a.mode == "write")
        self.catalog.tables.update(map(Relation.spelled, session.created))
        self._add(session, lineage, namespace)

    def add_dbt(self, project: DbtLineage) -> None:
        self.catalog.relations.update(project.relations.values())
        self._made.update(project.relations[key] for key, node in project.project.nodes.items() if node.is_built_here)
        self._use(project.relations.values())
        for sql in project.project.sql.values():
            self.add_dbt_script(sql.body, project.warehouse)
            self.add_dbt_script(sql.beside, project.warehouse)
        self._use(_stages(location for _, table in project.tables() for location in table.locations))

    def add_dbt_script(self, script: ScriptLineage, warehouse: Namespace) -> None:
        self._use(warehouse.complete(access.relation.spelling) for access in script.accesses)
        if script.definitions or script.calls:
            namespace = _with_public(warehouse)
            self.add_job(self.session(namespace).play((*script.definitions, *script.calls)), namespace)

    def _add(self, session: Session, lineage: ScriptLineage, namespace: Namespace) -> None:
        self.catalog.add(lineage.definitions)
        self.catalog.relations.update(map(Relation.spelled, session.sure_names))
        self._use(map(Relation.spelled, session.mentioned))
        self._use(_stages(map(Relation.spelled, session.mentioned)))
        for definition in lineage.definitions:
            body = getattr(definition, "body", None)
            if body:  # What a body uses may be defined in another file.
                schemas = (*getattr(definition, "schemas", ()), *definition.name[-2:-1], *namespace.schemas)
                inner = self.session(
                    Namespace(namespace.dialect, namespace.database, "".join(schemas[:1]), schemas[1:])
                )
                inner.play(self.catalog.effects_of(body, namespace.dialect, True))
                self._use(map(Relation.spelled, inner.mentioned))
                self.catalog.relations.update(map(Relation.spelled, inner.sure_names))

    def _use(self, relations: Iterable[Relation]) -> None:
        for relation in relations:
            self._used.add(relation)
            self._used_words.add(relation.name.lower())

    def place(self, scripts: Sequence[DdlScript], namespaces: Namespaces) -> list[tuple[DdlScript, Namespace]]:
        """What one file uses may lead to another, so this goes on until nothing more is placed."""
        placed: list[tuple[DdlScript, Namespace]] = []
        candidates, pending = namespaces.in_use(), list(scripts)
        while pending:
            homes = {script: self._homes(script, candidates, namespaces) for script in pending}
            if not any(homes.values()):
                homes = {script: (candidates or [namespaces.of(Place())])[: script.is_listed] for script in pending}
            if not any(homes.values()):
                break
            new = [(script, home) for script in pending for home in homes[script]]
            for script, namespace in new:
                session = self._played(script, namespace)
                self._add(session, self._without_overruled(session.lineage(), script), namespace)
            placed += new
            pending = [script for script in pending if not homes[script]]
        return placed

    def _homes(self, script: DdlScript, candidates: Sequence[Namespace], namespaces: Namespaces) -> list[Namespace]:
        if script.connection:
            return [namespaces.of(Place(script.connection))]
        if script.is_listed and len(candidates) == 1:
            return list(candidates)
        if self._used_words.isdisjoint(script.words) and not script.defines_a_server:
            return []
        scores = {namespace: self._fit(script, namespace) for namespace in candidates}
        best = max(scores.values(), default=(0, 0))
        by_database = {
            n.database: n for n in reversed(candidates) if scores[n] == best and (best[0] or script.defines_a_server)
        }
        return list(by_database.values())

    def _fit(self, script: DdlScript, namespace: Namespace) -> tuple[int, int]:
        """How many of the names that it defines, and that it mentions, are in use there."""
        session = self._played(script, namespace)
        lineage = session.lineage()
        defined = [item.name for item in (*lineage.views, *lineage.materialized, *lineage.definitions)]
        defined += [item.table for item in lineage.definitions if isinstance(item, Alias) and item.is_partition]
        return self._count_used(defined), self._count_used(session.mentioned) - len(lineage.unreadable)

    def _count_used(self, names: Iterable[Name]) -> int:
        return len(self._used.intersection(map(Relation.spelled, names)))

    def _played(self, script: DdlScript, namespace: Namespace) -> Session:
        return self.session(namespace).play(script.effects(namespace, self.catalog))

    def read_again(self, script: DdlScript, namespace: Namespace) -> PlacedScript:
        """Now that the functions which its views call are known."""
        lineage = lineage_of(script.effects(namespace, self.catalog), namespace, self.catalog)
        return PlacedScript(script, namespace, self._without_overruled(lineage, script))

    def _without_overruled(self, lineage: ScriptLineage, script: DdlScript) -> ScriptLineage:
        if script.is_listed:
            return lineage
        made = self._made
        return replace(
            lineage,
            views=tuple(view for view in lineage.views if Relation.spelled(view.name) not in made),
            definitions=tuple(
                item
                for item in lineage.definitions
                if not (isinstance(item, Routine) and Relation.spelled(item.name) in made)
            ),
        )


def _stages(relations: Iterable[Relation]) -> Iterator[Relation]:
    stores = (relation.database for relation in relations if relation.database.startswith("@"))
    return (Relation.spelled(tuple(store[1:].split("."))) for store in stores)


def _with_public(warehouse: Namespace) -> Namespace:
    """dbt does not set PostgreSQL's search path to the target's schema."""
    is_postgres = warehouse.dialect in ("postgres", "redshift")
    return replace(warehouse, schema="public", later_schemas=(warehouse.schema,)) if is_postgres else warehouse


def followed(script: ScriptLineage, warehouse: Namespace, catalog: Catalog) -> ScriptLineage:
    """Adds what its calls and its triggers do. dbt's SQL is read, and cached, before the catalog is known."""
    writes = [
        Write(access.relation.spelling, access.kind, _VERBS.get(access.kind, ("INSERT",)))
        for access in script.accesses
        if access.mode == "write"
    ]
    known = (
        catalog.has_routine_named(call.name[-1]) or catalog.entry_for(call.name) is not None for call in script.calls
    )
    if not writes and not any(known):
        return script
    of_calls = {call.if_missing for call in script.calls}
    rest = replace(script, unknown=tuple(gap for gap in script.unknown if gap not in of_calls), calls=())
    session = Session(_with_public(warehouse), catalog).play(script.calls)
    for write in writes:
        session.fire_triggers(write)
    return merged([rest, session.lineage()])
