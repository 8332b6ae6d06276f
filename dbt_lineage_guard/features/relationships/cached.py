"""All relationships, from the cache when every script and declaration is as it was last time."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.features.relationships.results import RelationshipsResult
from dbt_lineage_guard.model.names import Namespace
from dbt_lineage_guard.project.known_columns import known_columns
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.source_lines import SourceFiles
from dbt_lineage_guard.system.cache import Cache, digest, file_digest, in_order
from dbt_lineage_guard.system.programs import Progress


class _Remembered(Struct):
    result: RelationshipsResult
    # Path -> a digest of each file in which a join's line was looked up.
    files: dict[str, str]


def all_relationships(
    loaded: Loaded,
    queries: Sequence[Path],
    namespace: Namespace,
    progress: Progress,
    cache: Cache,
    *,
    at_origin: bool = False,
) -> RelationshipsResult:
    # A query history can be too large to be worth a digest.
    results = Cache(None) if loaded.workspace.settings.runs.histories else cache
    key = digest(_project_digest(loaded), [(path, file_digest(path)) for path in queries], namespace, at_origin)
    known, files = results.get("relationships", key, _Remembered), SourceFiles(loaded.workspace)
    if known and all(digest(files.text(path)) == text for path, text in known.files.items()):
        return replace(known.result, warnings=loaded.warnings)

    from dbt_lineage_guard.features.relationships.finding import survey  # sqlglot is slow to import.

    found = survey(loaded, queries, namespace, at_origin=at_origin, progress=progress, cache=cache)
    read = {path: digest(text) for path, text in found.files.texts.items()}
    results.put("relationships", key, _Remembered(found.result, read))
    return found.result


def _project_digest(loaded: Loaded) -> str:
    readings, pipeline = loaded.readings, loaded.assembled.pipeline
    manifests = [opened.identity for opened in loaded.opened]
    of_dbt = (loaded.projects, manifests, list(known_columns(loaded).items()))
    of_tasks = [(key, job.location, readings.evidence[key].sql) for key, job in pipeline.jobs.items()]
    tables = (list(pipeline.tables), list(pipeline.views), [sorted(job.writes) for job in pipeline.jobs.values()])
    others = (readings.definition_files, readings.environment, loaded.export.failures, loaded.export.digests)
    return digest(in_order(loaded.workspace.settings), of_dbt, of_tasks, tables, others)
