from datetime import date, timedelta

from dbt_lineage_guard.readers.airflow.probe.today import without_today, written_days
from tests.support import write


def test_a_date_from_the_clock_becomes_the_stand_in_day_and_a_written_one_stays(tmp_path):
    today, written = date.today(), date.today() - timedelta(days=3)
    days = written_days(str(write(tmp_path, {"dags/query.sql": f"select date '{written}', 1{today:%Y%m%d}"})))
    text = f"t_{today:%Y%m%d} s3://b/{today - timedelta(days=1):%Y/%m/%d} {written} 2019-05-05 20991399"
    assert without_today(text, days.__contains__) == f"t_20010203 s3://b/2001/02/02 {written} 2019-05-05 20991399"
