"""Loads a copy of the workspace with some files edited, leaving the real one alone."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.config.relocation import relocated
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.readers.airflow.launching import interpreter_for
from dbt_lineage_guard.system.files import walk

_COPIED_UP_TO_BYTES = 1_000_000


def load_edited(loaded: Loaded, files: Mapping[str, bytes | None], options: LoadOptions) -> Loaded:
    workspace = loaded.workspace
    named = [
        *as_tuple(workspace.settings.airflow.dags),
        *(entry.project or "." for entry in workspace.settings.dbt or ()),
    ]
    original = Path(os.path.commonpath([workspace.root, *(os.path.abspath(workspace.path(name)) for name in named)]))
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        copy = Path(scratch).resolve() / (original.name or "root")
        _mirror(original, copy)
        mirror = relocated(workspace, original, copy)
        for path, data in files.items():
            _put(Path(os.path.abspath(mirror.root / path)), data, copy)
        entries = list(mirror.settings.dbt or ())
        for index, opened in enumerate(loaded.opened):
            is_edited = any(opened.project.path_of(node) in files for node in opened.project.nodes.values())
            # A ready manifest cannot be parsed for the other targets and vars that jobs use.
            is_parsed_again = is_edited or loaded.readings.dbt_variants[index].has_parsed_others
            manifest = Path(scratch, f"{index}.json")
            manifest.write_bytes(opened.data)
            entries[index] = replace(entries[index], manifest=None if is_parsed_again else str(manifest))
        python = options.airflow_python
        if not workspace.settings.airflow.export and (python or not workspace.settings.airflow.command):
            python = interpreter_for(workspace, python)[0]
        edited = replace(mirror, settings=replace(mirror.settings, dbt=tuple(entries)))
        options = options._replace(airflow_python=python, cache_for=workspace.root / "--edited")
        return load(edited, options, loaded.readings.observations)


def _mirror(original: Path, copy: Path) -> None:
    """Code is copied, since it may look for files beside itself. Large files and environments are linked."""
    for folder, entered, _ in walk(original):
        inside = copy / folder.relative_to(original)
        inside.mkdir()
        for source in folder.iterdir():
            if source.is_file() and os.access(source, os.R_OK) and source.stat().st_size <= _COPIED_UP_TO_BYTES:
                shutil.copy2(source, inside / source.name)
            elif (source.name not in entered or source.is_symlink()) and source.name != "__pycache__":
                (inside / source.name).symlink_to(source)


def _put(path: Path, data: bytes | None, copy: Path) -> None:
    """Never through a link, which would change the user's own file."""
    for folder in reversed([parent for parent in path.parents if parent.is_relative_to(copy)]):
        if folder.is_symlink():
            source = folder.resolve()
            folder.unlink()
            _mirror(source, folder)
    path.unlink(missing_ok=True)
    if data is not None:
        path.write_bytes(data)
