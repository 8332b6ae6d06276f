"""Small helpers for text that people read."""

import re
import textwrap
from collections.abc import Collection, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
WIDTH = 110
_WIDER_THAN_ANY_ROW = 100_000


def printable(text: str) -> str:
    """Users' text stays text: it cannot move the cursor or change colours."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape", "backslashreplace").decode(), text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(rows: Sequence[str], in_full: bool, most: int = 30) -> list[str]:
    if in_full or len(rows) <= most + 1:
        return list(rows)
    return [*rows[:most], f"and {len(rows) - most:,} more; --all shows them"]


def wrapped(text: str, indent: str) -> list[str]:
    """Names are never broken, so that they can be searched for and copied."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], *, spacing: int = 2, right: Collection[int] = ()) -> list[str]:
    """A table with no borders. The columns in `right` are aligned that way. No cell is cut or wrapped."""
    from rich.console import Console  # It is slow to import, and `check` prints no table.
    from rich.table import Column, Table
    from rich.text import Text

    count = max(map(len, rows), default=0)
    columns = (Column(justify="right" if index in right else "left", no_wrap=True) for index in range(count))
    table = Table.grid(*columns, padding=(0, spacing, 0, 0))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=_WIDER_THAN_ANY_ROW, color_system=None)
    return ["".join(part.text for part in line).rstrip() for line in console.render_lines(table, pad=False)]
