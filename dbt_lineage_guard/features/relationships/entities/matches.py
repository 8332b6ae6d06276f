"""Finds which two of a SELECT's sources each of its equalities is between."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import Equality, Ref, Select
from dbt_lineage_guard.features.relationships.entities.tracing import Slot, Tracer


class Unplaced(NamedTuple):
    line: int
    cause: str


class Term(NamedTuple):
    slot: Slot
    ref: Ref

    @property
    def column(self) -> tuple[Slot, str]:
        return self.slot, self.ref.name


class Match(NamedTuple):
    first: Term
    second: Term
    form: str
    line: int
    text: str

    @property
    def slots(self) -> frozenset[Slot]:
        return frozenset((self.first.slot, self.second.slot))


def matches_in(select: Select, tracer: Tracer) -> Iterator[Match | Unplaced]:
    yield from _using(select, tracer)
    yield from filter(None, (match_of(equality, select, tracer) for equality in select.equalities))


def _using(select: Select, tracer: Tracer) -> Iterator[Match | Unplaced]:
    for position, source in enumerate(select.sources):
        earlier = [Slot(select, index) for index in range(position)]
        names = list(source.using)
        if source.is_natural:
            listed = tracer.column_names(source.rows)
            names = [name for name in listed or () if any(tracer.offers(e.source, name) for e in earlier)]
            if not names:
                yield Unplaced(source.line, "a NATURAL JOIN needs the columns of both tables")
        for name in names:
            found = earlier if len(earlier) == 1 else tracer.holding(earlier, name)
            if len(found) == 1:
                terms = (Term(slot, Ref("", name)) for slot in (found[0], Slot(select, position)))
                yield Match(next(terms), next(terms), "using", source.line, f"using ({name})")
            else:
                yield Unplaced(source.line, f"which table has {name} is not known")


def match_of(equality: Equality, select: Select, tracer: Tracer) -> Match | Unplaced | None:
    refs = (equality.left, equality.right)
    left, right = (tracer.candidates(select, ref) for ref in refs)
    if equality.joined is not None:
        left, right = _across(left, right, equality.joined), _across(right, left, equality.joined)
    if not left or not right or (left == right and len(left) == 1):
        return None  # A variable, a field of a struct, or a filter on one table.
    if len(left) > 1 or len(right) > 1:
        return Unplaced(equality.line, f"which table has {refs[len(left) == 1].name} is not known")
    first, second = sorted(
        (Term(left[0], refs[0]), Term(right[0], refs[1])),
        key=lambda term: (term.slot.select is select, term.slot.position),
    )
    form = equality.form if first.slot.select is select else "exists"
    return Match(first, second, form, equality.line, " = ".join(map(as_written, refs)))


def _across(candidates: list[Slot], opposite: list[Slot], joined: int) -> list[Slot]:
    """An ON clause compares the table that it joins with an earlier one."""
    if len(candidates) < 2 or len(opposite) != 1:
        return candidates
    is_joined = opposite[0].position == joined
    return [slot for slot in candidates if (slot.position < joined if is_joined else slot.position == joined)]


def as_written(ref: Ref) -> str:
    return f"{ref.qualifier.rpartition('.')[2]}.{ref.name}" if ref.qualifier else ref.name


def by_sources(matches: Sequence[Match]) -> list[list[Match]]:
    groups: dict[tuple[Slot, Slot], dict[tuple[str, str], Match]] = {}
    for match in matches:
        if (match.second.slot, match.first.slot) in groups:
            match = match._replace(first=match.second, second=match.first)
        group = groups.setdefault((match.first.slot, match.second.slot), {})
        group.setdefault((match.first.ref.name, match.second.ref.name), match)
    return [list(group.values()) for group in groups.values()]


def equal_columns(matches: Sequence[Match]) -> dict[tuple[Slot, str], list[Term]]:
    """Each column with all that are equal to it, itself among them."""
    equal: dict[tuple[Slot, str], list[Term]] = {}
    for match in matches:
        kept, merged = (equal.setdefault(term.column, [term]) for term in (match.first, match.second))
        if kept is not merged:
            kept += merged
            equal.update((term.column, kept) for term in merged)
    return equal
