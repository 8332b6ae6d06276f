"""From scripts and declarations to the entity graph."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.joins.keys import Key, Query, Side, Statement
from dbt_lineage_guard.features.relationships.entities.cardinality import Judge, grouped_keys
from dbt_lineage_guard.features.relationships.entities.declarations import Declarations, ForeignKey, Link
from dbt_lineage_guard.features.relationships.entities.joins import JoinFinder
from dbt_lineage_guard.features.relationships.entities.matches import Unplaced
from dbt_lineage_guard.features.relationships.entities.sums import summed_sources
from dbt_lineage_guard.features.relationships.entities.synthesis import Observation, Synthesis
from dbt_lineage_guard.features.relationships.entities.tracing import Tracer
from dbt_lineage_guard.features.relationships.entities.uniqueness import Uniqueness
from dbt_lineage_guard.features.relationships.results import Sighting, Skipped
from dbt_lineage_guard.model.names import Relation


class Script(NamedTuple):
    statements: Sequence[Statement]
    # Where a line of its text is in the user's files.
    sighting_at: Callable[[int], Sighting]
    # The relation that a dbt node's query fills.
    builds: Relation | None = None


class EntityGraph(NamedTuple):
    links: list[Link]
    skipped: list[Skipped]
    tracer: Tracer
    judge: Judge
    # Each relation with the models and views that select from it.
    readers: dict[Relation, list[Relation]]


def entity_graph(
    scripts: Sequence[Script],
    declared: Declarations,
    columns: Mapping[Relation, Iterable[str]],
    accumulating: Container[Relation] = (),
    *,
    at_origin: bool = False,
) -> EntityGraph:
    """The keys that the scripts' own DDL declares are added to `declared`."""
    _add_constraints(scripts, declared)
    selects = [select for script in scripts for statement in script.statements for select in statement.selects]
    definitions, reads = _definitions(scripts)
    tracer = Tracer(selects, definitions, columns, declared.columns)
    uniqueness = Uniqueness(tracer, declared, reads, accumulating)
    judge = Judge(uniqueness, declared)
    finder = JoinFinder(tracer, uniqueness, summed_sources(selects, tracer))

    observations, skipped = list(_declared(declared)), []
    for script in scripts:
        for statement in script.statements:
            for found in _observed(script, statement, finder):
                if isinstance(found, Skipped):
                    skipped.append(found)
                else:
                    observations.append(found)
    for key in grouped_keys(selects, tracer):
        judge.note_repeats(key, "a query groups by it")
    readers: dict[Relation, list[Relation]] = {}
    for reader, relation in reads:
        readers.setdefault(relation, []).append(reader)
    links = Synthesis(tracer, judge).links(observations, at_origin=at_origin)
    return EntityGraph(links, skipped, tracer, judge, readers)


def _add_constraints(scripts: Iterable[Script], declared: Declarations) -> None:
    for script in scripts:
        for statement in script.statements:
            if statement.columns:
                declared.columns.setdefault(statement.columns.relation, set()).update(statement.columns.columns)
            for key, target, is_primary, is_enforced in statement.constraints:
                if target:
                    sighting = replace(script.sighting_at(statement.line), kind="constraint", text="foreign key")
                    declared.add_foreign(ForeignKey(Side.plain(key), Side.plain(target), sighting, is_enforced))
                else:
                    kind = "primary key" if is_primary else "unique constraint"
                    declared.add_unique(key, f"{kind} on {key.relation.name}", is_primary=is_primary)


def _definitions(scripts: Iterable[Script]) -> tuple[dict[Relation, list[Query]], list[tuple[Relation, Relation]]]:
    definitions: dict[Relation, list[Query]] = {}
    reads: dict[tuple[Relation, Relation], None] = {}
    for script in scripts:
        for statement in script.statements:
            relation = statement.defines or (script.builds if statement is script.statements[-1] else None)
            if relation and statement.query:
                definitions.setdefault(relation, []).append(statement.query)
                rows = (source.rows for select in statement.selects for source in select.sources)
                reads.update(((relation, row), None) for row in rows if isinstance(row, Relation))
    return definitions, list(reads)


def _declared(declared: Declarations) -> Iterator[Observation]:
    for left, right, sighting, is_enforced in declared.foreign:
        table = right.key.relation
        target = right if right.key.columns else Side.plain(Key(table, declared.primary.get(table, ())))
        if len(target.key.columns) == len(left.key.columns):
            yield Observation(left, target, sighting, "enforced" if is_enforced else "declared")


def _observed(script: Script, statement: Statement, finder: JoinFinder) -> Iterator[Observation | Skipped]:
    for join in (join for select in statement.selects for join in finder.joins_in(select)):
        if isinstance(join, Unplaced):
            yield Skipped(script.sighting_at(join.line).place, f"a join was left out: {join.cause}")
        # An incremental model compares new rows with its own, which says nothing about entities.
        elif script.builds not in (join.first.key.relation, join.second.key.relation):
            sighting = replace(script.sighting_at(join.line), form=join.form, text=join.text)
            yield Observation(join.first, join.second, sighting, "implicit", join.is_optional, join.inflations)
