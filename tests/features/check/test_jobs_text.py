from dbt_lineage_guard.features.check.jobs_text import jobs_text
from dbt_lineage_guard.features.check.results import JobsResult
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.summaries import job_summaries
from tests.support import job, pipeline


def test_a_long_list_of_jobs_ends_with_the_reasons_most_common_first():
    jobs = [job(f"d:t{index}", unknowns=(Unknown("not-followed", "often" if index else "once"),)) for index in range(9)]
    summaries = tuple(job_summaries(graphs_of(pipeline(*jobs))))
    text = jobs_text(JobsResult(summaries, Coverage(1, 9, 0, 0, 9, 0, 0, 0, ())))
    assert "     8  d:t1 and 7 more: often\n     1  d:t0: once\n" in text
