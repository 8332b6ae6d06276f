"""What the tasks were found to do, kept for as long as the DAGs and the files that they run are the same."""

from collections.abc import Mapping

from msgspec import Struct

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.model.evidence import Evidence
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.system.cache import Cache, digest, in_order


class _Remembered(Struct):
    evidence: dict[JobId, Evidence]
    # Path -> a digest of its text, with the secrets taken out.
    texts: dict[str, str]
    # Of the names of all files, if a task's file was looked for among them.
    listing: str | None


def remembered_tasks(
    export: DagExport, settings: Settings, environment: Mapping[str, str], files: Repository, cache: Cache
) -> dict[JobId, Evidence]:
    """Either way, `files` then tells which files the result depends on."""
    key = digest(in_order([settings, export]), dict(environment)) if cache.is_on else ""
    known = cache.get("tasks", key, _Remembered)
    if known and _still_holds(known, files):
        return known.evidence

    # A check that is answered from the cache does not pay for this import.
    from dbt_lineage_guard.project.calls import read_tasks

    evidence = read_tasks(export, settings, environment, files)
    if cache.is_on:
        texts = {path: digest(text) for path, text in files.read_from_disk.items()}
        cache.put("tasks", key, _Remembered(evidence, texts, digest(files.paths) if files.was_listed else None))
    return evidence


def _still_holds(known: _Remembered, files: Repository) -> bool:
    if known.listing is not None and known.listing != digest(files.paths):
        return False
    return all(digest(files.read(path)) == text for path, text in known.texts.items())
