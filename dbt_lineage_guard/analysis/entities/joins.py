"""Turns one SELECT's equalities into joins between tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from dbt_lineage_guard.analysis.entities.naming import names_its_table
from dbt_lineage_guard.analysis.entities.tracing import Origin, Slot, Tracer, output_names
from dbt_lineage_guard.analysis.entities.uniqueness import Uniqueness
from dbt_lineage_guard.model.entities import Side
from dbt_lineage_guard.model.selects import Equality, Key, Ref, Select


class Inflation(NamedTuple):
    """A summed column, which is counted several times if the values of both keys repeat."""

    column: str
    own: Key
    other: Key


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


class Unplaced(NamedTuple):
    line: int
    cause: str


class _Term(NamedTuple):
    slot: Slot
    ref: Ref

    @property
    def column(self) -> tuple[Slot, str]:
        return self.slot, self.ref.name


class _Match(NamedTuple):
    first: _Term
    second: _Term
    form: str
    line: int
    text: str


class JoinFinder:
    def __init__(self, tracer: Tracer, uniqueness: Uniqueness, summed: Mapping[Slot, str]) -> None:
        self._tracer, self._uniqueness, self._summed = tracer, uniqueness, summed

    def joins_in(self, select: Select) -> Iterator[Join | Unplaced]:
        matches: list[_Match] = []
        for found in (*self._using(select), *(self._equality(select, each) for each in select.equalities)):
            if isinstance(found, Unplaced):
                yield found
            elif found:
                matches.append(found)
        equal = _equal_columns(matches)
        keyed = [each for written in _by_sources(matches) for each in self._to_a_key(written, equal)]
        for group in _by_sources(keyed):
            pairs = [[self._origins(term) for term in (each.first, each.second)] for each in group]
            inflations = tuple(self._inflations(select, group, matches, equal))
            for join in _joins(pairs, group[0].form, group[0].line, " and ".join(each.text for each in group)):
                yield join._replace(is_optional=group[0].second.slot.source.side == "LEFT", inflations=inflations)
        yield from self._memberships(select)

    def _origins(self, term: _Term) -> list[Origin]:
        return [origin.through(term.ref) for origin in self._tracer.source_origins(term.slot.source, term.ref.name)]

    def _using(self, select: Select) -> Iterator[_Match | Unplaced]:
        for position, source in enumerate(select.sources):
            earlier = [Slot(select, index) for index in range(position)]
            names = list(source.using)
            if source.is_natural:
                listed = self._tracer.column_names(source.rows)
                names = [name for name in listed or () if any(self._tracer.offers(e.source, name) for e in earlier)]
                if not names:
                    yield Unplaced(source.line, "a NATURAL JOIN needs the columns of both tables")
            for name in names:
                found = self._tracer.holding(earlier, name)
                if len(found) == 1:
                    terms = (_Term(slot, Ref("", name)) for slot in (found[0], Slot(select, position)))
                    yield _Match(next(terms), next(terms), "using", source.line, f"using ({name})")
                else:
                    yield Unplaced(source.line, f"which table has {name} is not known")

    def _equality(self, select: Select, equality: Equality) -> _Match | Unplaced | None:
        refs = (equality.left, equality.right)
        left, right = (self._tracer.candidates(select, ref) for ref in refs)
        if equality.joined is not None:
            left, right = _across(left, right, equality.joined), _across(right, left, equality.joined)
        if not left or not right or (left == right and len(left) == 1):
            return None  # A variable, a field of a struct, or a filter on one table.
        if len(left) > 1 or len(right) > 1:
            return Unplaced(equality.line, f"which table has {refs[len(left) == 1].name} is not known")
        first, second = sorted(
            (_Term(left[0], refs[0]), _Term(right[0], refs[1])),
            key=lambda term: (term.slot.select is select, term.slot.position),
        )
        form = equality.form if first.slot.select is select else "exists"
        return _Match(first, second, form, equality.line, " = ".join(map(_written, refs)))

    def _to_a_key(self, group: list[_Match], equal: Mapping[tuple[Slot, str], list[_Term]]) -> list[_Match]:
        """In `a.nation = b.nation and b.nation = nation.id`, a and b each refer to nation, not to each other."""
        match = group[0]
        terms = equal[match.first.column]
        if len(group) > 1 or len(terms) < 3 or self._is_key(match.first) or self._is_key(match.second):
            return group
        key = next(filter(self._is_key, terms), None)
        return [match._replace(first=term, second=key) for term in (match.first, match.second)] if key else group

    def _is_key(self, term: _Term) -> bool:
        return any(
            names_its_table(Key(origin.relation, (origin.column,)))
            or any(key.columns == {origin.column} for key in self._uniqueness.keys(origin.relation))
            for origin in self._origins(term)
        )

    def _inflations(
        self,
        select: Select,
        group: list[_Match],
        matches: Sequence[_Match],
        equal: Mapping[tuple[Slot, str], list[_Term]],
    ) -> Iterator[Inflation]:
        sides = [[each.first for each in group], [each.second for each in group]]
        for own, opposite in (sides, sides[::-1]):
            slot = own[0].slot
            if slot not in self._summed or not (key := self._repeating(select, own, matches)):
                continue
            # Two tables that are joined to one key of a third are joined to each other.
            others = [[term] for term in equal[own[0].column] if term.slot != slot] if len(own) == 1 else [opposite]
            for terms in others:
                if not self._is_narrowed(terms[0].slot) and (other := self._repeating(select, terms, matches)):
                    yield Inflation(self._summed[slot], key, other)

    def _repeating(self, select: Select, terms: Sequence[_Term], matches: Sequence[_Match]) -> Key | None:
        """The table's columns, unless the query sees to it that they are unique here."""
        slot, origins = terms[0].slot, [self._origins(term) for term in terms]
        if slot.select is not select or slot.source.side in ("SEMI", "ANTI"):
            return None
        if any(len(each) != 1 or each[0].is_grouped or each[0].way != origins[0][0].way for each in origins):
            return None
        names = [each.second.ref.name for each in matches if each.second.slot == slot]
        if self._uniqueness.is_unique(slot, [*names, *(term.ref.name for term in terms)]):
            return None
        return Key(origins[0][0].relation, tuple(each[0].column for each in origins))

    def _is_narrowed(self, slot: Slot) -> bool:
        """A range or another condition may pick one of its rows, as with a history table."""
        return any(self._tracer.slot_of(slot.select, ref) == slot for ref in slot.select.compared)

    def _memberships(self, select: Select) -> Iterator[Join | Unplaced]:
        for each in select.memberships:
            pairs, written = [], []
            for ref, name in zip(each.columns, output_names(each.query) or (), strict=False):
                found = self._tracer.candidates(select, ref) if ref else []
                inner = self._tracer.origins(each.query, name)
                if ref and inner and len(found) > 1:
                    yield Unplaced(each.line, f"which table has {ref.name} is not known")
                elif ref and found:
                    pairs.append([self._origins(_Term(found[0], ref)), inner])
                    written.append(f"{_written(ref)} {'in' if each.form == 'in' else '='} (select {name} ...)")
            yield from _joins(pairs, each.form, each.line, " and ".join(written))


def _across(candidates: list[Slot], opposite: list[Slot], joined: int) -> list[Slot]:
    """An ON clause compares the table that it joins with an earlier one."""
    if len(candidates) < 2 or len(opposite) != 1:
        return candidates
    is_joined = opposite[0].position == joined
    return [slot for slot in candidates if (slot.position < joined if is_joined else slot.position == joined)]


def _written(ref: Ref) -> str:
    return f"{ref.qualifier.rpartition('.')[2]}.{ref.name}" if ref.qualifier else ref.name


def _by_sources(matches: Sequence[_Match]) -> list[list[_Match]]:
    groups: dict[tuple[Slot, Slot], dict[tuple[str, str], _Match]] = {}
    for match in matches:
        if (match.second.slot, match.first.slot) in groups:
            match = match._replace(first=match.second, second=match.first)
        group = groups.setdefault((match.first.slot, match.second.slot), {})
        group.setdefault((match.first.ref.name, match.second.ref.name), match)
    return [list(group.values()) for group in groups.values()]


def _equal_columns(matches: Sequence[_Match]) -> dict[tuple[Slot, str], list[_Term]]:
    """Each column with all that are equal to it, itself among them."""
    equal: dict[tuple[Slot, str], list[_Term]] = {}
    for match in matches:
        kept, merged = (equal.setdefault(term.column, [term]) for term in (match.first, match.second))
        if kept is not merged:
            kept += merged
            equal.update((term.column, kept) for term in merged)
    return equal


def _joins(pairs: Sequence[Sequence[Sequence[Origin]]], form: str, line: int, text: str) -> Iterator[Join]:
    """A source may be made of several tables. Columns make one key only where they come from the same two."""
    by_tables: dict[object, dict[tuple[str, str], tuple[Origin, Origin]]] = {}
    for firsts, seconds in pairs:
        for first, second in product(firsts, seconds):
            by_tables.setdefault((first.way, second.way), {})[first.column, second.column] = (first, second)
    for columns in by_tables.values():
        first_side, second_side = map(_side, zip(*columns.values(), strict=True))
        yield Join(first_side, second_side, form, line, text)


def _side(origins: Sequence[Origin]) -> Side:
    key = Key(origins[0].relation, tuple(origin.column for origin in origins))
    return Side(key, tuple(origin.conversion for origin in origins))
