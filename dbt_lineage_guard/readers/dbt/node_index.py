"""Finds the nodes that match a `method:value` without trying them all, since each job may name its own."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.readers.dbt.selector_methods import matcher

_WORD = re.compile(r"[^\W_]+")
# With no wildcard, these match only a node that has each word of the value in one of these names.
_NAMES: dict[str, Callable[[DbtNode], Iterable[object]]] = {
    "file": lambda node: [node.path],
    "fqn": lambda node: [node.name, *node.fqn],
    "group": lambda node: [node.config.get("group")],
    "path": lambda node: [node.path, node.patch_path],
    "source": lambda node: [node.package, node.source_name, node.name],
    "tag": lambda node: node.tags,
}


class NodeIndex:
    def __init__(self, project: DbtProject) -> None:
        self._project = project
        self._by_word: dict[str, dict[str, list[DbtNode]]] = {}

    def with_other_tables(self, project: DbtProject) -> "NodeIndex":
        """The words are shared, since none is of a table's name."""
        other = NodeIndex(project)
        other._by_word = self._by_word
        return other

    def matching(self, method: str, value: Any) -> frozenset[str]:
        matches = matcher(method, value, self._project)
        return frozenset(node.id for node in self._candidates(method, str(value)) if matches(node))

    def _candidates(self, method: str, text: str) -> Iterable[DbtNode]:
        # dbt matches a versioned model by the last two parts alone.
        words = _WORD.findall(".".join(text.split(".")[-2:]) if method == "fqn" else text)
        if method not in _NAMES or not words or re.search(r"[*?\[\]]", text):
            return self._project.nodes.values()
        return min((self._index_for(method).get(word, []) for word in words), key=len)

    def _index_for(self, method: str) -> dict[str, list[DbtNode]]:
        if method not in self._by_word:
            index = self._by_word[method] = {}
            for node in self._project.nodes.values():
                for word in set(_WORD.findall(" ".join(map(str, _NAMES[method](node))))):
                    index.setdefault(word, []).append(node)
        return self._by_word[method]
