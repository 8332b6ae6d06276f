"""Finds the entity relationships of a loaded project."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import column_name
from dbt_lineage_guard.features.relationships.declared_keys import KeyReader
from dbt_lineage_guard.features.relationships.entities.declarations import Declarations
from dbt_lineage_guard.features.relationships.entities.graph import EntityGraph, entity_graph
from dbt_lineage_guard.features.relationships.join_scripts import Scripts
from dbt_lineage_guard.features.relationships.queries.history import history_texts
from dbt_lineage_guard.features.relationships.results import JoinCoverage, RelationshipsResult
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import Namespace, Relation
from dbt_lineage_guard.project.known_columns import known_columns
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.source_lines import SourceFiles
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.programs import Progress, quiet


class Survey(NamedTuple):
    graph: EntityGraph
    declared: Declarations
    result: RelationshipsResult
    # Those in which the lines of joins were looked up.
    files: SourceFiles


def survey(
    loaded: Loaded,
    queries: Sequence[Path] = (),
    namespace: Namespace | None = None,
    *,
    at_origin: bool = False,
    progress: Progress = quiet,
    cache: Cache | None = None,
) -> Survey:
    """`namespace` is where the queries run; by default in the warehouse."""
    files = SourceFiles(loaded.workspace)
    scripts = Scripts(loaded, files, progress)
    scripts.add_project(cache or Cache(None))
    scripts.add_history(history_texts(loaded))
    scripts.add_queries(queries, namespace or loaded.assembled.namespaces.of(Place()))

    progress("Working out the relationships")
    declared, accumulating, columns = Declarations(), set[Relation](), known_columns(loaded)
    for lineage, opened in zip(loaded.assembled.lineages, loaded.opened, strict=True):
        project = lineage.project
        KeyReader(project, lineage.relations, lineage.relation_of, files.line_in_yaml).add_to(declared, opened.data)
        for key, relation in lineage.relations.items():
            node = project.nodes[key]
            if node.kind == "snapshot" or node.materialized == "incremental":
                accumulating.add(relation)
            if relation in columns:
                # dbt quotes a seed's columns everywhere but on Snowflake.
                is_stored = node.kind != "seed" or project.namespace.dialect != "snowflake"
                dialect = project.namespace.dialect
                columns[relation] = tuple(column_name(name, dialect, quoted=is_stored) for name in columns[relation])
    graph = entity_graph(scripts.found, declared, columns, accumulating, at_origin=at_origin)
    coverage = JoinCoverage(
        statements=sum(len(script.statements) for script in scripts.found),
        skipped=tuple(sorted({*scripts.skipped, *graph.skipped})),
        failed_files=loaded.export.failures,
    )
    described = tuple(link.described for link in graph.links)
    return Survey(graph, declared, RelationshipsResult(described, coverage, warnings=loaded.warnings), files)
