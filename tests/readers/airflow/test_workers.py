import time

import pytest

from dbt_lineage_guard.readers.airflow.probe.workers import Worker


@pytest.mark.parametrize(("asks", "result"), [(True, "done"), (False, None)])
def test_work_outlasts_its_limit_only_if_it_has_asked_for_time(tmp_path, asks, result):
    def work(ask_for_time):
        if asks:
            ask_for_time()
        time.sleep(3 if asks else 60)
        return "done"

    worker = Worker(work, 2, str(tmp_path))
    while not worker.is_over():
        time.sleep(0.05)
    assert worker.result == result
