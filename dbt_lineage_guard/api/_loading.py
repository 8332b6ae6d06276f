"""What every function that needs the project starts with."""

from pathlib import Path

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.system.programs import Progress


def load_folder(folder: str | Path, airflow_python: str | None, use_cache: bool, progress: Progress) -> Loaded:
    return load(load_workspace(Path(folder)), LoadOptions(airflow_python, use_cache, progress))
