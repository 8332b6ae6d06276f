"""A sensor on a fixed key does guard its files if its own DAG clears them away, since yesterday's are then gone."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.evidence import Clue, Evidence, Removal, TableUse
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.storage import location_at, paths_overlap


def with_cleared_files_guarded(evidence: Mapping[JobId, Evidence]) -> dict[JobId, Evidence]:
    removed: dict[str, list[Relation]] = {}
    for job, found in evidence.items():
        locations = (location_at(clue.location) for clue in found.clues if isinstance(clue, Removal))
        removed.setdefault(dag_of(job), []).extend(filter(None, locations))
    return {
        job: replace(found, clues=tuple(_as_guard(clue, removed[dag_of(job)]) for clue in found.clues))
        if found.role == "sensor"
        else found
        for job, found in evidence.items()
    }


def _as_guard(clue: Clue, removed: Sequence[Relation]) -> Clue:
    if not (isinstance(clue, TableUse) and clue.access == "inspect" and (awaited := location_at(clue.name))):
        return clue
    is_cleared = any(gone.database == awaited.database and paths_overlap(gone.name, awaited.name) for gone in removed)
    return replace(clue, access="guard") if is_cleared else clue
