"""The questions about the graph: a table's relationships, a key's holders, a path, counts and exports."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.features.relationships import dbt_yaml, diagrams
from dbt_lineage_guard.features.relationships.entities.declarations import Link
from dbt_lineage_guard.features.relationships.entities.paths import join_path
from dbt_lineage_guard.features.relationships.finding import Survey, survey
from dbt_lineage_guard.features.relationships.references import references_to
from dbt_lineage_guard.features.relationships.request import Request
from dbt_lineage_guard.features.relationships.results import Export, JoinPath, RelationshipsResult
from dbt_lineage_guard.features.relationships.verify import plan_counts, queries_of, verified
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Namespace, Relation
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.lookup import Names, endings, node_spellings
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.programs import Progress

_DIAGRAMS = {"mermaid": diagrams.mermaid, "dbml": diagrams.dbml, "context": diagrams.agent_context}
_YAML = {"dbt-tests": dbt_yaml.dbt_tests, "metricflow": dbt_yaml.metricflow_entities}


def answer(
    request: Request, loaded: Loaded, queries: Sequence[Path], namespace: Namespace, progress: Progress, cache: Cache
) -> RelationshipsResult:
    found = survey(loaded, queries, namespace, at_origin=request.origin, progress=progress, cache=cache)
    links, result = _chosen(request, loaded, found, namespace)
    if request.verify:
        planned = plan_counts(loaded, links)
        described = (
            [measurement.described for measurement in planned]
            if request.dry_run
            else verified(loaded, planned, progress)
        )
        links = [link._replace(described=relationship) for link, relationship in zip(links, described, strict=True)]
        result = replace(result, queries=queries_of(planned))
    if request.export:
        result = replace(result, export=_exported(request.export, links, loaded, found))
    return replace(result, relationships=tuple(link.described for link in links))


def _chosen(
    request: Request, loaded: Loaded, found: Survey, namespace: Namespace
) -> tuple[list[Link], RelationshipsResult]:
    """The links that the question is about, and the result with its answer."""
    links, result = found.graph.links, found.result
    if not (request.tables or request.references or request.path):
        return links, result
    names = table_names(loaded, found)
    if request.path:
        path = path_between(*request.path, loaded, found, namespace.dialect)
        steps = [{step.start, step.end} for step in path.steps]
        return [link for link in links if {link.described.left, link.described.right} in steps], replace(
            result, path=path
        )
    if request.references:
        references = references_to(names.find(request.references, "table"), found.graph, loaded, request.key_value)
        held = {(holder.relation, holder.columns) for holder in references.holders}
        held.update((references.relation, columns) for columns in references.keys)
        about = [link for link in links if all((str(side.key.relation), side.key.columns) in held for side in link[:2])]
        return about, replace(result, references=references)
    tables = {names.find(table, "table") for table in request.tables}
    return [link for link in links if tables & {link.left.key.relation, link.right.key.relation}], result


def path_between(start: str, end: str, loaded: Loaded, found: Survey, dialect: str) -> JoinPath:
    names = table_names(loaded, found)
    ephemeral = {key for key, view in loaded.assembled.pipeline.views.items() if view.kind == "ephemeral"}
    return join_path(found.graph.links, names.find(start, "table"), names.find(end, "table"), dialect, ephemeral)


def table_names(loaded: Loaded, found: Survey) -> Names[Relation]:
    of_nodes = {key: relation for lineage in loaded.assembled.lineages for key, relation in lineage.relations.items()}
    linked = (side.key.relation for link in found.graph.links for side in (link.left, link.right))
    relations = dict.fromkeys(
        [
            *linked,
            *of_nodes.values(),
            *found.declared.unique,
            *found.graph.tracer.definitions,
            *loaded.assembled.pipeline.tables,
        ]
    )
    by_node = (
        (spelling, of_nodes[node.id]) for spelling, node in node_spellings(loaded.projects) if node.id in of_nodes
    )
    return Names([*((ending, relation) for relation in relations for ending in endings(relation)), *by_node])


def _exported(export: Export, links: Sequence[Link], loaded: Loaded, found: Survey) -> str:
    if export in _DIAGRAMS:
        return _DIAGRAMS[export](links)
    if not loaded.projects:
        raise InputError(f"--format {export} writes YAML for a dbt project, and none was found")
    documents = []
    for lineage in loaded.assembled.lineages:
        # A model outranks a source that names its table.
        nodes = sorted(
            (lineage.project.nodes[key] for key in lineage.relations), key=lambda node: node.kind != "source"
        )
        by_relation = {lineage.relations[node.id]: node for node in nodes}
        documents.append(
            _YAML[export](links, dbt_yaml.TargetProject(lineage.project, by_relation, found.declared.semantic_models))
        )
    if len(documents) == 1:
        return documents[0]
    return "\n".join(f"--- # {project.name}\n{text}" for project, text in zip(loaded.projects, documents, strict=True))
