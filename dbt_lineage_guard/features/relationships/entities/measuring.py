"""The queries that measure a relationship, and what their answers mean. They return counts, never values."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.joins.keys import Side
from dbt_lineage_guard.code.sql.spelling import columns_sql, equality_sql, relation_sql
from dbt_lineage_guard.features.relationships.entities.cardinality import short
from dbt_lineage_guard.features.relationships.entities.declarations import Answer, Count, Link
from dbt_lineage_guard.features.relationships.results import Doubt, Measurement, Relationship


class Counts(NamedTuple):
    left: Count
    right: Count
    orphans: Count


def counts_for(link: Link, dialect: str) -> Counts:
    left, right = (relation_sql(side.key.relation, dialect) for side in (link.left, link.right))
    orphans = (
        f"select count(*) as orphans from {left} l where {_filled('l', link.left, dialect)} "
        f"and not exists (select 1 from {right} r where {equality_sql(('l', link.left), ('r', link.right), dialect)})"
    )
    tables = (link.left.key.relation, link.right.key.relation)
    keys = (_duplicates(link.left, dialect), _duplicates(link.right, dialect))
    return Counts(*keys, Count(orphans, tables, needs=keys))


def _duplicates(side: Side, dialect: str) -> Count:
    groups = (
        f"select count(*) as n from {relation_sql(side.key.relation, dialect)} t "
        f"where {_filled('t', side, dialect)} group by {', '.join(columns_sql('t', side, dialect))}"
    )
    totals = "count(case when n > 1 then 1 end) as duplicates, coalesce(sum(n), 0) as row_count"
    return Count(f"select {totals} from ({groups}) g", (side.key.relation,))


def _filled(alias: str, side: Side, dialect: str) -> str:
    return " and ".join(f"{column} is not null" for column in columns_sql(alias, side, dialect))


def measured(described: Relationship, counts: Counts, answers: Mapping[Count, Answer]) -> Relationship:
    left, right, orphans = (answers[count] for count in counts)
    if problem := next((answer.problem for answer in (left, right, orphans) if answer.problem), None):
        return replace(described, measured=Measurement(problem=problem))
    (left_duplicates, left_rows), (right_duplicates, right_rows) = left.numbers, right.numbers
    found = Measurement(left_duplicates, right_duplicates, left_rows, orphans.numbers[0])
    if left_rows and right_rows:  # An empty table shows nothing.
        if right_duplicates:
            found = replace(found, cardinality="many-to-many" if left_duplicates else "one-to-many")
        else:
            found = replace(found, cardinality="many-to-one" if left_duplicates else "one-to-one")
    return replace(described, measured=found, warnings=(*described.warnings, *_doubts(described, found)))


def _doubts(described: Relationship, found: Measurement) -> Iterator[Doubt]:
    left, right = described.left, described.right
    for end, duplicates in ((left, found.left_duplicates), (right, found.right_duplicates)):
        is_the_only_hope = end is right and described.cardinality == "unknown" and found.left_duplicates
        if duplicates and (end.unique or is_the_only_hope or (end is right and described.status != "implicit")):
            values = "1 value is" if duplicates == 1 else f"{duplicates:,} values are"
            despite = f", despite the {end.reason}" if end.unique else ""
            yield Doubt("duplicate-keys", f"{short(end)} is not unique: {values} in more than one row{despite}")
    if found.orphans and described.cardinality != "many-to-many":
        yield Doubt(
            "orphans", f"{short(left)} has no match in {short(right)} in {found.orphans:,} of {found.left_rows:,} rows"
        )
