"""Every table that holds an entity's key: because it is joined on it, or because the key was selected into it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from typing import Literal, NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import Key, Query, Select, Union
from dbt_lineage_guard.features.relationships.entities.graph import EntityGraph
from dbt_lineage_guard.features.relationships.entities.naming import entity_of, names_its_table
from dbt_lineage_guard.features.relationships.results import Holding
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Relation

_MOST_COPIES = 64


class _Step(NamedTuple):
    key: Key
    how: Holding
    # A union may have put other entities' keys into the same column.
    is_mixed: bool = False
    values: Literal["same", "row", "changed"] = "same"


class Holder(NamedTuple):
    how: Holding
    through: Key
    # "same": it has the values of `through`. "row": it is another key of that row. "changed": it was made from it.
    values: Literal["same", "row", "changed"] = "same"


def holders_of(
    relation: Relation, graph: EntityGraph, derived_from: Callable[[Key], Iterable[Key]]
) -> tuple[list[Key], dict[Key, Holder]]:
    """The table's own keys, and every other key that holds one of them, nearest first."""
    keys = _own_keys(relation, graph)
    if not keys:
        advice = "Add a unique test, or `--queries` with SQL that joins to it."
        raise InputError(
            f"the key of {relation} is not known: nothing refers to it, and it has no unique test. {advice}"
        )
    joined = _joined_keys(relation, graph)
    holders: dict[Key, Holder] = {}
    pending = deque((key, False) for key in keys)
    visited = set(pending)
    while pending:
        key, is_mixed = pending.popleft()
        steps = [*joined.get(key, ()), *_copies(key, graph), *(() if is_mixed else _sources(key, graph))]
        named = {step.key for step in steps}
        # What was merged into it is not its source alone, as with a union.
        steps += [_Step(other, "derived", True, "changed") for other in derived_from(key) if other not in named]
        steps += [] if is_mixed else _other_keys(key, graph, joined)
        for step in steps:
            if (state := (step.key, is_mixed or step.is_mixed)) not in visited and step.key not in keys:
                visited.add(state)
                pending.append(state)
                holders.setdefault(step.key, Holder(step.how, key, step.values))
    return keys, holders


def _other_keys(key: Key, graph: EntityGraph, joined: dict[Key, list[_Step]]) -> Iterator[_Step]:
    """Where a table has one row for each entity, its other unique columns name that entity too, as an email does."""
    if graph.judge.why_unique(key):
        for unique in graph.judge.keys(key.relation):
            other = Key(key.relation, tuple(sorted(unique.columns)))
            if len(other.columns) == 1 and other != key and other in joined:
                yield _Step(other, "derived", values="row")


def _joined_keys(relation: Relation, graph: EntityGraph) -> dict[Key, list[_Step]]:
    joined: dict[Key, list[_Step]] = {}
    entity = entity_of(relation.name)
    for left, right, described in (link for link in graph.links if not link.described.is_suspect):
        how: Holding = "joined" if described.status == "implicit" else "declared"
        joined.setdefault(right.key, []).append(_Step(left.key, how))
        # One column may refer to several kinds of thing, as a comment's target does.
        is_another = names_its_table(right.key) and entity not in entity_of(right.key.relation.name)
        if described.cardinality == "one-to-one" or not is_another:
            joined.setdefault(left.key, []).append(_Step(right.key, how))
    return joined


def _own_keys(relation: Relation, graph: EntityGraph) -> list[Key]:
    """Its unique columns, and those that others refer to. Its own foreign keys belong to other entities."""
    referred = [
        right.key
        for _, right, described in graph.links
        if right.key.relation == relation
        and not described.is_suspect
        and (described.right.unique or described.status != "implicit" or names_its_table(right.key))
    ]
    known = {frozenset(key.columns) for key in referred}
    unique = (unique.columns for unique in graph.judge.keys(relation) if unique.columns and unique.columns not in known)
    return list(dict.fromkeys([*referred, *(Key(relation, tuple(sorted(columns))) for columns in unique)]))


def _copies(key: Key, graph: EntityGraph) -> Iterator[_Step]:
    for reader in graph.readers.get(key.relation, ()):
        for query in graph.tracer.definitions[reader]:
            names = sorted(_visible_names(query) | set(key.columns))
            carried: dict[tuple[int, ...], dict[str, list[str]]] = {}
            for name in names:
                for origin in graph.tracer.origins(query, name):
                    if origin.relation == key.relation and origin.column in key.columns:
                        carried.setdefault(origin.way, {}).setdefault(origin.column, []).append(name)
            for way, found in carried.items():
                spellings = product(*(found.get(column, ()) for column in key.columns))
                for columns in islice(spellings, _MOST_COPIES):
                    yield _Step(Key(reader, columns), "copied", is_mixed=min(way) < 0)


def _sources(key: Key, graph: EntityGraph) -> Iterator[_Step]:
    for query in graph.tracer.definitions.get(key.relation, ()):
        found = [{origin.way: origin for origin in graph.tracer.origins(query, name)} for name in key.columns]
        for way, origin in found[0].items():
            if all(way in holder for holder in found):
                yield _Step(Key(origin.relation, tuple(holder[way].column for holder in found)), "source")


def _visible_names(query: Query) -> set[str]:
    """The names that it gives its columns, and those that its stars may pass on."""
    names: set[str] = set()
    pending, visited = [query], {query}
    while pending:
        part = pending.pop()
        if isinstance(part, Union):
            below = part.branches
        else:
            names.update(output.name for output in part.outputs)
            names.update(name for source in part.sources for name in source.renames)
            below = [source.rows for source in part.sources if part.stars and isinstance(source.rows, (Select, Union))]
        pending += set(below) - visited
        visited.update(below)
    return names
