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
    for lineage, catalog in zip(
        loaded.assembled.lineages, artifacts_named("catalog.json", loaded.workspace, loaded.opened), strict=True
    ):
        listed = read_catalog(catalog) if catalog else {}
        for key, relation in lineage.relations.items():
            node = lineage.project.nodes[key]
            if node.kind == "seed":
                path = loaded.workspace.root / lineage.project.path_of(node)
                listed[key] = _header(path, str(node.config.get("delimiter") or ",")) or listed.get(key, ())
            if listed.get(key):
                columns[relation] = listed[key]
    return columns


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
