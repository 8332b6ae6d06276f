"""The same settings for a copy of the workspace."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings, Workspace


def relocated(workspace: Workspace, original: Path, copy: Path) -> Workspace:
    """`original` is a folder around the workspace. What is outside it stays where it is, and so do programs."""

    def moved(written: str) -> str:
        path = Path(os.path.abspath(workspace.path(written)))
        return str(copy / path.relative_to(original) if path.is_relative_to(original) else path)

    def program(written: str | None) -> str | None:
        return os.path.abspath(workspace.path(written)) if written and "/" in written else written

    settings = _with_paths(workspace.settings, moved)
    dbt = settings.dbt and tuple(replace(entry, executable=program(entry.executable)) for entry in settings.dbt)
    airflow = replace(settings.airflow, python=program(settings.airflow.python))
    return Workspace(copy / workspace.root.relative_to(original), replace(settings, dbt=dbt, airflow=airflow))


def _with_paths(settings: Settings, moved: Callable[[str], str]) -> Settings:
    def one(written: str | None) -> str | None:
        return written and moved(written)

    old = settings.airflow
    airflow = replace(
        old,
        dags=None if old.dags is None else tuple(map(moved, as_tuple(old.dags))),
        export=one(old.export),
        variables=moved(old.variables) if isinstance(old.variables, str) else old.variables,
        env_files=tuple(map(moved, as_tuple(old.env_files))),
        python_path=tuple(map(moved, as_tuple(old.python_path))),
        path_map={source: moved(target) for source, target in old.path_map.items()},
        before_import=tuple(
            moved(step) if step.endswith(".py") and "\n" not in step else step for step in as_tuple(old.before_import)
        ),
        working_dir=moved(old.working_dir),
    )
    dbt = settings.dbt and tuple(
        replace(entry, project=one(entry.project), manifest=one(entry.manifest), profiles_dir=one(entry.profiles_dir))
        for entry in settings.dbt
    )
    entries = (settings.views,) if isinstance(settings.views, str) else settings.views
    views = tuple(
        moved(entry) if isinstance(entry, str) else replace(entry, files=tuple(map(moved, as_tuple(entry.files))))
        for entry in entries
    )
    return replace(settings, airflow=airflow, dbt=dbt, views=views)
