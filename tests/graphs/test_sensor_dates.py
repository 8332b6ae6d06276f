from datetime import timedelta

import pytest

from dbt_lineage_guard.graphs.sensor_dates import duration


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "timedelta(0)"),
        (7200, "timedelta(hours=2)"),
        (131 * 3600, "timedelta(days=5, hours=11)"),
        (-7350 * 60, "timedelta(days=-5, hours=-2, minutes=-30)"),
        (1_234_567, "timedelta(days=14, hours=6, minutes=56, seconds=7)"),
    ],
)
def test_a_duration_is_written_as_people_say_it(seconds, text):
    assert duration(seconds) == text
    assert eval(text, {"timedelta": timedelta}).total_seconds() == seconds
