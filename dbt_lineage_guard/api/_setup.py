"""Judging a set-up."""

from pathlib import Path

from dbt_lineage_guard.api._loading import workspace_of
from dbt_lineage_guard.features.init.results import Diagnosis
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = ["Diagnosis", "doctor"]


def doctor(
    folder: str | Path = ".", *, airflow_python: str | None = None, use_cache: bool = True, progress: Progress = quiet
) -> Diagnosis:
    """Say how far the set-up can be trusted. A check is complete if the result has no `problems`."""
    from dbt_lineage_guard.features.init.doctor import diagnose

    return diagnose(workspace_of(folder), LoadOptions(airflow_python, use_cache, progress))
