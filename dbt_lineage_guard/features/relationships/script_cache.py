"""Keeps what each script says about keys, so that an edit costs only the parse of its own SQL."""

import io
import pickle
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.code.sql.joins import keys
from dbt_lineage_guard.code.sql.joins.keys import Statement
from dbt_lineage_guard.code.sql.joins.selects import read_statements
from dbt_lineage_guard.model.names import Name, Relation
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.system.cache import Cache, digest

_SLOT = "script-joins"


class _Entry(Struct):
    # What each name in the script meant.
    relations: list[tuple[Name, Relation | None]]
    # Pickled, since queries refer to each other in cycles.
    statements: bytes


class _KeysOnly(pickle.Unpickler):
    """Makes nothing but the records of `keys`, so that an entry cannot run code."""

    def find_class(self, module_name: str, global_name: str) -> Any:
        found = vars(keys).get(global_name)
        if isinstance(found, type) and found.__module__ == module_name and module_name.startswith("dbt_lineage_guard."):
            return found
        raise pickle.UnpicklingError(global_name)


class ScriptCache:
    def __init__(self, cache: Cache) -> None:
        stored = cache.get_bytes(_SLOT, "")
        self._known = msgspec.msgpack.decode(stored, type=dict[str, _Entry]) if stored else {}
        self._cache, self._used = cache, dict[str, _Entry]()

    def statements_of(self, text: SqlText) -> list[Statement]:
        if not self._cache.is_on:
            return read_statements(text)
        key = digest(text.text, text.dialect)
        entry = self._known.get(key)
        if entry and all(text.relation_of(name) == relation for name, relation in entry.relations):
            self._used[key] = entry
            with suppress(pickle.UnpicklingError):
                return list(_KeysOnly(io.BytesIO(entry.statements)).load())
        asked: dict[Name, Relation | None] = {}
        statements = read_statements(
            replace(text, relation_of=lambda name: asked.setdefault(name, text.relation_of(name)))
        )
        with suppress(RecursionError):
            self._used[key] = _Entry(list(asked.items()), pickle.dumps(statements))
        return statements

    def save(self) -> None:
        if self._used != self._known:
            with suppress(UnicodeEncodeError):
                self._cache.put_bytes(_SLOT, "", msgspec.msgpack.encode(self._used))
