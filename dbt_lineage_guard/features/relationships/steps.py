"""`relationships`: all of them, or the answer to one question."""

from msgspec.structs import replace

from dbt_lineage_guard.features.relationships.cached import all_relationships
from dbt_lineage_guard.features.relationships.queries.files import query_files
from dbt_lineage_guard.features.relationships.request import Request, refuse_contradictions
from dbt_lineage_guard.features.relationships.results import RelationshipsResult
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import dialect_named
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import LoadOptions, load


def relationships(workspace: Workspace, request: Request, options: LoadOptions) -> RelationshipsResult:
    refuse_contradictions(request)
    queries = query_files([*as_tuple(workspace.settings.queries), *request.queries], workspace.root)
    if request.connection and request.connection not in (known := workspace.settings.connections):
        raise InputError(f"`connections` has no {request.connection!r}.{did_you_mean(request.connection, known)}")
    if not request.read_dags:
        airflow = replace(workspace.settings.airflow, dags=(), export=None)
        workspace = replace(workspace, settings=replace(workspace.settings, airflow=airflow))
    loaded = load(workspace, options)
    namespace = loaded.assembled.namespaces.of(Place(request.connection, dialect_named(request.dialect or "")))
    cache = options.cache(workspace)
    if not (request.tables or request.references or request.path or request.verify or request.export):
        return all_relationships(loaded, queries, namespace, options.progress, cache, at_origin=request.origin)

    from dbt_lineage_guard.features.relationships.questions import answer  # sqlglot is slow to import.

    return answer(request, loaded, queries, namespace, options.progress, cache)
