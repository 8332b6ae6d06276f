"""Suggestions and decisions for DAGs from an export."""

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.features.fixes.description import description_of
from tests.recordings import project
from tests.support import DAY, every, guard

JOBS = {
    "w:a": "insert into a values (1)",
    "w:b": "insert into b values (1)",
    "d:x": "select * from a",
    "d:y": "select * from b",
    "e:load": "insert into c values (1)",
    "e:x": "select * from c",
    "e:y": "select * from c",
}


@pytest.fixture
def folder(tmp_path):
    return project(tmp_path, JOBS, settings="teams: {shop: {dags: [e]}}")


def readers(result):
    return sorted(finding.job for suggestion in result.suggestions for finding in suggestion.evidence)


def cause_in(folder, dag):
    result = api.check(folder)
    findings = {finding.id for finding in result.findings if finding.job.startswith(dag)}
    return next(cause for cause in result.causes if findings == set(cause.findings))


def test_a_plan_is_made_again_only_when_something_has_changed(folder):
    def planning():
        messages = []
        return api.suggest(folder, progress=messages.append), [text for text in messages if "Choosing" in text]

    first, counts = planning()
    assert counts[-1] == "Choosing fixes: 3 of 4"
    api.accept([first.suggestions[0].id], folder)
    second, counts = planning()
    assert (counts, second.suggestions[0].decision, second.suggestions[1:]) == ([], "accepted", first.suggestions[1:])
    project(folder, JOBS | {"e:y": "select 1"})
    assert readers(planning()[0]) == ["d:x", "d:y", "e:x"]


def test_teams_dags_and_ids_choose_what_is_shown(folder):
    assert readers(api.suggest(folder, dags=["d"])) == ["d:x", "d:y"]
    assert readers(api.suggest(folder, teams=["shop"])) == ["e:x", "e:y"]
    assert readers(api.suggest(folder, ids=[cause_in(folder, "e").id[:6]])) == ["e:x", "e:y"]
    with pytest.raises(api.InputError, match="no suggestion is about"):
        api.suggest(folder, ids=["nothing"])


def test_a_cause_is_accepted_or_rejected_whole(folder):
    assert len(api.accept([cause_in(folder, "e").id], folder).decisions) == 2
    api.reject([cause_in(folder, "d").id], folder, reason="meant")
    assert sorted(finding.job for finding in api.check(folder).findings) == ["e:x", "e:y"]


def test_rejecting_one_finding_of_a_merged_wait_leaves_the_others(folder):
    api.reject([finding.id for finding in api.check(folder).findings if finding.job == "d:x"], folder, reason="meant")
    assert readers(api.suggest(folder, dags=["d"])) == ["d:y"]


def test_review_asks_once_for_a_cause_or_for_each_of_its_fixes(folder):
    cause = cause_in(folder, "e")
    done = guard(folder, "review", cause.id, typed="o\na\ns\n")
    assert cause.summary in done.stdout
    assert "1 accepted, 0 rejected, 1 left open" in done.stdout
    assert "2 accepted, 0 rejected, 0 left open" in guard(folder, "review", typed="a\na\n").stdout


def test_a_description_says_what_was_wrong_what_waits_and_what_that_costs(tmp_path):
    result = api.suggest(project(tmp_path, {"w:a": 'insert into "<b>" values (1)', "d:x": 'select * from "<b>"'}))
    text = description_of(result.suggestions, result.causes)
    for part in (r"d:x reads db.s.\<b\>", "In d, wait for w:a before x.", "d:x starts up to 2 steps later."):
        assert part in text


def test_a_wait_that_would_miss_a_deadline_says_so(tmp_path):
    jobs = {"w:a": "insert into a select date '2001-02-03'", "d:x": "select * from a where day = '2001-02-03'"}
    early = {"d": every(DAY)}
    [late] = api.suggest(project(tmp_path, jobs, clocks=early, settings='deadlines: {"d:x": "01:00"}')).suggestions
    assert "after its deadline" in " ".join(late.cautions)
