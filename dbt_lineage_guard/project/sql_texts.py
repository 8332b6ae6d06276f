"""All the SQL of a loaded project, for the commands that look at columns."""

from collections.abc import Container, Iterator
from functools import partial

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.names import Name, Namespace, Relation
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.relations import completed
from dbt_lineage_guard.readers.dbt.node_sql import node_queries


def sql_texts(loaded: Loaded, only: Container[Relation] | None = None) -> Iterator[SqlText]:
    """With `only`, dbt nodes that build other relations are not rendered."""
    for lineage, opened in zip(loaded.assembled.lineages, loaded.opened, strict=True):
        project, relations = lineage.project, lineage.relations
        built = (node for node in project.nodes.values() if node.is_built_here)
        nodes = (node for node in built if only is None or relations[node.id] in only)
        for node, text, is_sketch in node_queries(project, nodes, opened.files.environment):
            location = Location(project.path_of(node))
            dialect, own = project.namespace.dialect, relations[node.id]
            yield SqlText(text, dialect, location, lineage.relation_of, own, node.id, is_sketch=is_sketch)
    namespaces = loaded.assembled.namespaces
    for key, job in loaded.assembled.pipeline.jobs.items():
        for use in loaded.readings.evidence[key].sql:
            yield text_in(namespaces.of(use.place), use.text, job.location, key)
    for script, namespace, _ in loaded.assembled.ddl:
        yield from (text_in(namespace, text, Location(path)) for path, text in script.texts)


def text_in(namespace: Namespace, text: str, location: Location, job: str | None = None) -> SqlText:
    return SqlText(text, namespace.dialect, location, partial(_relation_in, namespace), job=job)


def _relation_in(namespace: Namespace, name: Name) -> Relation | None:
    return next(iter(completed([name], namespace)), None)
