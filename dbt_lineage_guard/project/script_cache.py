"""Keeps what the statements of tasks' SQL and of files of DDL do, so that only a new or edited script is parsed."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import get_args

import msgspec

from dbt_lineage_guard.code.sql.statements.catalog import parsed_effects
from dbt_lineage_guard.code.sql.statements.effects import Effect
from dbt_lineage_guard.system.cache import Cache, digest

_KINDS = {kind.__name__: kind for kind in get_args(Effect)}


class ScriptCache:
    def __init__(self, store: Cache, masked: Callable[[str], str]) -> None:
        self._store, self._masked = store, masked
        self._used: dict[str, list[Effect]] = {}
        self._parsed: dict[str, str] = {}

    @cached_property
    def _stored(self) -> list[dict[str, msgspec.Raw]]:
        """A copy of a workspace can use the original's entries too."""
        return [store.get("scripts", "", dict[str, msgspec.Raw]) or {} for store in (self._store, self._store.original)]

    def effects_of(self, script: str, dialect: str, procedural: bool) -> list[Effect]:
        key = digest(script, dialect, procedural)
        if key not in self._used:
            stored = next((entries[key] for entries in self._stored if key in entries), None)
            if stored is None:
                self._used[key], self._parsed[key] = parsed_effects(script, dialect, procedural), script
            else:
                self._used[key] = _decoded(stored)
        return self._used[key]

    def keep(self) -> None:
        """Stores those that were asked for. A file of DDL is read unmasked, so one with a secret is left out."""
        if not self._store.is_on:
            return
        with_secrets = {key for key, script in self._parsed.items() if self._masked(script) != script}
        keys = self._used.keys() - with_secrets
        if keys != self._stored[0].keys():
            named = {key: [(type(effect).__name__, effect) for effect in self._used[key]] for key in keys}
            self._store.put("scripts", "", named)


def _decoded(stored: msgspec.Raw) -> list[Effect]:
    named = msgspec.json.decode(stored, type=list[tuple[str, msgspec.Raw]])
    return [_decoder_of(name).decode(effect) for name, effect in named]


@cache
def _decoder_of(name: str) -> "msgspec.json.Decoder[Effect]":
    return msgspec.json.Decoder(_KINDS[name])
