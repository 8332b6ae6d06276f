"""Generated task sensors under a live scheduler, which starts once for all the situations."""

from datetime import datetime, timedelta, timezone

import pytest

from dbt_lineage_guard import api
from tests.features.fixes.test_apply import accept_all
from tests.live_airflow import LiveAirflow
from tests.real_airflow import until
from tests.support import with_compat

pytestmark = [pytest.mark.slow, pytest.mark.extra]

DAGS = """
    from datetime import datetime

    from airflow_compat import DAG, BashOperator, EmptyOperator

    # Exactly one run of each is due.
    ONCE = dict(start_date=datetime.fromisoformat("{start}"), catchup=True)

    with DAG("load", schedule="0 {written} * * *", **ONCE):
        EmptyOperator(task_id="late")
        BashOperator(task_id="fails", bash_command="exit 1")
        BashOperator(task_id="skips", bash_command="exit $(echo 99)")

    for name in ("late", "fails", "skips"):
        with DAG(name, schedule="0 {read} * * *", **ONCE):
            EmptyOperator(task_id="read")
    """
CONFIG = """
    connections: {wh: {dialect: postgres, database: db, schema: s}}
    sensors: {poke_interval: 10s}
    jobs:
      "load:late": {writes: [db.s.late]}
      "load:fails": {writes: [db.s.fails]}
      "load:skips": {writes: [db.s.skips]}
      "late:read": {reads: [db.s.late]}
      "fails:read": {reads: [db.s.fails]}
      "skips:read": {reads: [db.s.skips]}
    """


def test_a_sensor_waits_for_a_late_writer_and_heeds_its_failure_its_skip_and_a_manual_run(
    tmp_path, airflow_python, airflow2, postgres
):
    now = datetime.now(timezone.utc)
    # On Airflow 2 a run is due at the end of its interval.
    start = now - timedelta(hours=7, days=airflow_python == airflow2)
    dags = DAGS.format(start=start.isoformat(), written=(now.hour - 5) % 24, read=(now.hour - 2) % 24)
    folder = with_compat(tmp_path / "project", {"dags/dags.py": dags, "lineage_guard.yml": CONFIG})
    assert [one.kind for one in accept_all(folder, airflow_python=airflow_python)] == ["task-sensor"] * 3
    assert api.apply(folder, airflow_python=airflow_python).files == ("dags/dags.py",)

    with LiveAirflow(airflow_python, tmp_path / "home", folder / "dags", postgres).at_work() as airflow:
        airflow.unpause("late")
        until(lambda: airflow.states("late").get("wait_for_load_late") in ("up_for_reschedule", "failed", "success"))
        assert airflow.states("late")["read"] is None

        airflow.finish("load")
        assert airflow.states("load") == {"late": "success", "fails": "failed", "skips": "skipped"}
        airflow.finish("late", "fails", "skips")
        assert airflow.states("late") == {"wait_for_load_late": "success", "read": "success"}
        assert airflow.states("fails") == {"wait_for_load_fails": "failed", "read": "upstream_failed"}
        assert airflow.states("skips") == {"wait_for_load_skips": "success", "read": "success"}

        # On Airflow 3 such a run has no logical date at all.
        assert airflow("dags", "trigger", "late", "--run-id", "by_hand") == 0
        by_hand = "select task_id, state from task_instance where run_id = 'by_hand'"
        until(lambda: airflow.query(by_hand).get("wait_for_load_late") in ("up_for_reschedule", "failed", "success"))
        assert airflow.query(by_hand)["wait_for_load_late"] == "success"
        until(lambda: airflow.query(by_hand)["read"] == "success")
