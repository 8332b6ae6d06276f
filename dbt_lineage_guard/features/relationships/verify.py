"""`relationships --verify`: which dbt project measures each relationship, and what it found."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.relationships.entities.declarations import Answer, Count, Link
from dbt_lineage_guard.features.relationships.entities.measuring import Counts, counts_for, measured
from dbt_lineage_guard.features.relationships.results import Measurement, Relationship
from dbt_lineage_guard.features.relationships.warehouse import Warehouse
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.system.programs import Progress


class Planned(NamedTuple):
    described: Relationship
    # The position of the project whose connection is used. Without counts, `described` says why not.
    project: int = 0
    counts: Counts | None = None


def plan_counts(loaded: Loaded, links: Sequence[Link]) -> list[Planned]:
    lineages, views = loaded.assembled.lineages, loaded.assembled.pipeline.views
    if not lineages:
        raise InputError("--verify connects through dbt, and no dbt project was found")
    databases = [{relation.database for relation in lineage.relations.values()} for lineage in lineages]
    planned = []
    for link in links:
        tables: list[Relation] = [link.left.key.relation, link.right.key.relation]
        reaching = [index for index, known in enumerate(databases) if all(table.database in known for table in tables)]
        if ephemeral := next((table for table in tables if table in views and views[table].kind == "ephemeral"), None):
            problem = f"{ephemeral.name} is an ephemeral model; --origin leads to its table"
        elif not reaching:
            problem = "no dbt project uses the database of both tables"
        else:
            dialect = lineages[reaching[0]].project.namespace.dialect
            planned.append(Planned(link.described, reaching[0], counts_for(link, dialect)))
            continue
        planned.append(Planned(replace(link.described, measured=Measurement(problem=problem))))
    return planned


def queries_of(planned: Sequence[Planned]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(count.sql for measurement in planned for count in measurement.counts or ()))


def verified(loaded: Loaded, planned: Sequence[Planned], progress: Progress) -> tuple[Relationship, ...]:
    answers: dict[int, dict[Count, Answer]] = {}
    for index, (entry, opened) in enumerate(zip(loaded.workspace.settings.dbt or (), loaded.opened, strict=True)):
        if counts := [
            count for measurement in planned if measurement.project == index for count in measurement.counts or ()
        ]:
            answers[index] = Warehouse(entry, opened, loaded.workspace).answers(counts, progress)
    return tuple(
        measured(measurement.described, measurement.counts, answers[measurement.project])
        if measurement.counts
        else measurement.described
        for measurement in planned
    )
