"""Notes the places in a script that fail if some tables lose a column."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.columns.origins import Origins, Shape
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.scripts import SqlText


class Mention(NamedTuple):
    text: SqlText
    line: int
    # False where `*` gives one column fewer than its place needs.
    is_by_name: bool
    # The table or view that the statement defines.
    target: Relation | None


@dataclass
class LostColumn:
    name: str
    # The tables that no longer have it.
    relations: Container[Relation]
    mentions: list[Mention] = field(default_factory=list)
    # The statement that is being read, and the line on which it starts.
    text: SqlText | None = None
    first_line: int = 1
    target: Relation | None = None

    def is_in(self, origins: Origins) -> bool:
        return any(
            origin.column == self.name
            and origin.use == "value"
            and origin.fit != "table"
            and origin.relation in self.relations
            for origin in origins
        )

    def named(self, node: exp.Expr, name: str, origins: Origins) -> None:
        if name == self.name and self.is_in(origins):
            self._note(node, is_by_name=True)

    def matched_by_position(self, node: exp.Expr, shapes: Sequence[Shape]) -> None:
        """Sides whose columns are paired in order still fit if they all lose the column."""
        losing = [self.is_in(shape.column(self.name)) for shape in shapes]
        if any(losing) and not all(losing):
            self._note(node, is_by_name=False)

    def _note(self, node: exp.Expr, *, is_by_name: bool) -> None:
        assert self.text is not None
        lines = (part.meta["line"] for part in node.walk() if "line" in part.meta)
        self.mentions.append(Mention(self.text, self.first_line + next(lines, 1) - 1, is_by_name, self.target))
