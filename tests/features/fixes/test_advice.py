from msgspec.structs import replace

from dbt_lineage_guard import api
from tests.recordings import project
from tests.support import DAILY


def test_no_task_sensor_is_advised_for_a_writer_without_fixed_times(tmp_path):
    jobs = {"w:load": "insert into t values (1)", "d:read": "select * from t"}
    [advice] = api.suggest(project(tmp_path, jobs, clocks={"w": replace(DAILY, has_phase=False)})).suggestions
    assert advice.kind == "advice"
    assert advice.summary.startswith("w has no fixed times")
