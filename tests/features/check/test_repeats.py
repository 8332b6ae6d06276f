from msgspec.structs import replace

from dbt_lineage_guard.features.check.annotations import as_github, as_sarif
from dbt_lineage_guard.features.check.findings_text import check_text
from dbt_lineage_guard.features.check.markdown import as_markdown
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.support import job, pipeline, relation

REF = HiddenRef("model.p.m", "m", relation("t"), "t", "model.p.t", "model.p.m", False, False, Location("m.sql", 3))


def checked(*refs):
    builders = (job(f"{dag}:run", dbt_nodes=frozenset({"model.p.m"})) for dag in ("daily", "weekly"))
    findings = reconcile(graphs_of(pipeline(*builders, hidden_refs=refs)), {})
    return CheckResult(findings, Coverage(2, 2, 2, 0, 0, 2, 2, 1, ()))


def test_people_see_a_hidden_ref_once_with_every_job_that_builds_it():
    result = checked(REF)
    for text in (check_text(result), as_markdown(result, ""), as_github(result, "")):
        words = " ".join(text.split())
        assert words.count("m reads the dbt node t") == 1
        assert "(one finding each for daily:run and weekly:run)" in words
        assert "2 errors" in words


def test_all_and_sarif_keep_each_finding_with_its_id():
    result = checked(REF)
    for text in (check_text(result, everything=True), as_sarif(result, "")):
        assert [finding.id in text for finding in result.findings] == [True, True]


def test_another_table_on_the_same_line_is_not_a_repeat():
    text = check_text(checked(REF, replace(REF, relation=relation("u"), target="u")))
    assert (text.count("m reads the dbt node t"), text.count("m reads the dbt node u")) == (1, 1)
