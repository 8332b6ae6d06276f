"""dbt `relationships` tests and MetricFlow entities for the implicit relationships, as YAML to review."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import Side
from dbt_lineage_guard.code.sql.spelling import converted, needs_quotes, quoted
from dbt_lineage_guard.features.relationships.entities.declarations import Entity, Link, SemanticModel
from dbt_lineage_guard.features.relationships.entities.naming import entity_of, subject_of
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.system.yaml_text import yaml_text

_TIME_WORDS = {"second", "minute", "hour", "day", "week", "month", "quarter", "year", "metric_time"}


class TargetProject(NamedTuple):
    """The project that the YAML is for."""

    project: DbtProject
    nodes: Mapping[Relation, DbtNode]
    semantic_models: Mapping[Relation, SemanticModel]


def dbt_tests(links: Sequence[Link], target: TargetProject) -> str:
    usable, left_out = _sorted_out(links, target, for_entities=False)
    by_node: dict[tuple[str, str, str], list[Link]] = {}
    for link in usable:
        node = target.nodes[link.left.key.relation]
        by_node.setdefault((f"{node.kind}s", node.source_name or "", node.name), []).append(link)
    lines = [
        "# Tests for joins that nothing declares. Review each: a left join may have orphans on purpose.",
        "version: 2",
    ]
    section = source = ""
    for (kind, source_name, _), found in sorted(by_node.items()):
        lines += ["", f"{kind}:"] if kind != section else []
        lines += [f"  - name: {_text(source_name)}", "    tables:"] if source_name and source_name != source else []
        section, source = kind, source_name
        lines += _indented(_node_entry(found, target), 6 if source_name else 2)
    return "\n".join([*lines, *left_out])


def _node_entry(links: Sequence[Link], target: TargetProject) -> list[str]:
    by_version: dict[str | None, list[Link]] = {}
    for link in links:
        by_version.setdefault(target.nodes[link.left.key.relation].version, []).append(link)
    node = target.nodes[links[0].left.key.relation]
    described_in = node.path if node.kind == "source" else node.patch_path
    # dbt refuses a second entry for one resource.
    lines = [_comment(f"Merge into its entry in {described_in}")] if described_in else []
    lines += [f"- name: {_text(node.name)}", *(["  versions:"] if node.version else [])]
    for version, found in by_version.items():
        lines += [f"    - v: {version if version.isdecimal() else _text(version)}"] if version else []
        lines += _indented(list(_tests(found, target)), 6 if version else 2)
    return lines


def _tests(links: Sequence[Link], target: TargetProject) -> Iterator[str]:
    version, dialect = target.project.dbt_version, target.project.namespace.dialect
    heading = "data_tests:" if version >= (1, 8) else "tests:"

    def test(link: Link, *more: str) -> list[str]:
        to = _call(target.nodes[link.right.key.relation], target.project)
        arguments = [*more, f"to: {_text(to)}", f"field: {_text(_expression(link.right, dialect))}"]
        nested = ["arguments:", *_indented(arguments, 2)] if version >= (1, 10, 8) else arguments
        return [_seen_in(link), "- relationships:", *_indented(nested, 4)]

    # A test of an expression belongs to the model, not to a column.
    if cast := [link for link in links if any(link.left.conversions)]:
        yield heading
        for link in cast:
            yield from _indented(test(link, f"column_name: {_text(_expression(link.left, dialect))}"), 2)
    by_column: dict[str, list[Link]] = {}
    for link in (link for link in links if link not in cast):
        by_column.setdefault(link.left.key.columns[0], []).append(link)
    yield from ["columns:"] if by_column else []
    for column, found in by_column.items():
        is_quoted = needs_quotes(column, dialect)
        yield f"  - name: {_text(column if is_quoted else column.lower())}"
        yield from [*(["    quote: true"] if is_quoted else []), f"    {heading}"]
        yield from (line for link in found for line in _indented(test(link), 6))


def metricflow_entities(links: Sequence[Link], target: TargetProject) -> str:
    usable, left_out = _sorted_out(links, target, for_entities=True)
    dialect = target.project.namespace.dialect
    entities = _Entities(target.semantic_models)
    keys_between = Counter(_tables(link) for link in links if not link.described.is_suspect)
    # The key that is named after its table takes that name before another can.
    for link in sorted(usable, key=lambda link: _role(link) != entity_of(link.right.key.relation.name)):
        name = entities.name_for(link, is_one_of_several=keys_between[_tables(link)] > 1)
        entities.add(link.right, name, "unique", [])
        entities.add(link.left, name, "unique" if link.described.left.unique else "foreign", [_seen_in(link)])
    lines = ["# Entities for joins that nothing declares. A project with semantic models also needs a time spine."]
    lines += ["version: 2", *(["", "semantic_models:"] if entities.added else [])]
    names = {model.name for model in target.semantic_models.values()}
    for relation, added in sorted(entities.added.items()):
        node, existing = target.nodes[relation], target.semantic_models.get(relation)
        name = existing.name if existing else _free_name([node.name], names)
        names.add(name)
        lines += [f"  {_comment(f'Merge into its entry in {existing.path}')}"] if existing else []
        lines += [f"  - name: {_text(name)}", f"    model: {_text(_call(node, target.project))}", "    entities:"]
        for entity, side, notes in added:
            expression = _text(_expression(side, dialect))
            lines += _indented([*notes, f"- name: {entity.name}", f"  type: {entity.kind}", f"  expr: {expression}"], 6)
    return "\n".join([*lines, *left_out])


def _tables(link: Link) -> tuple[Relation, Relation]:
    return link.left.key.relation, link.right.key.relation


def _role(link: Link) -> str:
    """`buyer_id` refers to a `buyer`."""
    column = link.left.key.columns[0]
    return subject_of(column) or column.lower()


class _Entities:
    """MetricFlow joins two models on entities of the same name, so each name must stand for one key."""

    def __init__(self, existing: Mapping[Relation, SemanticModel]) -> None:
        self._of = {relation: list(model.entities) for relation, model in existing.items()}
        self._taken = {entity.name for model in existing.values() for entity in model.entities}
        # Names that stand for one role, such as `buyer`, and so for no other key.
        self._roles: set[str] = set()
        self.added: dict[Relation, list[tuple[Entity, Side, list[str]]]] = {}

    def name_for(self, link: Link, *, is_one_of_several: bool) -> str:
        """Where a table has several keys to another, each is named after its role."""
        left, right = link.left.key, link.right.key
        role, table = _role(link), entity_of(right.relation.name)
        on_the_left = {entity.name for entity in self._of.get(left.relation, ()) if entity.columns != left.columns}
        own = [entity for entity in self._of.get(right.relation, ()) if entity.columns == right.columns]
        usable = [entity.name for entity in own if entity.kind != "foreign" and entity.name not in on_the_left]
        if role in usable:
            return role
        if is_one_of_several and role != table:
            name = _free_name([role, f"{table}_{role}"], self._taken)
            self._roles.add(name)
            return name
        general = next((name for name in usable if name not in self._roles), None)
        return general or _free_name([table, role, f"{table}_{role}"], self._taken)

    def add(self, side: Side, name: str, kind: str, notes: list[str]) -> None:
        known = self._of.setdefault(side.key.relation, [])
        if all(entity.name != name for entity in known):
            is_first = not notes and all(entity.kind != "primary" for entity in known)
            known.append(Entity(name, "primary" if is_first else kind, side.key.columns))
            self.added.setdefault(side.key.relation, []).append((known[-1], side, notes))
            self._taken.add(name)


def _free_name(wishes: Sequence[str], taken: set[str]) -> str:
    """In the form that MetricFlow accepts."""
    names = ["_".join(re.findall(r"[a-z0-9]+", wish.lower())) for wish in wishes]
    names = [name if re.match(r"[a-z].", name) and name not in _TIME_WORDS else f"key_{name or 0}" for name in names]
    numbered = (f"{names[-1]}_{number}" for number in range(2, len(taken) + 3))
    return next((name for name in names if name not in taken), None) or next(n for n in numbered if n not in taken)


def _sorted_out(links: Sequence[Link], target: TargetProject, *, for_entities: bool) -> tuple[list[Link], list[str]]:
    """The implicit relationships that can be written, and a comment on each of the others."""
    usable, left_out = [], []
    for link in (link for link in links if link.described.status == "implicit"):
        if why := _obstacle(link, target, for_entities=for_entities):
            left_out.append(_comment(f"  {link.described.left} and {link.described.right}: {why}"))
        else:
            usable.append(link)
    return usable, ["", "# Left out:", *left_out] if left_out else []


def _obstacle(link: Link, target: TargetProject, *, for_entities: bool) -> str | None:
    described, tables = link.described, (link.left.key.relation, link.right.key.relation)
    if doubt := next((warning for warning in described.warnings if warning.kind != "inflated-sum"), None):
        return doubt.message
    if unknown := next((table for table in tables if table not in target.nodes), None):
        return f"{unknown.name} is not in the dbt project {target.project.name}"
    if not described.right.unique:
        return "neither side is known to be unique"
    if any(re.search(r"[{}]", column) for column in (*described.left.columns, *described.right.columns)):
        return "dbt would take a column's name for Jinja"
    nodes = [target.nodes[table] for table in tables]
    if not for_entities:
        if nodes[0].package != target.project.name:
            return f"{nodes[0].name} belongs to the package {nodes[0].package}"
        return "a relationships test takes one column" if len(described.left.columns) > 1 else None
    if source := next((node for node in nodes if node.kind == "source" or node.materialized == "ephemeral"), None):
        return f"{source.name} is {'a source' if source.source_name else 'ephemeral'}, so it can have no semantic model"
    return "MetricFlow does not join a model to itself" if tables[0] == tables[1] else None


def _call(node: DbtNode, project: DbtProject) -> str:
    if node.source_name:
        return f"source({node.source_name!r}, {node.name!r})"
    package = "" if node.package == project.name else f"{node.package!r}, "
    version = f", v={node.version if node.version.isdecimal() else repr(node.version)}" if node.version else ""
    return f"ref({package}{node.name!r}{version})"


def _expression(side: Side, dialect: str) -> str:
    columns = [
        converted(quoted(column, dialect) if needs_quotes(column, dialect) else column.lower(), conversion)
        for column, conversion in zip(side.key.columns, side.conversions, strict=True)
    ]
    if len(columns) == 1:
        return columns[0]
    text_type = "string" if dialect in ("bigquery", "databricks", "spark") else "varchar"
    return " || '|' || ".join(f"cast({column} as {text_type})" for column in columns)


def _seen_in(link: Link) -> str:
    first, *others = link.described.evidence
    return _comment(f"Joined in {first.place}" + (f" and {len(others)} more" if others else ""))


def _comment(text: str) -> str:
    return f"# {''.join(character if character.isprintable() else ' ' for character in text)}"


def _text(value: str) -> str:
    return yaml_text(value, r"[A-Za-z_][\w(),'= ]*[\w)]")


def _indented(lines: Sequence[str], width: int) -> list[str]:
    return [" " * width + line for line in lines]
