"""Turns one SELECT's equalities into joins between tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import Equality, Key, Select, Side
from dbt_lineage_guard.features.relationships.entities.matches import (
    Match,
    Term,
    Unplaced,
    as_written,
    by_sources,
    equal_columns,
    match_of,
    matches_in,
)
from dbt_lineage_guard.features.relationships.entities.naming import names_its_table
from dbt_lineage_guard.features.relationships.entities.tracing import (
    Origin,
    Slot,
    Tracer,
    Way,
    inner_name,
    output_names,
)
from dbt_lineage_guard.features.relationships.entities.uniqueness import Uniqueness, covering


class Inflation(NamedTuple):
    """A summed column, which is counted several times if the values of the other key repeat."""

    column: str
    own: Key
    other: Key
    # Whether it is summed in the query that joins, with no column of another table.
    is_summed_alone: bool = False


class Join(NamedTuple):
    # In the order of the FROM clause.
    first: Side
    second: Side
    form: str
    line: int
    text: str
    # Whether rows of the first are kept that meet none of the second.
    is_optional: bool = False
    inflations: tuple[Inflation, ...] = ()


class JoinFinder:
    def __init__(self, tracer: Tracer, uniqueness: Uniqueness, summed: Mapping[Slot, str]) -> None:
        self._tracer, self._uniqueness, self._summed = tracer, uniqueness, summed

    def joins_in(self, select: Select) -> Iterator[Join | Unplaced]:
        found = list(matches_in(select, self._tracer))
        yield from (candidate for candidate in found if isinstance(candidate, Unplaced))
        matches = [candidate for candidate in found if isinstance(candidate, Match)]
        equal = equal_columns(matches)
        keyed = [match for written in by_sources(matches) for match in self._to_a_key(written, equal)]
        groups = {group[0].slots: self._without_filters(group) for group in by_sources(keyed)}
        for choice in select.choices:
            for group in self._either_key(select, choice, groups):
                yield from self._between_tables(group, ())
        for group in groups.values():
            yield from self._between_tables(group, tuple(self._inflations(select, group, matches, equal)))
        yield from self._memberships(select)

    def _without_filters(self, group: list[Match]) -> list[Match]:
        """Once a JOIN has matched two tables on a key, what WHERE asks of them as well only filters."""
        joining = [match for match in group if match.form != "where"]
        if joining == group or not any(map(self._has_key, joining)):
            return group
        return [match for match in group if match in joining or self._is_part_of_a_key(match)]

    def _is_part_of_a_key(self, match: Match) -> bool:
        origins = (*self._origins(match.first), *self._origins(match.second))
        return any(origin.column in key.columns for origin in origins for key in self._uniqueness.keys(origin.relation))

    def _either_key(
        self, select: Select, choice: list[list[Equality]], groups: dict[frozenset[Slot], list[Match]]
    ) -> list[list[Match]]:
        """`a.id = t.payer or a.id = t.payee` is two joins. Each takes over the two tables' part of `groups`."""
        found = ([match_of(match, select, self._tracer) for match in branch] for branch in choice)
        branches = [[match for match in branch if isinstance(match, Match)] for branch in found]
        pairs = {match.slots for branch in branches for match in branch}
        if len(pairs) != 1 or not all(any(map(self._has_key, branch)) for branch in branches):
            return []
        [pair] = pairs
        if any(map(self._has_key, groups.get(pair, ()))):
            return []
        shared = groups.pop(pair, [])
        return [group for branch in branches for group in by_sources([*shared, *branch])]

    def _has_key(self, match: Match) -> bool:
        return self._is_key(match.first) or self._is_key(match.second)

    def _between_tables(self, group: list[Match], inflations: tuple[Inflation, ...]) -> Iterator[Join]:
        lead, text = group[0], " and ".join(match.text for match in group)
        labels = [(self._labels(match.first), self._labels(match.second)) for match in group]
        on_columns = sum(not (first or second) for first, second in labels)
        is_to_itself = lead.first.slot.source.rows is lead.second.slot.source.rows
        for (first_way, second_way), first, second in _sides(
            [(self._origins(match.first), self._origins(match.second)) for match in group]
        ):
            # Rows of two unions only meet where their labels agree.
            values = [(_label(firsts, first_way), _label(seconds, second_way)) for firsts, seconds in labels]
            if any(None not in pair and pair[0] != pair[1] for pair in values):
                continue
            if (
                is_to_itself
                and first.key.columns == second.key.columns
                and _branches(first_way) != _branches(second_way)
            ):
                continue
            # What is left of a wider key, whose other columns are computed or come from other tables, is no key.
            # Nor is an equality that only narrows the search for a spatial or a fuzzy match.
            is_partial = len(first.key.columns) < on_columns or self._is_matched_by_a_function(lead)
            if is_partial and not (self._identifies(first.key) or self._identifies(second.key)):
                continue
            yield Join(first, second, lead.form, lead.line, text, lead.second.slot.source.side == "LEFT", inflations)

    def _is_matched_by_a_function(self, match: Match) -> bool:
        select = match.second.slot.select
        return any(
            match.slots <= {self._tracer.slot_of(select, ref) for ref in refs} for refs in select.tested_together
        )

    def _labels(self, term: Term) -> dict[Way, str]:
        source = term.slot.source
        return {} if term.ref.conversion else self._tracer.labels(source.rows, inner_name(source, term.ref.name))

    def _origins(self, term: Term) -> list[Origin]:
        return [origin.through(term.ref) for origin in self._tracer.source_origins(term.slot.source, term.ref.name)]

    def _to_a_key(self, group: list[Match], equal: Mapping[tuple[Slot, str], list[Term]]) -> list[Match]:
        """In `a.nation = b.nation and b.nation = nation.id`, a and b each refer to nation, not to each other."""
        match = group[0]
        terms = equal[match.first.column]
        if len(group) > 1 or len(terms) < 3 or self._has_key(match):
            return group
        key = next(filter(self._is_key, terms), None)
        if key is None:
            return group
        text = f"{match.text} = {as_written(key.ref)}"
        return [match._replace(first=term, second=key, text=text) for term in (match.first, match.second)]

    def _is_key(self, term: Term) -> bool:
        return any(self._identifies(Key(origin.relation, (origin.column,))) for origin in self._origins(term))

    def _identifies(self, key: Key) -> bool:
        return names_its_table(key) or bool(covering(self._uniqueness.keys(key.relation), frozenset(key.columns)))

    def _inflations(
        self,
        select: Select,
        group: list[Match],
        matches: Sequence[Match],
        equal: Mapping[tuple[Slot, str], list[Term]],
    ) -> Iterator[Inflation]:
        sides = [[match.first for match in group], [other_match.second for other_match in group]]
        for own, opposite in (sides, sides[::-1]):
            slot = own[0].slot
            alone = next((ref.name for ref in select.summed_alone if self._tracer.slot_of(select, ref) == slot), None)
            key = self._repeating(select, own, matches) or (self._table_key(own) if alone else None)
            if slot not in self._summed or key is None:
                continue
            # Two tables that are joined to one key of a third are joined to each other.
            others = [[term] for term in equal[own[0].column] if term.slot != slot] if len(own) == 1 else [opposite]
            for terms in others:
                if not self._is_narrowed(terms[0].slot) and (other := self._repeating(select, terms, matches)):
                    yield Inflation(alone or self._summed[slot], key, other, alone is not None)

    def _repeating(self, select: Select, terms: Sequence[Term], matches: Sequence[Match]) -> Key | None:
        """The table's columns, unless the query sees to it that they are unique here."""
        slot = terms[0].slot
        if slot.select is not select or slot.source.side in ("SEMI", "ANTI"):
            return None
        names = [match.second.ref.name for match in matches if match.second.slot == slot]
        if self._uniqueness.is_unique(slot, [*names, *(term.ref.name for term in terms)]):
            return None
        return self._table_key(terms)

    def _table_key(self, terms: Sequence[Term]) -> Key | None:
        """The columns of one stored table that the terms are, if they are that."""
        origins = [self._origins(term) for term in terms]
        if any(len(origin) != 1 or origin[0].is_grouped or origin[0].way != origins[0][0].way for origin in origins):
            return None
        return Key(origins[0][0].relation, tuple(origin[0].column for origin in origins))

    def _is_narrowed(self, slot: Slot) -> bool:
        """A range or another condition may pick one of its rows, as with a history table."""
        return any(self._tracer.slot_of(slot.select, ref) == slot for ref in slot.select.compared)

    def _memberships(self, select: Select) -> Iterator[Join | Unplaced]:
        for membership in select.memberships:
            pairs, written = [], []
            for ref, name in zip(membership.columns, output_names(membership.query) or (), strict=False):
                found = self._tracer.candidates(select, ref) if ref else []
                inner = self._tracer.origins(membership.query, name)
                if ref and inner and len(found) > 1:
                    yield Unplaced(membership.line, f"which table has {ref.name} is not known")
                elif ref and found:
                    pairs.append((self._origins(Term(found[0], ref)), inner))
                    written.append(f"{as_written(ref)} {'in' if membership.form == 'in' else '='} (select {name} ...)")
            for _, first, second in _sides(pairs):
                yield Join(first, second, membership.form, membership.line, " and ".join(written))


def _sides(pairs: Sequence[tuple[list[Origin], list[Origin]]]) -> Iterator[tuple[tuple[Way, Way], Side, Side]]:
    """A source may be made of several tables. Columns make one key only where they come from the same two."""
    by_tables: dict[tuple[Way, Way], dict[tuple[str, str], tuple[Origin, Origin]]] = {}
    for firsts, seconds in pairs:
        for first, second in product(firsts, seconds):
            by_tables.setdefault((first.way, second.way), {})[first.column, second.column] = (first, second)
    for ways, columns in by_tables.items():
        first_side, second_side = map(_side, zip(*columns.values(), strict=True))
        yield ways, first_side, second_side


def _label(labels: Mapping[Way, str], way: Way) -> str | None:
    return next((labels[way[:length]] for length in range(len(way) + 1) if way[:length] in labels), None)


def _branches(way: Way) -> Way:
    return tuple(step for step in way if step < 0)


def _side(origins: Sequence[Origin]) -> Side:
    key = Key(origins[0].relation, tuple(origin.column for origin in origins))
    return Side(key, tuple(origin.conversion for origin in origins))
