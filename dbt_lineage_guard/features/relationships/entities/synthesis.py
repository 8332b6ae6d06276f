"""Makes one relationship of all the joins and declarations that say the same."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.joins.keys import Key, Side
from dbt_lineage_guard.features.relationships.entities.cardinality import Judge, cardinality_of, short
from dbt_lineage_guard.features.relationships.entities.declarations import Link
from dbt_lineage_guard.features.relationships.entities.doubts import rare_joins
from dbt_lineage_guard.features.relationships.entities.joins import Inflation
from dbt_lineage_guard.features.relationships.entities.naming import hints_at_its_table, names_its_table
from dbt_lineage_guard.features.relationships.entities.tracing import Origin, Tracer
from dbt_lineage_guard.features.relationships.results import Doubt, Relationship, RelationshipEnd, Sighting, Status

_STRENGTH: dict[Status, int] = {"implicit": 0, "declared": 1, "enforced": 2}


class Observation(NamedTuple):
    """A declaration's first side refers to its second. A join's sides are in the order of its FROM clause."""

    first: Side
    second: Side
    sighting: Sighting
    status: Status = "implicit"
    is_optional: bool = False
    inflations: tuple[Inflation, ...] = ()

    def with_pairs(self, positions: Sequence[int]) -> "Observation":
        first, second = (
            Side(
                Key(side.key.relation, tuple(side.key.columns[index] for index in positions)),
                tuple(side.conversions[index] for index in positions),
            )
            for side in (self.first, self.second)
        )
        return self._replace(first=first, second=second)

    @property
    def identity(self) -> frozenset[object]:
        """The same whichever side comes first, and in any order of the columns."""
        first, second = self.first.key, self.second.key
        return frozenset(
            (one.relation, other.relation, frozenset(zip(one.columns, other.columns, strict=True)))
            for one, other in ((first, second), (second, first))
        )


class Synthesis:
    def __init__(self, tracer: Tracer, judge: Judge) -> None:
        self._tracer, self._judge = tracer, judge
        self._steps: dict[Side, tuple[Side, Origin] | None] = {}

    def links(self, observations: Sequence[Observation], *, at_origin: bool) -> list[Link]:
        declared = {observation.identity for observation in observations if observation.status != "implicit"}
        kept = [
            observation if observation.identity in declared else self._without_filters(observation)
            for observation in observations
        ]
        kept = [claim for claim in kept if claim.identity in declared or not self._is_own_aggregate(claim)]
        self._note_references(kept)
        if at_origin:
            kept = [self._at_origin(claim) for claim in kept]
            self._note_references(kept)
        groups: dict[object, list[Observation]] = {}
        for claim in kept:
            if claim.first.key != claim.second.key:
                groups.setdefault(claim.identity, []).append(claim)
        links = sorted(map(self._link, groups.values()), key=lambda link: (link.left.key, link.right.key))
        for position, doubt in list(rare_joins(links, self._judge.why_unique)):
            described = links[position].described
            links[position] = links[position]._replace(
                described=replace(described, warnings=(doubt, *described.warnings))
            )
        return links

    def _without_filters(self, seen: Observation) -> Observation:
        """Once a join covers a table's key, any further equality only filters."""
        for side in (seen.second, seen.first) if len(seen.first.key.columns) > 1 else ():
            for key in self._judge.keys(side.key.relation):
                if key.columns and key.columns < set(side.key.columns):
                    positions = [index for index, name in enumerate(side.key.columns) if name in key.columns]
                    return seen.with_pairs(positions)
        return seen

    def _ancestry(self, side: Side) -> Iterator[tuple[Side, Origin]]:
        visited = {side.key}
        while True:
            if side not in self._steps:
                self._steps[side] = self._tracer.upstream(side)
            step = self._steps[side]
            if step is None or step[0].key in visited:
                return
            yield step
            side = step[0]
            visited.add(side.key)

    def _is_own_aggregate(self, seen: Observation) -> bool:
        for summary, detail in ((seen.first, seen.second), (seen.second, seen.first)):
            is_grouped = False
            for side, origin in self._ancestry(Side.plain(summary.key)):
                is_grouped |= origin.is_grouped and self._judge.why_unique(summary.key) is not None
                if side.key == detail.key and is_grouped:
                    return True
        return False

    def _at_origin(self, seen: Observation) -> Observation:
        first, second = self._origin_of(seen.first, seen.second), self._origin_of(seen.second, seen.first)
        # The database checks the model, not the table that the model selects from.
        has_moved = seen.status == "enforced" and (first, second) != (seen.first, seen.second)
        return seen._replace(first=first, second=second, status="declared" if has_moved else seen.status)

    def _origin_of(self, side: Side, opposite: Side) -> Side:
        reason = self._judge.why_unique(side.key)
        for earlier, origin in self._ancestry(side):
            below = self._judge.why_unique(earlier.key)
            if reason and origin.is_grouped and not below and not self._is_an_entity(opposite):
                break  # This model makes the key that the other side refers to.
            # A model that drops no rows is unique only if what it selects from is.
            side, reason = earlier, (reason if origin.keeps_rows else None) or below
            if reason:
                self._judge.note_unique(side.key, reason)
        return side

    def _is_an_entity(self, side: Side) -> bool:
        has_own_key = names_its_table(side.key) or self._judge.why_unique(side.key)
        return bool(has_own_key) and not any(origin.is_grouped for _, origin in self._ancestry(side))

    def _note_references(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            for own, other in (
                (observation.first.key, observation.second.key),
                (observation.second.key, observation.first.key),
            ):
                is_declared = observation.status != "implicit" and own is observation.first.key
                if is_declared or (self._judge.why_unique(other) and names_its_table(other)):
                    self._judge.note_repeats(own, f"it refers to {other.relation.name}")

    def _link(self, group: list[Observation]) -> Link:
        # Declarations decide the direction and the order of columns. Of the joins, the plainest is the one to copy.
        lead = min(group, key=lambda claim: (-_STRENGTH[claim.status], _conversions(claim), claim.sighting.location))
        if lead.status == "implicit":
            lead = lead.with_pairs(sorted(range(len(lead.first.key.columns)), key=lead.second.key.columns.__getitem__))
        left, right = lead.first, lead.second
        left_end, right_end = self._judge.end(left, right), self._judge.end(right, left)
        if _is_backwards(lead, left_end, right_end):
            left, right, left_end, right_end = right, left, right_end, left_end
        # Branches of one model, and tasks that share a file, show the same line more than once.
        places = {
            (claim.sighting.location, claim.sighting.cell, claim.sighting.text): claim for claim in reversed(group)
        }
        evidence = sorted(
            places.values(),
            key=lambda claim: (claim.sighting.location.path, claim.sighting.cell or 0, claim.sighting.location),
        )
        described = Relationship(
            left_end,
            right_end,
            *cardinality_of(left_end, right_end),
            lead.status,
            joins=sum(claim.status == "implicit" for claim in evidence),
            evidence=tuple(claim.sighting for claim in evidence),
            warnings=tuple(dict.fromkeys(doubt for claim in evidence for doubt in self._inflated_sums(claim))),
        )
        return Link(left, right, described)

    def _inflated_sums(self, seen: Observation) -> Iterator[Doubt]:
        for column, own, other, is_summed_alone in seen.inflations:
            mine, theirs = (short(RelationshipEnd(key.relation.name, key.columns)) for key in (own, other))
            if not self._judge.why_repeating(other, own):
                continue
            if self._judge.why_repeating(own, other):
                cause = f"{mine} and {theirs} both repeat"
            elif is_summed_alone and self._judge.why_unique(own):
                cause = f"{theirs} repeats for one {mine}"
            else:
                continue
            message = f"{seen.sighting.place}: {cause}, so the sum of {column} can count a row several times"
            yield Doubt("inflated-sum", message)
            return


def _conversions(seen: Observation) -> int:
    return sum(map(len, (*seen.first.conversions, *seen.second.conversions)))


def _is_backwards(lead: Observation, first: RelationshipEnd, second: RelationshipEnd) -> bool:
    if bool(first.unique) != bool(second.unique):
        return bool(first.unique)
    if lead.status != "implicit":
        return False
    first_rank, second_rank = (
        (
            names_its_table(side.key),
            end.unique is not False,
            side.key.columns[0].lower() == "id",
            hints_at_its_table(side.key),
        )
        for side, end in ((lead.first, first), (lead.second, second))
    )
    if first_rank != second_rank:
        return first_rank > second_rank
    # One to one: what a left join may not find is an extension of what it starts from.
    return bool(first.unique) and lead.is_optional
