"""Finds the nodes that match a `method:value` without trying them all, since each job may name its own."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.readers.dbt.selector_methods import matcher

_WORD = re.compile(r"[^\W_]+")
# With no wildcard, these match only a node that has each word of the value in one of its names.
_BY_NAME = ("file", "fqn", "group", "path", "source", "tag")


class NodeIndex:
    def __init__(self, project: DbtProject) -> None:
        self._project = project

    def matching(self, method: str, value: Any) -> frozenset[str]:
        matches = matcher(method, value, self._project)
        return frozenset(node.id for node in self._candidates(method, str(value)) if matches(node))

    def _candidates(self, method: str, text: str) -> Iterable[DbtNode]:
        # dbt matches a versioned model by the last two parts alone.
        words = _WORD.findall(".".join(text.split(".")[-2:]) if method == "fqn" else text)
        if method not in _BY_NAME or not words or re.search(r"[*?\[\]]", text):
            return self._project.nodes.values()
        return min((self._by_word.get(word, []) for word in words), key=len)

    @cached_property
    def _by_word(self) -> dict[str, list[DbtNode]]:
        index: dict[str, list[DbtNode]] = {}
        for node in self._project.nodes.values():
            places = (node.package, node.path, node.patch_path, node.source_name, node.config.get("group"))
            for word in set(_WORD.findall(" ".join(map(str, (node.name, *node.fqn, *node.tags, *places))))):
                index.setdefault(word, []).append(node)
        return index
