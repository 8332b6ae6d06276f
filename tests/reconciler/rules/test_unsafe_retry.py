from dbt_lineage_guard.model.airflow import TaskTraits
from tests.reconciler.writes import found, writer

RETRIED = TaskTraits(retries=2)
WARNING = [("unsafe-retry", "d:load", "warning")]


def test_it_takes_retries_and_an_append_that_is_committed_early():
    assert found(writer("load", "append", commits_early=True, traits=RETRIED)) == WARNING
    assert found(writer("load", "append", commits_early=True)) == []
    assert found(writer("load", "append", traits=RETRIED)) == []
    assert found(writer("load", "merge", commits_early=True, traits=RETRIED)) == []


def test_python_that_looks_at_the_table_is_taken_to_add_only_what_is_missing():
    def load(operator, **details):
        return found(
            writer("load", "append", commits_early=True, traits=RETRIED, reads="t", operator=operator, **details)
        )

    assert load("PythonOperator") == []
    assert load("PythonOperator", writes="summary") == load("SQLExecuteQueryOperator") == WARNING
