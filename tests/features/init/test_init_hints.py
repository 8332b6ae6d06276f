from msgspec.structs import replace

from dbt_lineage_guard.features.init.starter_config import Survey, starter_config
from dbt_lineage_guard.readers.airflow.load_hints import explained
from tests.features.init.test_init import after_missing, repairs_for


def test_an_env_file_that_is_not_productions_is_pointed_out(tmp_path):
    repairs = repairs_for(tmp_path, {"airflow/prod.env": "A=1", "airflow/dev.env": "PROJECT=staging"})
    settings = replace(repairs.prepared(), airflow=after_missing(repairs, "A", "PROJECT"))
    text = starter_config(Survey(settings, origins=repairs.origins))
    assert "# airflow/dev.env is here for PROJECT, but may not be production's" in text
    assert "prod.env is here" not in text


def test_a_broken_package_is_not_blamed_on_the_dag_file(tmp_path):
    failure = {"path": "d.py", "line": 1, "cause": "ImportError: needs NumPy 2", "libraries": ["arrow/__init__.py"]}
    assert "An installed package" in explained(failure, tmp_path).hint
    assert "Fix the file" in explained({**failure, "libraries": ["airflow/models/dagbag.py:1"]}, tmp_path).hint
