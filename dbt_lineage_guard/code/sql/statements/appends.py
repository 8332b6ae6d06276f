"""Finds the tables that get the same rows twice when a script is run twice."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.code.sql.splitting import statements
from dbt_lineage_guard.code.sql.statements.dispatch import effects_of
from dbt_lineage_guard.code.sql.statements.effects import Create, Drop, Transfer
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError, outermost, tokenize
from dbt_lineage_guard.model.names import Name, Relation
from dbt_lineage_guard.model.scripts import SqlText

_REPLACES_ROWS = {"OVERWRITE", "REPLACE", "IGNORE", "CONFLICT", "DUPLICATE", "MERGE"}


def appended_to(texts: Iterable[SqlText]) -> set[Relation]:
    """Those that it inserts into without emptying them first, looking at them, or handling a conflict."""
    emptied: set[Relation] = set()
    appended: set[Relation] = set()
    for words, read, written in (step for text in texts for step in _steps(text)):
        if "INSERT" in words and _REPLACES_ROWS.isdisjoint(words):
            appended |= written - emptied - read
        elif words & {"DELETE", "TRUNCATE", "DROP"} or ("CREATE" in words and "EXISTS" not in words):
            emptied |= written
    return appended


def _steps(text: SqlText) -> Iterator[tuple[set[str], set[Relation], set[Relation]]]:
    """Each statement's own words, with what it reads and what it writes."""
    try:
        for statement in statements(list(tokenize(text.text, text.dialect)), text.dialect):
            read: list[Name] = []
            written: list[Name] = []
            for effect in effects_of(statement, text.dialect, procedural=False) if statement.tokens else ():
                if isinstance(effect, Transfer):
                    read += effect.sources
                    written += effect.targets
                elif isinstance(effect, (Create, Drop)):
                    written.append(effect.name)
            tokens = statement.tokens
            # replace() is also a function.
            words = {tokens[index].key for index in outermost(tokens) if tokens[index].key != "REPLACE" or index < 3}
            relations = [
                {found for name in names if name and (found := text.relation_of(name))} for names in (read, written)
            ]
            yield words, relations[0], relations[1]
    except UnreadableSqlError:
        return  # The job is then reported as not understood.
