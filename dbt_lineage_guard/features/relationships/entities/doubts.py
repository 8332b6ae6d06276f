"""Rare joins that contradict the usual one."""

from collections.abc import Callable, Iterator, Sequence

from dbt_lineage_guard.code.sql.joins.keys import Key
from dbt_lineage_guard.features.relationships.entities.cardinality import short
from dbt_lineage_guard.features.relationships.entities.declarations import Link
from dbt_lineage_guard.features.relationships.entities.naming import names_its_table
from dbt_lineage_guard.features.relationships.results import Doubt
from dbt_lineage_guard.model.names import Relation

# A join is usual beside another if it is declared, or written at least this many times as often.
_TIMES_AS_OFTEN = 3


def rare_joins(links: Sequence[Link], is_unique: Callable[[Key], object]) -> Iterator[tuple[int, Doubt]]:
    """By position. A second key to the same table, such as a billing and a shipping address, contradicts nothing."""
    between: dict[frozenset[Relation], list[Link]] = {}
    for link in links:
        between.setdefault(_tables(link), []).append(link)
    for position, rare in enumerate(links):
        usual = [
            link
            for link in between[_tables(rare)]
            if rare.described.status == "implicit" and _outweighs(link, rare) and _contradicts(rare, link, is_unique)
        ]
        if usual:
            best = max(usual, key=lambda link: link.described.joins).described
            join = f"{short(best.left)} = {short(best.right)}"
            if best.status == "implicit":
                message = f"these tables are usually joined on {join}, as in {best.joins} places"
            else:
                message = f"it contradicts {join}, which is {best.status}"
            yield position, Doubt("rare-join", message)


def _tables(link: Link) -> frozenset[Relation]:
    return frozenset((link.left.key.relation, link.right.key.relation))


def _outweighs(usual: Link, rare: Link) -> bool:
    if usual.described.status != "implicit":
        return usual.described.joins >= rare.described.joins or rare.described.joins == 1
    return usual.described.joins >= _TIMES_AS_OFTEN * rare.described.joins


def _contradicts(rare: Link, usual: Link, is_unique: Callable[[Key], object]) -> bool:
    ends = [(rare.left.key, rare.right.key), (rare.right.key, rare.left.key)]
    usual_pairs = set(zip(usual.left.key.columns, usual.right.key.columns, strict=True))
    for left, right in ends:
        if (left.relation, right.relation) != (usual.left.key.relation, usual.right.key.relation):
            continue
        # A table may have its key under two names, of which one is tested and the other joined on.
        may_be_the_same = not usual.described.joins and is_unique(right)
        has_another_target = left == usual.left.key and right != usual.right.key and not may_be_the_same
        has_own_key = right == usual.right.key and left != usual.left.key and _is_own_key(left, is_unique)
        lacks_a_column = set(zip(left.columns, right.columns, strict=True)) < usual_pairs and not (
            is_unique(left) or is_unique(right)
        )
        if has_another_target or has_own_key or (lacks_a_column and usual.described.right.unique is True):
            return True
    return False


def _is_own_key(key: Key, is_unique: Callable[[Key], object]) -> bool:
    return names_its_table(key) or bool(is_unique(key))
