"""Finds what a typed name stands for."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed, nearest_names
from dbt_lineage_guard.model.pipeline import Pipeline

T = TypeVar("T", bound=Hashable)
_MOST_NAMES = 8


class Names(Generic[T]):
    """Things by each of their spellings. A thing prints as its full name."""

    def __init__(self, spellings: Iterable[tuple[str, T]]) -> None:
        self._things: dict[str, dict[T, None]] = {}
        for spelling, thing in spellings:
            self._things.setdefault(spelling.lower(), {})[thing] = None

    def get(self, typed: str) -> T | None:
        """None for an unknown name; an ambiguous one is an error."""
        bare = typed.strip().replace('"', "").replace("`", "")
        fitting = list(self._things.get(typed.lower()) or self._things.get(bare.lower()) or {})
        exact = [thing for thing in fitting if str(thing) in (typed, bare)] or fitting
        if len(exact) > 1:
            raise InputError(f"{typed} is ambiguous. It fits {listed(sorted(map(str, exact)), _MOST_NAMES)}.")
        return exact[0] if exact else None

    def find(self, typed: str, kind: str) -> T:
        found = self.get(typed)
        if found is None:
            raise InputError(f"no {kind} is named {typed}.{self.nearest(typed)}")
        return found

    def nearest(self, typed: str) -> str:
        """A sentence to append to an error, or nothing."""
        close = nearest_names(typed, self._things, most=_MOST_NAMES)
        containing = sorted((spelling for spelling in self._things if typed.lower() in spelling), key=len)
        names = list(
            dict.fromkeys(str(thing) for spelling in (*close, *containing) for thing in self._things[spelling])
        )
        return f" Nearest: {', '.join(names[:5])}." if names else ""


def endings(relation: Relation) -> Iterator[str]:
    parts = [part for part in (relation.database, relation.schema, relation.name) if part]
    yield from (".".join(parts[start:]) for start in range(len(parts)))
    if relation.is_location:  # It prints as a URL, not with dots.
        yield str(relation)


def job_spellings(pipeline: Pipeline) -> Iterator[tuple[str, JobId]]:
    for key, job in pipeline.jobs.items():
        yield from ((spelling, key) for spelling in (key, job.task, f"{job.dag}.{job.task}"))


def node_spellings(projects: Iterable[DbtProject]) -> Iterator[tuple[str, DbtNode]]:
    """A versioned model's bare name is its latest version, as in ref()."""
    for node in (node for project in projects for node in project.nodes.values()):
        name = f"{node.source_name}.{node.name}" if node.source_name else node.name
        names = [name] if node.version == node.latest_version else []
        names += [f"{name}.v{node.version}"] if node.version else []
        yield from ((spelling, node) for spelling in (node.id, *names, *(f"{node.package}.{name}" for name in names)))
