"""One export, however a spreadsheet saved it."""

from datetime import datetime

import pytest

from dbt_lineage_guard import api
from tests.recordings import oddities, project

HEADER = ["dag_id", "task_id", "state", "start_date", "end_date"]
ROWS = [
    ["w", "load", "success", (3, 2, 0), (3, 2, 30)],
    ["r", "read", "success", (3, 2, 15), (3, 14, 0)],
    ["w", "load", "success", (14, 2, 0), (14, 2, 6)],
    ["r", "read", "success", (14, 2, 15), (14, 2, 45)],
]


def saved(separator=",", date="%Y-%m-%d %H:%M:%S+00", header=HEADER, above="", between="", rows=ROWS):
    def cell(value):
        if isinstance(value, str):
            return value
        moment = datetime(2025, 4, *value)
        return f'"{date(moment) if callable(date) else moment.strftime(date)}"'

    return above + f"\n{between}".join(separator.join(map(cell, row)) for row in [header, *rows]) + "\n"


def audited(folder, content, settings=""):
    jobs = {"w:load": "insert into t values (1)", "r:read": "select * from t"}
    project(folder, jobs, f"{{task_runs: runs.csv, {settings}}}")
    (folder / "runs.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return api.audit(folder)


def serial(moment):
    return f"{(moment - datetime(1899, 12, 30)).total_seconds() / 86_400:.10f}"


VARIANTS = {
    "plain": saved(),
    "semicolons": saved(";"),
    "tabs in UTF-16": saved("\t").encode("utf-16"),
    "byte-order mark and CRLF": saved().replace("\n", "\r\n").encode("utf-8-sig"),
    "carriage returns": saved().replace("\n", "\r"),
    "header case": saved(header=["DAG ID", " Task Id", "STATE", "Start Date (UTC)", "EndDate"]),
    "a title in a code page": saved(above="Läufe im April,,,,\n,,,,\n").encode("cp1252"),
    "sep line": saved(";", above="sep=;\n"),
    "empty rows": saved(between="\n,,,,\n"),
    "day first": saved(date="%d/%m/%Y %H:%M"),
    "month first": saved(date="%m/%d/%y %I:%M:%S %p"),
    "dots": saved(";", date="%d.%m.%Y %H:%M:%S"),
    "month names": saved(date="%b %d, %Y %H:%M"),
    "serial numbers": saved(date=serial),
    "serial numbers with commas": saved(";", date=lambda moment: serial(moment).replace(".", ",")),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_result_is_the_same(tmp_path, name):
    result = audited(tmp_path, VARIANTS[name])
    stale = api.StaleRead("2025-04-03T02:15:00Z", None, "late", "w:load", "2025-04-03T02:30:00Z")
    assert result.needs[0].record == api.Record(2, 1, (stale,), -180, -900, 0, "2025-04-03", "2025-04-14")
    assert oddities(result) == {}


def test_an_ambiguous_date_or_zone_is_named_until_a_setting_decides(tmp_path):
    text = saved(date="%d/%m/%Y %H:%M", rows=ROWS[:2])
    with pytest.raises(api.InputError, match=r"runs\.csv:2: the date 03/04/2025 is ambiguous.*runs\.date_order"):
        audited(tmp_path, text)
    assert audited(tmp_path, text, "date_order: month-first").intake.newest == "2025-03-04"
    text = saved(date="%Y-%m-%d %H:%M CDT")
    with pytest.raises(api.InputError, match=r"runs\.csv:2: the time zone CDT is ambiguous"):
        audited(tmp_path, text)
    assert audited(tmp_path, text, "timezone: America/Chicago").needs[0].record.stale[0].started[11:16] == "07:15"
    with pytest.raises(api.InputError, match="there is no time zone 'Mars/Base'"):
        audited(tmp_path, text, "timezone: Mars/Base")


def test_a_cut_off_row_is_named_and_a_file_of_another_kind_is_refused(tmp_path):
    result = audited(tmp_path, saved()[:-12])
    assert (result.needs[0].record.runs, oddities(result)) == (1, {"cut-off": (1, "runs.csv:5")})
    with pytest.raises(api.InputError, match=r"runs\.csv: no header row has the columns dag_id"):
        audited(tmp_path, "a,b\n1,2\n")
    with pytest.raises(api.InputError, match=r"runs\.csv: is a workbook"):
        audited(tmp_path, b"PK\x03\x04...")
