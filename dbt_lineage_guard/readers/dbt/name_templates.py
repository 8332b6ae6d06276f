"""A project for many values of the vars that only go into names, from one parse with a marker in each var's place.

A backfill may have a task for each month, whose vars name that month's schema. A parse for each would take hours.
"""

import re
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject, NodeSql

T = TypeVar("T", DbtNode, NodeSql)
_PLAIN_VALUE = re.compile(r"[0-9_]+")


def markers_for(values: Mapping[str, object], only_in_names: frozenset[str]) -> dict[str, str]:
    """For each value that no engine folds or quotes.

    A marker is the value with zeros before it. As a number it is the same, so a model can still make a date of it.
    """
    plain = (name for name in sorted(only_in_names & values.keys()) if _PLAIN_VALUE.fullmatch(str(values[name])))
    return {name: f"0_0_{'0' * count}_{values[name]}" for count, name in enumerate(plain, start=1)}


class NameTemplate:
    def __init__(self, project: DbtProject, markers: Mapping[str, str]) -> None:
        self._project, self._markers = project, markers
        self._nodes, self._sql = self._marked(project.nodes), self._marked(project.sql)

    def _marked(self, records: Mapping[str, T]) -> dict[str, str]:
        texts = {key: msgspec.json.encode(record, enc_hook=str).decode() for key, record in records.items()}
        return {key: text for key, text in texts.items() if any(marker in text for marker in self._markers.values())}

    def filled(self, values: Mapping[str, object]) -> DbtProject:
        """Its variables keep the markers, so that SQL which uses one itself is rendered again."""

        def decoded(text: str, kind: type[T]) -> T:
            for name, marker in self._markers.items():
                text = text.replace(marker, str(values[name]))
            return msgspec.json.decode(text, type=kind)

        return replace(
            self._project,
            nodes=self._project.nodes | {key: decoded(text, DbtNode) for key, text in self._nodes.items()},
            sql=self._project.sql | {key: decoded(text, NodeSql) for key, text in self._sql.items()},
        )
