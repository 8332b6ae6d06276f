"""Keeps the SQL that nodes have under the vars and environment of commands.

Commands differ in much that a node never looks up, such as a task's name, so most can share what another has read.
"""

from collections.abc import Callable
from functools import cached_property

from dbt_lineage_guard.model.dbt import DbtNode, NodeSql
from dbt_lineage_guard.readers.dbt.sql_inputs import KeptSql, SqlInputs
from dbt_lineage_guard.system.cache import Cache, digest

_Entries = dict[str, list[KeptSql]]


class CommandSql:
    def __init__(self, cache: Cache, slot: str) -> None:
        self._cache, self._slot = cache, slot
        self._used: _Entries = {}

    @cached_property
    def _stored(self) -> list[_Entries]:
        """A copy of a workspace can use the original's entries too."""
        return [cache.get(self._slot, "", _Entries) or {} for cache in (self._cache, self._cache.original)]

    def sql_of(self, node: DbtNode, usual: NodeSql, inputs: SqlInputs, read: Callable[[], NodeSql]) -> NodeSql:
        # A backfill has hundreds of entries for one node. What that usually looks up tells them apart.
        values = [inputs.to_keep(usual)[1], *map(inputs.environment.get, usual.environment)]
        key = digest(inputs.key_of_all(), inputs.key_of(node), values)
        used = self._used.setdefault(key, [])
        candidates = (kept for entries in (self._used, *self._stored) for kept in entries.get(key, ()))
        kept = next(filter(inputs.still_give, candidates), None) or inputs.to_keep(read())
        if kept not in used:
            used.append(kept)
        return kept[0]

    def keep(self) -> None:
        """Stores those that were asked for, so that the SQL of a node's earlier versions does not pile up."""
        if self._used and self._used != self._stored[0]:
            self._cache.put(self._slot, "", self._used)
