"""One dbt project's nodes as relations: what each reads and writes, whether or not dbt knows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.model.names import Name, Namespace, Relation
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.tables import CheckedSource, Table, View
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.relations import completed, renamed
from dbt_lineage_guard.project.teams import team_listing_owner
from dbt_lineage_guard.readers.dbt.selection import Selector

_NO_SQL = NodeSql()


class Touched(NamedTuple):
    reads: tuple[Access, ...] = ()
    writes: tuple[Relation, ...] = ()
    unknown: tuple[Unknown, ...] = ()


class DbtLineage:
    def __init__(self, project: DbtProject, settings: Settings) -> None:
        self.project, self.selector = project, Selector(project)
        self._settings = settings
        self._declared = {node.relation for node in project.nodes.values() if node.materialized != "ephemeral"}
        self.relations = {
            key: self._relation(node, node.relation) for key, node in project.nodes.items() if node.relation
        }
        self._ephemerals = {
            f"{EPHEMERAL_PREFIX}{node.name}".lower(): self.relations[key]
            for key, node in project.nodes.items()
            if node.materialized == "ephemeral" and node.relation
        }
        self.run_hooks = [project.nodes[key] for key in project.sql if key.startswith("operation.")]
        self._body_reads: dict[str, tuple[Access, ...]] = {}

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
        return renamed(relation, self._settings.rename, self.project.namespace.dialect)

    def _named(self, names: Iterable[Name]) -> list[Relation]:
        return [self._renamed(relation) for relation in completed(map(self._placed, names), self.project.namespace)]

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
            parents = [self.project.nodes[key] for key in node.parents if key in self.relations]
            by_name = {self.relations[parent.id]: True for parent in parents if parent.kind == "source"}
            by_name |= {self.relations[parent.id]: False for parent in parents if parent.kind != "source"}
            # Compiled SQL holds the text of ephemeral parents, whose reads are their own.
            inlined = {read.relation for parent in self.ephemerals_in(node) for read in self.body_reads(parent)}
            for relation in self._named(self.project.sql.get(node.id, _NO_SQL).body.reads):
                if relation not in by_name and relation not in inlined and relation != self.relations.get(node.id):
                    by_name[relation] = True
            team = self.team_of(node)
            self._body_reads[node.id] = tuple(
                Access(key, node=node.name, team=team, by_name=named) for key, named in by_name.items()
            )
        return self._body_reads[node.id]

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
        return self.touched_by(self.project.sql.get(node.id, _NO_SQL).beside, node)

    def touched_by(self, script: ScriptLineage, node: DbtNode | None = None) -> Touched:
        own = self.relations.get(node.id) if node else None
        declared = {self.relations.get(key) for key in node.parents if not key.startswith("source.")} if node else set()
        reads = tuple(
            Access(
                relation,
                node=node.name if node else None,
                team=self.team_of(node) if node else None,
                by_name=relation not in declared,
            )
            for relation in self._named(script.reads)
            if relation != own
        )
        return Touched(
            reads, tuple(written for written in self._named(script.writes) if written != own), script.unknown
        )

    def body_unknown(self, node: DbtNode) -> tuple[Unknown, ...]:
        return self.project.sql.get(node.id, _NO_SQL).body.unknown

    def views(self) -> Iterator[tuple[Relation, View]]:
        for node in self.project.nodes.values():
            if node.holds_no_data and node.is_built_here:
                reads = tuple(read.relation for read in self.body_reads(node))
                view = View(reads, "view", Location(self.project.path_of(node)), self.body_unknown(node))
                yield (
                    self.relations[node.id],
                    replace(view, kind="ephemeral") if node.materialized == "ephemeral" else view,
                )

    def tables(self) -> Iterator[tuple[Relation, Table]]:
        tests: dict[str, set[str]] = {}
        for test in self.project.nodes.values():
            tested = test.tested_node or (test.parents[-1] if len(test.parents) == 1 or test.test_name else None)
            if test.kind == "test" and tested and str(test.config.get("severity", "error")).lower() == "error":
                tests.setdefault(tested, set()).add(test.id)
        for key, relation in self.relations.items():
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
                ),
            )

    def _as_checked(self, source: DbtNode) -> CheckedSource:
        selector, packages = f"source:{source.source_name}.{source.name}", (self.project.name, source.package)
        return CheckedSource(selector, self.project.folder, packages, only_warns=not source.fails_when_stale)
