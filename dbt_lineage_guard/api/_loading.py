"""What every function that needs the project starts with."""

from pathlib import Path

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.reconciler.rules import RULES
from dbt_lineage_guard.system.programs import Progress


def workspace_of(folder: str | Path) -> Workspace:
    return load_workspace(Path(folder), RULES)


def load_folder(folder: str | Path, airflow_python: str | None, use_cache: bool, progress: Progress) -> Loaded:
    return load(workspace_of(folder), LoadOptions(airflow_python, use_cache, progress))
