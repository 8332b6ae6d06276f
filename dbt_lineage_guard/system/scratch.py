"""A database on disk that lasts as long as its block, for more rows than memory should hold."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from dbt_lineage_guard.model.errors import InputError


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript("pragma journal_mode = off; pragma temp_store = file; pragma cache_size = -20000")
            yield database
    except sqlite3.OperationalError as error:
        raise InputError(f"run records cannot be sorted in the temporary folder: {error}. Set TMPDIR.") from error


def storable(text: str) -> str:
    """JSON can spell half of a character, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()
