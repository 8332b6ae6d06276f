import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.check.annotations import as_github, as_sarif
from dbt_lineage_guard.features.check.causes_text import check_text
from dbt_lineage_guard.features.check.markdown import as_markdown
from dbt_lineage_guard.features.check.results import CheckResult, Comparison
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.reconciler.causes import causes_of
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.support import job, pipeline, relation

REF = HiddenRef("model.p.m", "m", relation("t"), "t", "model.p.t", "model.p.m", False, False, Location("m.sql", 3))


def checked(*jobs, **details):
    graphs = graphs_of(pipeline(*jobs, **details))
    findings = reconcile(graphs, {})
    return CheckResult(findings, Coverage(2, 2, 2, 0, 0, 2, 2, 1, ()), causes=causes_of(findings, graphs))


def with_hidden_refs(*refs):
    return checked(*(job(f"{dag}:run", dbt_nodes=frozenset({"model.p.m"})) for dag in "ab"), hidden_refs=refs)


@pytest.mark.parametrize("dags", [1, 4, 9, 30, 400])
def test_any_number_of_causes_fits_in_80_lines_with_the_first_in_full(dags):
    readers = [
        job(f"r{dag}:{'read' * 15}{task}", reads=f"t s{dag}.outside") for dag in range(dags) for task in range(6)
    ]
    result = checked(job("w:load", writes="t"), *readers)
    failures = tuple(LoadFailure(Location(f"{number}.py"), f"cause {number}", "hint") for number in range(dags))
    base = Comparison("main", "", result.findings, 0, ())
    crowded = replace(result, coverage=replace(result.coverage, failed_files=failures), base=base)
    for lines in (check_text(result).splitlines(), check_text(crowded).splitlines()):
        assert len(lines) <= 80
        assert result.causes[0].summary in lines[0]
    assert len(as_markdown(crowded, "")) < 65_536


def test_no_cause_is_dropped_without_being_counted():
    result = checked(job("w:load", writes="t"), *(job(f"r{dag}:read", reads="t") for dag in range(100)))
    text = check_text(result)
    shown = sum(cause.summary in text for cause in result.causes)
    assert f"and {100 - shown} more causes, {100 - shown} of them of errors" in text


def test_people_see_a_hidden_ref_once_whichever_jobs_build_it():
    result = with_hidden_refs(REF, replace(REF, relation=relation("u"), target="u"))
    for text in (check_text(result), as_markdown(result, ""), as_github(result, "")):
        assert (text.count("m reads the dbt node t"), text.count("m reads the dbt node u")) == (1, 1)
        assert "4 errors" in text


def test_all_and_sarif_keep_each_finding_with_its_id():
    result = with_hidden_refs(REF)
    for text in (check_text(result, everything=True), as_sarif(result, "")):
        assert [finding.id in text for finding in result.findings] == [True, True]


def test_a_pipeline_that_is_not_production_s_is_never_green():
    result = checked(job("load", writes="t"))
    result = replace(result, coverage=replace(result.coverage, not_production=("it is for another target",)))
    assert (result.exit_status(), result.exit_status(allow_partial=True)) == (3, 0)
    for text in (check_text(result), as_markdown(result, ""), as_github(result, ""), as_sarif(result, "")):
        assert "it is for another target" in text
