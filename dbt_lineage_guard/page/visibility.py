"""What a user who may read only some DAGs is allowed to know."""

import re
from collections.abc import Collection, Iterable, Iterator

from dbt_lineage_guard.page.reading import Json

# No DAG can have this id.
HIDDEN_DAG = "(hidden)"
_WORD = re.compile(r"[\w.-]+")


class UserVisibility:
    """Their DAGs' jobs, the relations that those name, and what is behind the views among them."""

    def __init__(self, report: Json, readable: Collection[str]) -> None:
        self.dags = {dag["id"] for dag in report["dags"] if dag["id"] in readable}
        self.jobs = {job["id"]: job for job in report["jobs"] if job["dag"] in self.dags}
        self.own_flows = [flow for flow in report["flows"] if any(job in self.jobs for job in flow["jobs"])]
        self.built = {name for job in self.jobs.values() for name in (*job["writes"], *job["defines"])}

        views = {flow["writes"][0]: flow for flow in report["flows"] if not flow["stores"]}
        named = [name for job in self.jobs.values() for name in (*job["reads"], *job["checks"])]
        queue = [*self.built, *named, *(name for flow in self.own_flows for name in flow["reads"])]
        self.tables: set[str] = set()
        for name in queue:
            if name not in self.tables:
                self.tables.add(name)
                queue += views[name]["reads"] if name in views else ()
        self.others_views = [flow for name, flow in views.items() if name in self.tables and name not in self.built]

        self.table_teams = {table["name"]: table["team"] for table in report["tables"] if table["name"] in self.tables}
        self._hidden_words = _words_for(report, {dag["id"] for dag in report["dags"]} - self.dags)
        self._hidden_words -= _words_for(report, self.dags)
        # Each hidden job that touches something of theirs, by its stand-in's id.
        self.stand_ins: dict[str, str] = {}

    def job(self, key: str) -> str:
        if key in self.jobs:
            return key
        return self.stand_ins.setdefault(key, f"{HIDDEN_DAG}:{len(self.stand_ins) + 1}")

    def all_jobs(self, keys: Iterable[str]) -> list[str]:
        return [self.job(key) for key in keys]

    def owns(self, keys: Iterable[str | None]) -> bool:
        return all(key is None or key in self.jobs for key in keys)

    def may_read(self, *texts: str | None) -> bool:
        """Whether free text names no hidden DAG or its file. A word that only happens to be such a name fails too."""
        words = (word for text in texts for word in _WORD.findall(text or ""))
        return self._hidden_words.isdisjoint(part for word in words for part in _dotted_parts(word))

    def team_of(self, relation: str | None, team: str | None, writers: Iterable[str]) -> str | None:
        """The team to show for a table. `team` may be the owner of a hidden job that writes it."""
        return team if self.owns(writers) else self.table_teams.get(relation or "")


def _dotted_parts(word: str) -> Iterator[str]:
    """Every run of a word's dotted parts: a DAG's id may hold dots, and may be joined to a task's by one."""
    parts = word.split(".")
    return (".".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))


def _words_for(report: Json, dags: Collection[str]) -> set[str]:
    places = [
        *(dag["location"] for dag in report["dags"] if dag["id"] in dags),
        *(job["location"] for job in report["jobs"] if job["dag"] in dags),
    ]
    return {*dags, *(place["path"].rpartition("/")[2] for place in places)}
