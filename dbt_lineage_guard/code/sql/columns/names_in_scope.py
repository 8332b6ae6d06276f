"""What a column's name means at one place in a query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dbt_lineage_guard.code.sql.columns.origins import Origins, Shape, doubted, unresolved
from dbt_lineage_guard.model.names import is_unknown


@dataclass
class Scope:
    ctes: Mapping[str, Shape]
    outer: "Scope | None" = None
    # Filled as the FROM clause and the select list are read, since each part sees the ones before it.
    sources: list[tuple[str, Shape]] = field(default_factory=list)
    aliases: dict[str, Origins] = field(default_factory=dict)

    def source(self, name: str) -> Shape | None:
        own = next((shape for alias, shape in self.sources if alias == name), None)
        return own if own is not None or self.outer is None else self.outer.source(name)

    def resolve(self, parts: Sequence[str]) -> Origins:
        """The parts before a column may name its table, and those after it a struct's fields."""
        if not any(map(is_unknown, parts)):
            for index, part in enumerate(parts[:-1]):
                if (shape := self.source(part)) is not None:
                    name = parts[index + 1]
                    return shape.column(name) if name in shape.names or shape.is_open else unresolved(shape.values())
            if (found := self._bare(parts[0])) is not None:
                return found
        return self.anything()

    def anything(self) -> Origins:
        own = frozenset().union(*(unresolved(shape.values()) for _, shape in self.sources))
        return own | self.outer.anything() if self.outer and not self.sources else own

    def _bare(self, name: str) -> Origins | None:
        """Engines differ on whether an alias or a table's column wins, so both count."""
        alias = [self.aliases[name]] if name in self.aliases else []
        if having := [shape.column(name) for _, shape in self.sources if name in shape.names]:
            return frozenset().union(*having, *alias)
        whole_row = [shape.values() for own, shape in self.sources if own == name]
        outer = self.outer._bare(name) if self.outer else None
        possible = [shape.column(name) for _, shape in self.sources if shape.is_open]
        possible += [outer] if outer is not None else []
        if len(possible) + len(alias) + len(whole_row) > 1:
            possible, whole_row = list(map(doubted, possible)), list(map(doubted, whole_row))
        found = [*alias, *possible, *whole_row]
        return frozenset().union(*found) if found else None
