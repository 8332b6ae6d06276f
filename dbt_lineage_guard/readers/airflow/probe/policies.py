"""Loads the repository's cluster policies, which Airflow then applies to each DAG and task that it loads."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path

_MODULE = "airflow_local_settings"


def install(dag_folders: list[Path]) -> None:
    """Airflow looked for them when it was imported, but its home was then a throwaway one."""
    from airflow import settings

    if _MODULE in sys.modules:
        return
    homes = [Path(os.environ["AIRFLOW_HOME"]), *(folder.parent for folder in dag_folders)]
    for folder in (*(home / "config" for home in homes), *map(Path, sys.path)):
        if (folder / f"{_MODULE}.py").is_file():
            sys.path += [] if str(folder) in sys.path else [str(folder)]
            importlib.invalidate_caches()
            try:
                settings.import_local_settings()
            except Exception as error:
                file = os.path.relpath(folder / f"{_MODULE}.py")
                raise RuntimeError(f"the cluster policies in {file} failed: {type(error).__name__}: {error}") from error
            return
