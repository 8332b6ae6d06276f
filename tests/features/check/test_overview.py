from dbt_lineage_guard.features.check.findings_text import check_text
from dbt_lineage_guard.features.check.jobs_text import jobs_text
from dbt_lineage_guard.features.check.overview import findings_overview
from dbt_lineage_guard.features.check.results import CheckResult, JobsResult
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.reconciler.summaries import job_summaries
from tests.support import job, pipeline

COVERAGE = Coverage(2, 9, 6, 1, 2, 0, 0, 1, ())


def overview(*jobs):
    findings = reconcile(graphs_of(pipeline(*jobs)), {})
    result = CheckResult(findings, COVERAGE)
    lines = list(findings_overview(result))
    assert check_text(result).splitlines()[-len(lines) - 2 : -2] == lines
    return lines[1:-1]


def test_errors_are_counted_by_their_writer_and_warnings_by_their_table():
    readers = [job(f"r{index}:read", reads="t outside") for index in range(5)]
    assert overview(job("load:t", writes="t"), job("other:u", writes="u"), job("x:read", reads="u"), *readers) == [
        "  Start with the 6 errors:",
        "     5  no wait for load, in r0, r1 and 3 more",
        "     1  no wait for other, in x",
        "  5 warnings for 1 table that no known job writes. List what is loaded from outside under `external`.",
        "  3 jobs may read or write more than was seen; `lineage-guard jobs` says why.",
    ]


def test_rare_causes_share_a_row():
    writers = [job(f"w{index}:write", writes=f"t{index}") for index in range(9)]
    rows = overview(*writers, job("r:read", reads=" ".join(f"t{index}" for index in range(9))))[1:-1]
    assert (len(rows), rows[-1]) == (6, "     4  with 4 other causes")


def test_a_short_list_needs_no_overview():
    assert overview(job("load:t", writes="t"), job("r:read", reads="t")) == []


def test_a_long_list_of_jobs_ends_with_the_reasons_most_common_first():
    jobs = [job(f"d:t{index}", unknowns=(Unknown("not-followed", "often" if index else "once"),)) for index in range(9)]
    text = jobs_text(JobsResult(tuple(job_summaries(graphs_of(pipeline(*jobs)))), COVERAGE))
    assert "     8  d:t1 and 7 more: often\n     1  d:t0: once\n" in text
