"""The columns of relations, from each project's catalog.json and the first line of its seeds."""

import csv
from collections.abc import Sequence
from pathlib import Path

from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.dbt.catalog import read_catalog
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.system.files import text_stream


def known_columns(loaded: Loaded) -> dict[Relation, tuple[str, ...]]:
    columns: dict[Relation, tuple[str, ...]] = {}
    of_seeds = seed_columns(loaded)
    for lineage, catalog in zip(
        loaded.assembled.lineages, artifacts_named("catalog.json", loaded.workspace, loaded.opened), strict=True
    ):
        listed = read_catalog(catalog) if catalog else {}
        for key, relation in lineage.relations.items():
            if names := of_seeds.get(key) or listed.get(key):
                columns[relation] = names
    return columns


def seed_columns(loaded: Loaded) -> dict[str, tuple[str, ...]]:
    """By each seed's id."""
    return {
        node.id: _header(loaded.workspace.root / project.path_of(node), str(node.config.get("delimiter") or ","))
        for project in loaded.projects
        for node in project.nodes.values()
        if node.kind == "seed"
    }


def artifacts_named(name: str, workspace: Workspace, opened: Sequence[OpenedProject]) -> list[Path | None]:
    """For each project, the file beside its named manifest, or else in its target folder."""
    found = []
    for entry, reading in zip(workspace.settings.dbt or (), opened, strict=True):
        folders = [
            workspace.path(entry.manifest).parent if entry.manifest else None,
            reading.files.folder / reading.files.setting("target-path", "target") if reading.files.folder else None,
        ]
        found.append(next((folder / name for folder in folders if folder and (folder / name).is_file()), None))
    return found


def _header(path: Path, delimiter: str) -> tuple[str, ...]:
    try:
        with path.open("rb") as file:
            return tuple(
                name.strip()
                for name in next(csv.reader(text_stream(file, errors="replace"), delimiter=delimiter[0]), ())
            )
    except (OSError, csv.Error):
        return ()
