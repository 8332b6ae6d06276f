"""The JOIN clause that leads from one table to another."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.code.sql.joins.keys import Side
from dbt_lineage_guard.code.sql.spelling import equality_sql, quoted, relation_sql
from dbt_lineage_guard.features.relationships.entities.cardinality import short
from dbt_lineage_guard.features.relationships.entities.declarations import Link
from dbt_lineage_guard.features.relationships.results import JoinPath, JoinStep
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Relation

# A step that may repeat rows is worth a detour, and a doubted join is the last resort.
_COSTS = {"safe": 1.0, "fans out": 1.5, "unknown": 1.6, "many-to-many": 4.0, "suspect": 100.0}


class _Hop(NamedTuple):
    start: Side
    end: Side
    step: JoinStep
    link: Link

    @property
    def cost(self) -> float:
        described = self.link.described
        kind = {True: "fans out", False: "safe", None: "unknown"}[self.step.fans_out]
        kind = (
            "suspect" if described.is_suspect else "many-to-many" if described.cardinality == "many-to-many" else kind
        )
        return _COSTS[kind] + 0.05 * (described.status == "implicit") + 0.04 / (1 + described.joins)


def join_path(
    links: Sequence[Link], start: Relation, end: Relation, dialect: str, unstored: Container[Relation] = ()
) -> JoinPath:
    """`unstored` relations are ephemeral, so no query can name them."""
    if named := next((table for table in (start, end) if table in unstored), None):
        raise InputError(f"{named} is an ephemeral model, so no query can name it. Name a model that is built from it.")
    choices: dict[tuple[Relation, Relation], list[_Hop]] = {}
    for hop in sorted((hop for link in links for hop in _hops(link)), key=lambda hop: hop.cost):
        ends = (hop.start.key.relation, hop.end.key.relation)
        if not any(end in unstored for end in ends):
            choices.setdefault(ends, []).append(hop)
    graph: nx.DiGraph[Relation] = nx.DiGraph()
    graph.add_weighted_edges_from((*ends, hops[0].cost) for ends, hops in choices.items())
    try:
        stops = [start, end] if start == end else nx.dijkstra_path(graph, start, end)
        chosen = [choices[ends] for ends in pairwise(stops)]
    except (nx.NetworkXNoPath, nx.NodeNotFound, KeyError) as error:
        advice = "`--origin` also follows keys through models, and `--queries` adds the joins of your own SQL."
        raise InputError(f"no chain of relationships leads from {start} to {end}. {advice}") from error

    aliases = [quoted(alias, dialect) for alias in _aliases(stops)]
    lines = [f"from {relation_sql(start, dialect)} {aliases[0]}"]
    for (hop, *_), (earlier, later) in zip(chosen, pairwise(aliases), strict=True):
        condition = equality_sql((earlier, hop.start), (later, hop.end), dialect)
        lines.append(f"join {relation_sql(hop.end.key.relation, dialect)} {later} on {condition}")
    clause = "\n".join(lines)
    warnings = tuple(warning for hops in chosen for warning in _warnings(hops, start))
    return JoinPath(tuple(hops[0].step for hops in chosen), clause, f"select *\n{clause}", warnings)


def _hops(link: Link) -> Iterator[_Hop]:
    left, right, cardinality = link.described.left, link.described.right, link.described.cardinality
    forth = {"many-to-one": False, "one-to-one": False, "many-to-many": True}.get(cardinality)
    back = {"many-to-one": True, "one-to-one": False}.get(cardinality, True if left.unique is False else None)
    yield _Hop(link.left, link.right, JoinStep(left, right, forth), link)
    yield _Hop(link.right, link.left, JoinStep(right, left, back), link)


def _aliases(stops: Sequence[Relation]) -> list[str]:
    aliases: dict[str, str] = {}
    for relation in stops:
        alias, number = relation.name, 1
        while alias.lower() in aliases:
            number += 1
            alias = f"{relation.name}_{number}"
        aliases[alias.lower()] = alias
    return list(aliases.values())


def _warnings(hops: Sequence[_Hop], start: Relation) -> Iterator[str]:
    hop = hops[0]
    table, origin = hop.end.key.relation.name, hop.start.key.relation.name
    if hop.step.fans_out:
        yield f"the join to {table} fans out: a row of {origin} can meet several, inflating sums over {start.name}"
    elif hop.step.fans_out is None:
        yield f"the join to {table} may fan out: nothing says that {short(hop.step.end)} is unique"
    yield from (doubt.message for doubt in hop.link.described.warnings if doubt.kind == "rare-join")
    for other in hops[1:]:
        if other.link is not hop.link and not other.link.described.is_suspect:
            yield f"{origin} and {table} are also joined on {short(other.step.start)} = {short(other.step.end)}"
