"""One dbt project's nodes as relations: what each reads and writes, whether or not dbt knows."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.model.names import Name, Namespace, Relation, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.storage import location_at, stage_name
from dbt_lineage_guard.model.tables import CheckedSource, Table, View
from dbt_lineage_guard.model.unknowns import UNKNOWN_LOCATION, Unknown
from dbt_lineage_guard.project.relations import completed, placed, renamed
from dbt_lineage_guard.project.teams import team_listing_owner
from dbt_lineage_guard.readers.dbt.invocations import Invocation
from dbt_lineage_guard.readers.dbt.selection import Selector
from dbt_lineage_guard.readers.dbt.sql_inputs import SqlInputs, sql_inputs
from dbt_lineage_guard.readers.dbt.variants import Variants
from dbt_lineage_guard.system.cache import digest

if TYPE_CHECKING:
    from dbt_lineage_guard.readers.dbt.node_sql import NodeReader

_NO_SQL = NodeSql()
_KNOW_A_TABLES_AGE = ("bigquery", "databricks", "redshift", "snowflake")
# Adds to a script what the routines that it calls, and the triggers that it fires, do.
Follow = Callable[[ScriptLineage, Namespace], ScriptLineage]


class Touched(NamedTuple):
    reads: tuple[Access, ...] = ()
    writes: tuple[Access, ...] = ()
    unknown: tuple[Unknown, ...] = ()


def dbt_lineages(
    projects: Sequence[DbtProject], settings: Settings, variants: Sequence[Variants], follow: Follow | None = None
) -> list["DbtLineage"]:
    """Without `variants`, every command is taken to run a project as it was parsed."""
    lineages = [DbtLineage(project, settings, follow) for project in projects]
    for lineage, own in zip(lineages, variants, strict=False):
        lineage.variants, lineage.environment = own, own.opened.files.environment
    return lineages


class DbtLineage:
    def __init__(
        self, project: DbtProject, settings: Settings, follow: Follow | None = None, selector: Selector | None = None
    ) -> None:
        self.project, self.selector = project, selector or Selector(project)
        self._settings, self._follow = settings, follow
        self.variants: Variants | None = None
        self.environment: Mapping[str, str] = {}
        # The project as it was parsed for commands with another target or other vars.
        self._others: dict[str, DbtLineage] = {}
        # One for each of their parses, which the months of a backfill share.
        self._selectors: dict[str, Selector] = {}
        # The views as the commands that build them define them.
        self._built_views: dict[Relation, View] = {}
        self._own_sql: Mapping[str, NodeSql] = {}
        self.sources_with_writers = [node for node in project.nodes.values() if node.writers]
        named = [(node, node.relation) for node in project.nodes.values() if node.relation]
        self._declared = {relation for node, relation in named if node.materialized != "ephemeral"}
        self.relations = {node.id: self._relation(node, relation) for node, relation in named}
        self._ephemerals = {
            f"{EPHEMERAL_PREFIX}{node.name}".lower(): self.relations[node.id]
            for node, _ in named
            if node.materialized == "ephemeral"
        }
        self.run_hooks = [project.nodes[key] for key in project.sql if key.startswith("operation.")]
        self._body_reads: dict[str, tuple[Access, ...]] = {}

    def parsed_for(self, invocation: Invocation, *, by_markers: bool) -> "DbtLineage":
        """Raises NoVariantError. With `by_markers`, values that only go into names need no parse of their own."""
        if (key := digest(invocation, by_markers)) not in self._others:
            parsed = self.variants.parsed_for(invocation, by_markers=by_markers) if self.variants else None
            if parsed is None:
                return self
            if parsed.parse not in self._selectors:
                self._selectors[parsed.parse] = Selector(parsed.project)
            selector = self._selectors[parsed.parse].with_other_tables(parsed.project)
            other = self._others[key] = DbtLineage(parsed.project, self._settings, self._follow, selector)
            other.environment, other._built_views = parsed.environment, self._built_views
        return self._others[key]

    @cached_property
    def sql_inputs(self) -> SqlInputs:
        return sql_inputs(self.project, self.environment)

    @cached_property
    def reader(self) -> "NodeReader":
        """What renders nodes' SQL under the values of commands."""
        from dbt_lineage_guard.readers.dbt.node_sql import NodeReader  # Jinja and sqlglot are slow to import.

        return NodeReader(self.project, self.environment)

    def with_sql(self, sql: Mapping[str, NodeSql]) -> "DbtLineage":
        """The same project, with other SQL for some of its nodes."""
        if not sql:
            return self
        changed = copy(self)
        changed._own_sql, changed._body_reads = sql, {}
        return changed

    def sql_of(self, node: DbtNode) -> NodeSql:
        sql = self._own_sql.get(node.id) or self.project.sql.get(node.id, _NO_SQL)
        return replace(sql, body=self.followed(sql.body), beside=self.followed(sql.beside)) if self._follow else sql

    def followed(self, script: ScriptLineage) -> ScriptLineage:
        return self._follow(script, self.warehouse) if self._follow else script

    @property
    def warehouse(self) -> Namespace:
        """Where the project builds in production."""
        target = self._renamed(self.project.namespace.complete(("any",)))
        return Namespace(self.project.namespace.dialect, target.database, target.schema)

    def _relation(self, node: DbtNode, relation: Relation) -> Relation:
        if node.materialized == "ephemeral" and relation in self._declared:
            # It has no table, so it must not stand in for the table that has its name.
            relation = Relation(relation.database, relation.schema, EPHEMERAL_PREFIX + relation.name)
        return self._renamed(relation)

    def _renamed(self, relation: Relation) -> Relation:
        if relation.is_location:
            return relation
        return renamed(relation, self._settings.rename, self.project.namespace.dialect)

    def _named(self, names: Iterable[Name]) -> list[Relation]:
        return [self._renamed(relation) for relation in completed(map(self._placed, names), self.project.namespace)]

    def _resolved(self, script: ScriptLineage, mode: str) -> list[Access]:
        """The script's accesses of one mode, with their full names."""
        spelled = (access for access in script.accesses if access.mode == mode)
        on_path = (
            replace(access, relation=Relation.spelled(self._placed(access.relation.spelling))) for access in spelled
        )
        named = filter(None, (placed(access, self.project.namespace) for access in on_path))
        return [replace(access, relation=self._renamed(access.relation)) for access in named]

    def relation_of(self, name: Name) -> Relation | None:
        """What a name in a node's rendered SQL stands for."""
        return self._ephemerals.get(name[-1].lower()) or next(iter(self._named([name])), None)

    def _placed(self, name: Name) -> Name:
        """Postgres looks for a bare name on its search path, which dbt does not set to the target's schema."""
        namespace = self.project.namespace
        is_elsewhere = len(name) == 1 and namespace.complete(name) not in self._declared
        return ("public", *name) if is_elsewhere and namespace.dialect in ("postgres", "redshift") else name

    def team_of(self, node: DbtNode) -> str | None:
        owner = node.group or node.owner
        return team_listing_owner(owner, self._settings.teams) or owner

    def body_reads(self, node: DbtNode) -> tuple[Access, ...]:
        if node.id not in self._body_reads:
            self._body_reads[node.id] = ()  # Functions may call each other.
            self._body_reads[node.id] = tuple(self._as_read_by(node, read) for read in self._reads_in_body(node))
        return self._body_reads[node.id]

    def _reads_in_body(self, node: DbtNode) -> Iterator[Access]:
        parents = [self.project.nodes[key] for key in node.parents if key in self.relations]
        by_name = {self.relations[parent.id]: True for parent in parents if parent.kind == "source"}
        by_name |= {self.relations[parent.id]: False for parent in parents if parent.kind != "source"}
        # Compiled SQL holds the text of ephemeral parents, whose reads are their own.
        inlined = {read.relation for parent in self.ephemerals_in(node) for read in self.body_reads(parent)}
        in_sql: dict[Relation, list[Access]] = {relation: [] for relation in by_name}
        for read in self._resolved(self.sql_of(node).body, "read"):
            if read.relation in by_name or read.relation not in (*inlined, self.relations.get(node.id)):
                in_sql.setdefault(read.relation, []).append(read)
        for relation, reads in in_sql.items():
            yield from (replace(read, by_name=by_name.get(relation, True)) for read in reads or [Access(relation)])
        yield from (read for function in self._functions_of(node) for read in self.body_reads(function))

    def _functions_of(self, node: DbtNode) -> list[DbtNode]:
        nodes = self.project.nodes
        return [nodes[key] for key in node.parents if key.startswith("function.") and key in nodes]

    def _as_read_by(self, node: DbtNode, read: Access) -> Access:
        location = Location(self.project.path_of(node), _line_of(read.relation.name, node.raw_code))
        return replace(read, node=node.name, team=self.team_of(node), location=location)

    def accesses_to_itself(self, node: DbtNode) -> list[Access]:
        """Its query's reads of its own table, and the writes of its hooks if any runs first."""
        sql, has_pre_hook = self.sql_of(node), node.config.get("pre-hook") or node.config.get("pre_hook")
        found = [*self._resolved(sql.body, "read"), *self._resolved(sql.beside, "write" if has_pre_hook else "read")]
        return [access for access in found if access.relation == self.relations[node.id]]

    def locations_of(self, node: DbtNode) -> tuple[Relation, ...]:
        stages = [stage_name(text, self.project.namespace.dialect) for text in node.locations if text.startswith("@")]
        files = (location_at(text) for text in node.locations if not text.startswith("@"))
        return (*completed(stages, self.warehouse), *filter(None, files))

    def ephemerals_in(self, node: DbtNode) -> list[DbtNode]:
        found: dict[str, DbtNode] = {}
        pending = list(node.parents)
        while pending:
            parent = self.project.nodes.get(pending.pop())
            if parent and parent.materialized == "ephemeral" and parent.id not in found and parent is not node:
                found[parent.id] = parent
                pending += parent.parents
        return list(found.values())

    def beside(self, node: DbtNode) -> Touched:
        """What its hooks and run-time queries touch."""
        return self.touched_by(self.sql_of(node).beside, node)

    def touched_by(self, script: ScriptLineage, node: DbtNode | None = None) -> Touched:
        own = self.relations.get(node.id) if node else None
        reads = [read for read in self._resolved(script, "read") if read.relation != own]
        writes = [write for write in self._resolved(script, "write") if write.relation != own]
        if node:
            declared = {self.relations.get(key) for key in node.parents if not key.startswith("source.")}
            reads = [self._as_read_by(node, replace(read, by_name=read.relation not in declared)) for read in reads]
        return Touched(tuple(reads), tuple(writes), _unknown_in(script))

    def body_unknown(self, node: DbtNode) -> tuple[Unknown, ...]:
        called = self.selector.ancestors([node.id]) if self._functions_of(node) else ()
        functions = (self.project.nodes[key] for key in sorted(called) if key.startswith("function."))
        return tuple(unknown for part in (node, *functions) for unknown in _unknown_in(self.sql_of(part).body))

    def _view_of(self, node: DbtNode) -> View:
        reads = tuple(dict.fromkeys(read.relation for read in self.body_reads(node)))
        view = View(reads, "view", Location(self.project.path_of(node)), self.body_unknown(node))
        return replace(view, kind="ephemeral") if node.materialized == "ephemeral" else view

    def note_built(self, node: DbtNode) -> None:
        """Commands with different values may each have defined the view last."""
        view, relation = self._view_of(node), self.relations[node.id]
        earlier = self._built_views.get(relation, view)
        reads = tuple(dict.fromkeys((*earlier.reads, *view.reads)))
        self._built_views[relation] = replace(view, reads=reads, unknown=earlier.unknown or view.unknown)

    def pointer_of(self, node: DbtNode) -> Relation | None:
        return node.pointer and self._renamed(node.pointer)

    def views(self) -> Iterator[tuple[Relation, View]]:
        """Ask once every command has been added, since those decide what a view selects."""
        own = dict(self._views_but(()))
        of_others = {relation: view for other in self._others.values() for relation, view in other._views_but(own)}
        yield from (of_others | own | self._built_views).items()

    def _views_but(self, known: Container[Relation]) -> Iterator[tuple[Relation, View]]:
        for key, relation in self.relations.items():
            node = self.project.nodes[key]
            if node.holds_no_data and node.is_built_here and relation not in known:
                yield relation, self._view_of(node)
            if pointer := self.pointer_of(node):
                yield pointer, View((relation,), location=Location(self.project.path_of(node)), is_plain=True)

    def tables(self) -> Iterator[tuple[Relation, Table]]:
        yield from self._tables_but(())
        own = set(self.relations.values()) if self._others else set()
        yield from (pair for other in self._others.values() for pair in other._tables_but(own))

    def _tables_but(self, known: Container[Relation]) -> Iterator[tuple[Relation, Table]]:
        tests: dict[str, set[str]] = {}
        for test in self.project.nodes.values():
            tested = test.tested_node or (test.parents[-1] if len(test.parents) == 1 or test.test_name else None)
            if test.kind == "test" and tested and str(test.config.get("severity", "error")).lower() == "error":
                tests.setdefault(tested, set()).add(test.id)
        for key, relation in self.relations.items():
            if relation in known:
                continue
            node = self.project.nodes[key]
            yield (
                relation,
                Table(
                    team=self.team_of(node),
                    node=node.id if node.is_built_here else None,
                    kind=node.kind if node.is_built_here else None,
                    private_to=node.group if node.access == "private" else None,
                    blocking_tests=frozenset(tests.get(key, ())),
                    source=node.source_name,
                    expects_freshness=node.has_freshness_rule,
                    checked_source=self._as_checked(node) if node.has_freshness_rule else None,
                    locations=self.locations_of(node),
                ),
            )

    def _as_checked(self, source: DbtNode) -> CheckedSource:
        selector, packages = f"source:{source.source_name}.{source.name}", (self.project.name, source.package)
        is_measurable = source.has_loaded_at or self.project.namespace.dialect in _KNOW_A_TABLES_AGE
        only_warns = source.error_after is None
        return CheckedSource(selector, self.project.folder, packages, only_warns, source.error_after, is_measurable)


def _unknown_in(script: ScriptLineage) -> tuple[Unknown, ...]:
    if any(access.relation.is_location and is_unknown(str(access.relation)) for access in script.accesses):
        return (*script.unknown, UNKNOWN_LOCATION)
    return script.unknown


def _line_of(name: str, code: str) -> int:
    """The first line that has a table's name in quotes or after a dot, as ref() and SQL have it."""
    text, word = code.lower(), name.lower()
    places = (text.find(spelling) for spelling in (f"'{word}'", f'"{word}"', f".{word}", f" {word}"))
    return text.count("\n", 0, next((place for place in places if place >= 0), 0)) + 1
