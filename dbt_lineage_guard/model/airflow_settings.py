"""The `airflow` section of lineage_guard.yml."""

from typing import Any

from dbt_lineage_guard.model.setting_values import Scalar, Section, Texts


class AirflowSettings(Section, frozen=True):
    dags: Texts | None = None
    python: str | None = None
    command: tuple[str, ...] = ()
    export: str | None = None
    paused: Texts = ()
    variables: dict[str, Any] | str = {}
    env: dict[str, Scalar] = {}
    env_files: Texts = ()
    python_path: Texts = ()
    path_map: dict[str, str] = {}
    before_import: Texts = ()
    stub_modules: Texts = ()
    # Patterns of the variables and files that DAG files look for, and that production lacks too.
    absent: Texts = ()
    working_dir: str = "."
    allow_network: bool = False
    timeout: float = 30
