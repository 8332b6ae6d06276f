"""The keys that a manifest declares: in tests, constraints, `unique_key` and semantic models."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from dbt_lineage_guard.code.jinja.rendering import render
from dbt_lineage_guard.code.sql.joins.conditions import ref_written
from dbt_lineage_guard.code.sql.joins.constraints import enforces_keys
from dbt_lineage_guard.code.sql.joins.keys import Key, Side, column_name
from dbt_lineage_guard.features.relationships.entities.declarations import (
    Declarations,
    Entity,
    ForeignKey,
    SemanticModel,
)
from dbt_lineage_guard.features.relationships.results import Declaration, Sighting
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Name, Relation, is_unknown, parse_name

# Tests of dbt, dbt_utils, dbt_expectations and dbt_constraints, with the arguments that can name their columns.
_UNIQUE_TESTS = {
    *("unique", "unique_combination_of_columns", "primary_key", "unique_key"),
    *("expect_column_values_to_be_unique", "expect_compound_columns_to_be_unique"),
}
_REFERENCE_TESTS = {"relationships", "relationships_where", "foreign_key"}
_OWN_COLUMNS = (
    *("combination_of_columns", "column_list", "column_names"),
    *("fk_column_names", "fk_column_name", "column_name"),
)
_OTHER_COLUMNS = ("field", "pk_column_names", "pk_column_name")
# These keep rows side by side, whatever `unique_key` says.
_STRATEGIES_WITHOUT_A_KEY = {"append", "insert_overwrite", "microbatch"}
_COLUMN = re.compile(r'\s*(?:([^\W\d][\w$]*)|"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\])\s*')
_CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_TABLE_AND_COLUMNS = re.compile(r"(.+?)\s*(?:\(([^()'\"]*)\))?\s*", re.DOTALL)


class _Constraint(Struct):
    type: str = ""
    columns: list[str] | None = None
    to: str | None = None
    to_columns: list[str] | None = None
    expression: str | None = None


class _Column(Struct):
    quote: bool | None = None
    constraints: list[_Constraint] | None = None


class _Test(Struct):
    kwargs: dict[str, Any] | None = None


class _Node(Struct):
    columns: dict[str, _Column] | None = None
    constraints: list[_Constraint] | None = None
    test_metadata: _Test | None = None


class _Entity(Struct):
    name: str
    type: str
    expr: Any = None


class _SemanticModel(Struct):
    entities: list[_Entity] | None = None


class _Manifest(Struct):
    nodes: dict[str, _Node]
    sources: dict[str, _Node] | None = None
    semantic_models: dict[str, _SemanticModel] | None = None


class KeyReader:
    def __init__(
        self,
        project: DbtProject,
        relations: Mapping[str, Relation],
        relation_of: Callable[[Name], Relation | None],
        line_of: Callable[[str, list[str]], int],
    ) -> None:
        """`line_of` finds the line of a YAML file that is reached by passing each of some words in turn."""
        self._project, self._relations, self._relation_of, self._line_of = project, relations, relation_of, line_of
        self._dialect = project.namespace.dialect
        self._named: dict[tuple[str | None, str], list[DbtNode]] = {}
        for key in relations:
            node = project.nodes[key]
            self._named.setdefault((node.source_name, node.name), []).append(node)

    def add_to(self, declared: Declarations, manifest: bytes) -> None:
        try:
            read = msgspec.json.decode(manifest, type=_Manifest)
        except msgspec.ValidationError as cause:
            raise InputError(f"{self._project.manifest_path}: its keys cannot be read ({cause})") from cause
        details = read.nodes | (read.sources or {})
        for key, node in self._project.nodes.items():
            if key in details and key in self._relations:
                self._add_table(declared, node, details[key])
            elif key in details and (test := details[key].test_metadata):
                self._add_test(declared, node, test.kwargs or {})
        self._add_semantic_models(declared, read.semantic_models or {})

    def _columns(self, written: object) -> tuple[str, ...]:
        """Nothing, if any of them is an expression."""
        items = written.split(",") if isinstance(written, str) and not _COLUMN.fullmatch(written) else written
        matches = [_COLUMN.fullmatch(str(item)) for item in (items if isinstance(items, list) else [items or ""])]
        names = (
            column_name(match[match.lastindex or 1].replace('""', '"'), self._dialect, quoted=not match[1])
            for match in matches
            if match
        )
        return tuple(names) if all(matches) else ()

    def _side(self, relation: Relation, written: object) -> Side | None:
        """Columns, or one that is cast."""
        if columns := self._columns(written):
            return Side.plain(Key(relation, columns))
        ref = ref_written(written, self._dialect) if isinstance(written, str) else None
        return Side(Key(relation, (ref.name,)), (ref.conversion,)) if ref and ref.is_exact else None

    def _called(self, written: object, parents: tuple[str, ...]) -> DbtNode | None:
        """The node of a ref() or a source()."""
        call = _CALL.search(str(written))
        arguments = re.sub(r"\b(?:v|version)\s*=\s*['\"]?([\w.]+)['\"]?", "", call[2]) if call else ""
        names = re.findall(r"['\"]([^'\"]+)['\"]", arguments)
        if not call or not names:
            return None
        version = re.search(r"\b(?:v|version)\s*=\s*['\"]?([\w.]+)", call[2])
        fitting = self._named.get((names[0] if call[1] == "source" else None, names[-1]), [])
        fitting = [node for node in fitting if node.version == (version[1] if version else node.latest_version)]
        return next((node for node in fitting if node.id in parents), next(iter(fitting), None))

    def _sighting(self, kind: Declaration, node: DbtNode, words: list[str], text: str) -> Sighting:
        path = self._project.path_of(msgspec.structs.replace(node, path=node.patch_path or node.path))
        return Sighting(kind, Location(path, self._line_of(path, words)), text=text, node=node.id)

    def _add_test(self, declared: Declarations, test: DbtNode, given: dict[str, Any]) -> None:
        arguments = given | given["arguments"] if isinstance(given.get("arguments"), dict) else given
        tested = self._project.nodes.get(test.tested_node or "") or self._called(arguments.get("model"), test.parents)
        own, other = (next(filter(None, map(arguments.get, names)), None) for names in (_OWN_COLUMNS, _OTHER_COLUMNS))
        if (
            tested is None
            or tested.id not in self._relations
            or not (left := self._side(self._relations[tested.id], own))
        ):
            return
        # A test of some rows says nothing about the others.
        if test.test_name in _UNIQUE_TESTS and not (test.config.get("where") or arguments.get("row_condition")):
            declared.add_unique(left.key, f"unique test on {tested.name}")
        target = self._called(arguments.get("to") or arguments.get("pk_table_name"), test.parents)
        if test.test_name in _REFERENCE_TESTS and target and (right := self._side(self._relations[target.id], other)):
            words = [tested.name, left.key.columns[0], str(test.test_name)]
            declared.add_foreign(ForeignKey(left, right, self._sighting("test", test, words, f"{test.test_name} test")))

    def _add_table(self, declared: Declarations, node: DbtNode, details: _Node) -> None:
        relation = self._relations[node.id]
        constraints = [(constraint, self._columns(constraint.columns)) for constraint in details.constraints or ()]
        for name, column in (details.columns or {}).items():
            names = (column_name(name, self._dialect, quoted=True),) if column.quote else self._columns([name])
            declared.columns.setdefault(relation, set()).update(names)
            constraints += [(constraint, names) for constraint in column.constraints or ()]
        for constraint, columns in constraints:
            if columns and constraint.type in ("primary_key", "unique"):
                reason = f"{constraint.type.replace('_', ' ')} constraint on {node.name}"
                declared.add_unique(Key(relation, columns), reason, is_primary=constraint.type == "primary_key")
            elif columns and constraint.type == "foreign_key" and (target := self._target(constraint, node)):
                sighting = self._sighting("constraint", node, [node.name, "foreign_key"], "foreign key")
                left, right = Side.plain(Key(relation, columns)), Side.plain(target)
                declared.add_foreign(ForeignKey(left, right, sighting, self._is_enforced(node)))
        columns = self._columns(node.config.get("unique_key"))
        if node.kind == "snapshot":  # It keeps a row for each version of its `unique_key`.
            columns += self._columns("dbt_valid_from") if columns else ()
        if columns and node.config.get("incremental_strategy") not in _STRATEGIES_WITHOUT_A_KEY:
            declared.add_unique(Key(relation, columns), f"unique_key on {node.name}")

    def _target(self, constraint: _Constraint, node: DbtNode) -> Key | None:
        """Before dbt 1.9 it was written as SQL. `dbt compile` also turns a ref() into a name."""
        match = _TABLE_AND_COLUMNS.fullmatch(constraint.to or constraint.expression or "")
        if match is None:
            return None
        called = self._called(match[0], node.parents)
        written = render(match[1], {"target": {"schema": self._project.namespace.schema}})
        name = () if is_unknown(written) or "(" in written else parse_name(written, self._dialect)
        relation = self._relations[called.id] if called else self._relation_of(name) if name else None
        return Key(relation, self._columns(constraint.to_columns or match[2])) if relation else None

    def _is_enforced(self, node: DbtNode) -> bool:
        """dbt only sends the constraints of a table with a contract."""
        has_contract = (node.config.get("contract") or {}).get("enforced")
        return bool(has_contract) and node.materialized in ("table", "incremental") and enforces_keys(self._dialect)

    def _add_semantic_models(self, declared: Declarations, models: Mapping[str, _SemanticModel]) -> None:
        owners: dict[str, list[tuple[Side, bool]]] = {}
        referring: list[tuple[DbtNode, Entity, Side]] = []
        for node, relation, entities in self._semantic_models(models):
            declared.semantic_models[relation] = SemanticModel(node.name, self._project.path_of(node), entities)
            for entity in (entity for entity in entities if entity.columns):
                side = Side(Key(relation, entity.columns), (entity.conversion,))
                if entity.kind in ("primary", "unique"):
                    declared.add_unique(side.key, f"{entity.kind} entity on {node.name}")
                if entity.kind != "foreign":
                    owners.setdefault(entity.name, []).append((side, entity.kind == "primary"))
                if entity.kind != "primary":
                    referring.append((node, entity, side))
        for node, entity, side in referring:
            for owner, is_primary in owners.get(entity.name, ()):
                if owner != side and (is_primary or entity.kind == "foreign"):
                    words = [node.name, "entities", entity.name]
                    sighting = self._sighting("semantic-model", node, words, f"entity {entity.name}")
                    declared.add_foreign(ForeignKey(side, owner, sighting))

    def _semantic_models(
        self, models: Mapping[str, _SemanticModel]
    ) -> Iterator[tuple[DbtNode, Relation, tuple[Entity, ...]]]:
        for key, model in sorted(models.items()):
            node = self._project.nodes.get(key)
            if node and node.parents and node.parents[0] in self._relations:
                relation = self._relations[node.parents[0]]
                yield node, relation, tuple(self._entity(entity, relation) for entity in model.entities or ())

    def _entity(self, entity: _Entity, relation: Relation) -> Entity:
        side = self._side(relation, str(entity.expr or entity.name))
        if side is None or len(side.key.columns) > 1:
            return Entity(entity.name, entity.type.lower(), ())
        return Entity(entity.name, entity.type.lower(), side.key.columns, side.conversions[0])
