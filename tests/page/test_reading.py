import json

import pytest

from dbt_lineage_guard.page.reading import ReportError, parse_report
from tests.page.sample_pipeline import report_of, write_pipeline


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(write_pipeline(tmp_path_factory.mktemp("reported")))


def problem_of(data):
    with pytest.raises(ReportError) as caught:
        parse_report(data)
    return caught.value.problem


def test_a_report_that_is_cut_off_anywhere_is_damaged(report):
    data = json.dumps(report).encode()
    assert parse_report(data) == report
    assert {problem_of(data[:length]) for length in range(0, len(data), 97)} == {"damaged"}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"format_version": 2, "findings": "of another shape"}, "newer"),
        ({"format_version": "1"}, "damaged"),
        ({"format": "lineage-guard-dags"}, "damaged"),
        ({"jobs": [{"id": "d:t"}]}, "damaged"),
        ({"coverage": None}, "damaged"),
    ],
)
def test_another_version_or_shape(report, change, problem):
    assert problem_of(json.dumps(report | change).encode()) == problem


@pytest.mark.parametrize("data", [b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=["list", "binary", "deep"])
def test_what_is_no_report(data):
    assert problem_of(data) == "damaged"
