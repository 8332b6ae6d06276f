"""Sets up the earlier revision of `check --base`, in a copy of the repository."""

import os
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.loading import find_config, read_settings
from dbt_lineage_guard.config.relocation import relocated
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import DbtSettings, Settings, Workspace
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.system import git
from dbt_lineage_guard.system.files import relative

_MADE_FROM_THE_REVISION = ("target", "logs", "__pycache__")


class Base(NamedTuple):
    ref: str
    # Files that stand for the earlier side: one manifest for each dbt project, and an export of the DAGs.
    manifests: tuple[Path, ...] = ()
    export: Path | None = None


def earlier_workspace(head: Loaded, base: Base, top: Path, copy: Path) -> Workspace:
    now, root = head.workspace, copy / head.workspace.root.relative_to(top)
    made = [entry.manifest for entry in now.settings.dbt or ()] + [now.settings.airflow.export]
    _link_what_git_lacks(top, copy, [Path(os.path.abspath(now.path(path))) for path in made if path])
    root.mkdir(parents=True, exist_ok=True)
    config = find_config(root)
    settings = read_settings(config, check_paths=False) if config else now.settings
    airflow = replace(settings.airflow, python=now.settings.airflow.python, command=now.settings.airflow.command)
    moved = relocated(Workspace(now.root, replace(settings, airflow=airflow)), top, copy).settings
    earlier = with_discovered(Workspace(root, _without_missing_paths(moved, base, now.settings)))
    for entry in earlier.settings.dbt or ():
        _share_packages(earlier, entry, head)
    return earlier


def import_redirection(earlier: Workspace, top: Path, copy: Path) -> str:
    """A script for the probe. PYTHONPATH or an editable installation would give the earlier DAGs today's helpers."""
    source = (resources.files(__package__) / "base_imports.py").read_text(encoding="utf-8")
    way_to_the_copy = os.path.relpath(copy, earlier.path(earlier.settings.airflow.working_dir))
    return f"{source}\nimport_from_the_copy({str(top)!r}, os.path.abspath({way_to_the_copy!r}))\n"


def _link_what_git_lacks(top: Path, copy: Path, made: list[Path]) -> None:
    """Links what both sides share: environment files, packages and other repositories. Not what the code makes."""
    for name in git.paths_outside_history(top):
        source, link = top / name, copy / name
        is_made = source.name in _MADE_FROM_THE_REVISION or any(path.is_relative_to(source) for path in made)
        if is_made and not (source / ".git").exists():
            continue
        if link.is_dir() and not any(link.iterdir()):
            link.rmdir()  # a submodule
        if link.parent.is_dir() and link.parent.resolve().is_relative_to(copy) and not os.path.lexists(link):
            link.symlink_to(source)


def _without_missing_paths(settings: Settings, base: Base, now: Settings) -> Settings:
    """Drops the folders that the earlier revision lacks, so that discovery finds its own."""
    entries = [
        entry for entry in settings.dbt or () if not entry.project or Path(entry.project, "dbt_project.yml").exists()
    ]
    entries = [replace(e, manifest=None) if e.project and not Path(e.manifest or "").is_file() else e for e in entries]
    if base.manifests:
        entries = entries or [DbtSettings()] * len(now.dbt or ())
        if len(base.manifests) != len(entries):
            raise InputError(f"give --base-manifest once for each of the {len(entries)} dbt projects, in their order")
        entries = [replace(entry, manifest=str(path)) for entry, path in zip(entries, base.manifests, strict=True)]
    airflow = replace(
        settings.airflow,
        dags=None if base.export else tuple(filter(os.path.exists, as_tuple(settings.airflow.dags))) or None,
        export=str(base.export) if base.export else settings.airflow.export,
        env_files=tuple(filter(os.path.exists, as_tuple(settings.airflow.env_files))),
    )
    return replace(settings, dbt=tuple(entries) if entries or settings.dbt == () else None, airflow=airflow)


def _share_packages(earlier: Workspace, entry: DbtSettings, head: Loaded) -> None:
    folder = earlier.path(entry.project or ".")
    same_place = [opened for opened in head.opened if opened.files.shown_folder == relative(folder, earlier.root)]
    for files in [one.files for one in same_place or head.opened if entry.project and one.files.folder]:
        name = files.setting("packages-install-path", "dbt_packages")
        if files.folder and (files.folder / name).is_dir() and not os.path.lexists(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(files.folder / name)
