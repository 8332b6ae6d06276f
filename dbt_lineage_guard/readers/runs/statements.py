"""What recorded SQL does. A job sends the same statement day after day with other values, and it is parsed once."""

import re
from hashlib import blake2b

from dbt_lineage_guard.model.scripts import ScriptLineage

_VALUE = re.compile(
    r"""("[^"]*"|`[^`]*`)|/\*.*?\*/|--[^\n]*|'(?:[^'\\]|\\.|'')*'|(?<![\w$.-])\d+(?:\.\d+)?\b""", re.DOTALL
)
# In these, a string may hold a table's name.
_RUNS_TEXT = re.compile(r"\b(execute|exec|identifier|do|call|external_query|dblink)\b|\btable\s*\(", re.IGNORECASE)
_TEMPORARY = re.compile(
    r"\b(?:temp|temporary|volatile)\s+(?:table|view)\s+(?:if\s+not\s+exists\s+)?([\w$.\"`]+)", re.IGNORECASE
)
_MOST_REMEMBERED = 20_000


def shape_of(text: str) -> bytes:
    """The same for queries that differ only in their values and comments."""
    bare = text if _RUNS_TEXT.search(text) else _VALUE.sub(r"\1", text)
    return blake2b(" ".join(bare.split()).encode(errors="replace"), digest_size=12).digest()


def temporary_tables(text: str) -> tuple[str, ...]:
    """Records hold one statement at a time, so the one that reads such a table cannot tell what it is."""
    return tuple(name.rpartition(".")[2].strip('"`').lower() for name in _TEMPORARY.findall(text))


class Statements:
    def __init__(self) -> None:
        self._read: dict[tuple[str, bytes], ScriptLineage] = {}

    def read(self, text: str, dialect: str) -> ScriptLineage:
        key = (dialect, shape_of(text))
        if key not in self._read:
            from dbt_lineage_guard.code.sql.statements.scripts import read_script  # sqlglot is slow to import.

            if len(self._read) >= _MOST_REMEMBERED:
                self._read.clear()
            self._read[key] = read_script(text, dialect)
        return self._read[key]
