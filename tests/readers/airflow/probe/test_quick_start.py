"""What the quick start leaves out of Airflow must be there for a DAG file that wants it."""

import pytest

from dbt_lineage_guard import api
from tests.support import with_compat

HEAD = "from airflow_compat import BASE, DAG, sql\n"
WANTS = {
    "source": """
        from airflow.sdk.definitions._internal.decorators import remove_task_decorator
        assert remove_task_decorator("@task.x\\ndef f(): pass", "@task.x") == "def f(): pass"
    """,
    "library": """
        import libcst
        assert issubclass(libcst.CSTTransformer, libcst.MetadataDependent)
    """,
    "database": """
        import os, sys, sqlalchemy
        from airflow import settings
        assert isinstance(settings.engine, sqlalchemy.engine.Engine)
        assert "PYTHON_OPERATORS_VIRTUAL_ENV_MODE" not in os.environ
    """,
}


@pytest.mark.slow
def test_a_dag_file_gets_all_of_airflow(tmp_path):
    end = "with DAG({!r}, **BASE): sql('a', 'select 1')"
    files = {f"dags/{name}.py": f"{code}    {HEAD}        {end.format(name)}" for name, code in WANTS.items()}
    result = api.jobs(with_compat(tmp_path, files))
    assert (result.coverage.failed_files, len(result.jobs)) == ((), len(WANTS))
