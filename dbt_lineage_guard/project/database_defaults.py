"""Finds a default that sends the tasks to another database than dbt's, as a development project's name does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dbt_lineage_guard.model.export import Assumption
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Pipeline

# Fewer tables of the same name may be a copy that is meant.
_ENOUGH_TWINS = 3


class WrongDefault(NamedTuple):
    asked: Assumption
    # Where dbt has the tables that the tasks name.
    database: str

    def __str__(self) -> str:
        setting = "variables" if self.asked.kind == "variable" else "env"
        return (
            f"{self.asked.location} took {self.asked.default!r} for {self.asked.name}, so tasks name tables there that "
            f"dbt has in {self.database}. Give production's value under `airflow.{setting}`. If production lacks it "
            "too, list it under `airflow.absent`."
        )


def wrong_defaults(
    assumptions: Iterable[Assumption], pipeline: Pipeline, of_dbt: Iterable[Relation]
) -> Iterator[WrongDefault]:
    homes = {(relation.schema, relation.name): relation.database for relation in of_dbt}
    named = {access.relation for job in pipeline.jobs.values() for access in job.accesses}
    twins = Counter(
        (relation.database.lower(), home)
        for relation in named
        if (home := homes.get((relation.schema, relation.name))) and home != relation.database
    )
    known = {database.lower() for database in homes.values()}
    for asked in assumptions:
        default = str(asked.default).lower()
        pairs = (
            home for (database, home), count in twins.most_common() if database == default and count >= _ENOUGH_TWINS
        )
        if default not in known and (home := next(pairs, None)):
            yield WrongDefault(asked, home)
