"""Whose a query is, by its tag, its labels or its comments."""

import re
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.runs import Query

_COMMENT = re.compile(r"/\*.*?\*/|--[^\n]*", re.DOTALL)
_LABEL = re.compile(r'"key"\s*:\s*"([^"]*)"\s*,\s*"value"\s*:\s*')
_PAIR = re.compile(
    r"""(?<![\w-])(?:airflow[-_.])?(dag|task|node|run)(?:[-_]id)?\\?["']?\s*[:=]\s*\\?["']?([\w.:+-]+)""",
    re.IGNORECASE,
)
# Comments are looked for only at the two ends of a query, where tools put them.
_ENDS = 2000
_Name = TypeVar("_Name", bound=str)


class Claim(NamedTuple):
    """What a query says about itself."""

    # A job that exists, or else the name of one that does not.
    job: JobId | None = None
    unknown_job: str | None = None
    run_id: str | None = None
    # From dbt's query comment.
    node: str | None = None


class Tags:
    def __init__(self, jobs: Iterable[JobId], nodes: Iterable[str]) -> None:
        self._jobs, self._nodes = _Names(jobs), _Names(nodes)

    def claim_of(self, query: Query) -> Claim:
        text = query.text if len(query.text) <= 2 * _ENDS else f"{query.text[:_ENDS]}\n{query.text[-_ENDS:]}"
        said = " ".join([*_COMMENT.findall(text), _LABEL.sub(r"\1=", query.tag)])
        pairs = {key.lower(): value for key, value in _PAIR.findall(said)}
        named = f"{pairs['dag']}:{pairs['task']}" if {"dag", "task"} <= pairs.keys() else None
        job = self._jobs.find(named) if named else self._jobs.find(query.tag)
        node = pairs.get("node")
        return Claim(job, None if job else named, pairs.get("run"), node and (self._nodes.find(node) or node))


class _Names(Generic[_Name]):
    """Finds a name also as a label spells it: in lower case, with other punctuation."""

    def __init__(self, names: Iterable[_Name]) -> None:
        self._exact: dict[str, _Name] = {name: name for name in names}
        self._loose: dict[str, _Name | None] = {}
        for name in self._exact.values():
            self._loose[_loosely(name)] = None if _loosely(name) in self._loose else name

    def find(self, text: str) -> _Name | None:
        return self._exact.get(text) or self._loose.get(_loosely(text))


def _loosely(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", name.lower())
