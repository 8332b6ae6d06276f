"""Decisions and the baseline, through the commands, on an export."""

from datetime import date, timedelta

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.features.check.decisions_file import DECISIONS_NAME, read_decisions
from tests.support import commit, git, guard, write, write_export

TASKS = {"load": "insert into a values (1)", "x": "select * from a", "y": "select * from a"}


@pytest.fixture
def folder(tmp_path):
    write_export(tmp_path, TASKS)
    return write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}"})


def reported(folder):
    return [(finding.rule, finding.job) for finding in api.check(folder).findings]


def ids(folder):
    return [suggestion.id for suggestion in api.suggest(folder).suggestions]


def test_a_rejection_quiets_its_own_findings_until_it_expires(folder):
    first, reason = ids(folder)[0], 'it\'s "fine": {{ x }}\n# }\u2028é'
    api.reject([first], folder, reason=reason, until=date.today(), by="no")
    decision = read_decisions(folder)[first]
    assert (decision.reason, decision.by, decision.date) == (reason, "no", date.today())
    assert (reported(folder), api.check(folder).rejected) == ([("missing-dependency", "d:y")], 1)
    assert first not in ids(folder)

    api.reject([first], folder, reason="over", until=date.today() - timedelta(days=1))
    assert reported(folder) == [("missing-dependency", "d:x"), ("missing-dependency", "d:y"), ("stale-decision", "d:x")]


def test_accepting_quiets_nothing_and_an_unmatched_decision_is_stale(folder):
    api.accept(ids(folder)[:1], folder)
    assert len(reported(folder)) == 2
    write_export(folder, {**TASKS, "x": "select 1"})
    assert str(api.check(folder).findings[-1].location) == f"{DECISIONS_NAME}:4"


def test_review_records_each_answer_as_it_is_given(folder):
    done = guard(folder, "review", "--by", "me", typed="o\na\nr\nnot needed\nsoon\n2999-01-01\n")
    assert "1 accepted, 1 rejected, 0 left open" in done.stdout
    assert {(decision.decision, decision.reason, decision.until) for decision in read_decisions(folder).values()} == {
        ("accepted", "", None),
        ("rejected", "not needed", date(2999, 1, 1)),
    }
    assert "by hand" in guard(folder, "apply").stdout


def test_both_sides_of_a_choice_cannot_be_accepted(folder):
    write_export(folder, {"p": "insert into a select * from b", "q": "insert into b select * from a"})
    first, second = api.suggest(folder).suggestions
    assert (first.conflicts, second.conflicts) == ((second.id,), (first.id,))
    assert guard(folder, "accept", first.id, second.id).returncode == 2
    assert not (folder / DECISIONS_NAME).exists()
    assert [guard(folder, "accept", finding.id).returncode for finding in (first, second)] == [0, 2]


def test_two_branches_decisions_merge_and_comments_stay(folder):
    first, second = ids(folder)
    commit(
        write(
            folder,
            {".gitattributes": "lineage_guard_*.yml merge=union", DECISIONS_NAME: "# ours\nversion: 1\ndecisions:\n"},
        )
    )
    for branch, key in (("one", first), ("two", second)):
        git(folder, "switch", "-qc", branch, "main")
        api.reject([key], folder, reason=branch)
        commit(folder)
    git(folder, "merge", "-q", "one")
    assert reported(folder) == []
    path = folder / DECISIONS_NAME
    path.write_text(path.read_text().replace(f'  - {{id: "{second}"', f'  # ask again\n  - {{id: "{second}"'))
    api.reject([first], folder, reason="again")
    assert path.read_text().startswith("# ours\n")
    assert f'# ask again\n  - {{id: "{second}"' in path.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 2\n", "is newer"),
        ("", "must have `version`"),
        ("version: 1\ndecisions:\n<<<<<<< HEAD\n", ":3: has an unfinished merge"),
        (
            "version: 1\ndecisions:\n  - {id: a, decision: accepted}\n  - {id: b, decision: maybe}\n",
            ":4: Invalid enum value",
        ),
    ],
)
def test_a_bad_file_is_named_and_left_as_it_is(folder, text, cause):
    key = ids(folder)[0]
    done = guard(write(folder, {DECISIONS_NAME: text}), "accept", key)
    assert (done.returncode, DECISIONS_NAME in done.stderr, cause in done.stderr) == (2, True, True)
    assert (folder / DECISIONS_NAME).read_text() == text


def test_a_baseline_does_not_hide_a_new_read_by_a_listed_job(folder):
    assert guard(folder, "baseline").returncode == 0
    assert (reported(folder), guard(folder, "check").returncode) == ([], 0)
    write_export(folder, {**TASKS, "more": "insert into b values (1)", "x": "select * from a, b"})
    assert [(finding.job, finding.relation) for finding in api.check(folder).findings] == [("d:x", "b")]


def test_files_of_version_1_stay_readable(folder):
    x, y = (finding.id for finding in api.check(folder).findings)
    decision = f'id: "0a5435407c", decision: rejected, by: "me", date: 2026-12-25, reason: "r", findings: ["{x}"]'
    adopted = f'id: "{y}", rule: missing-dependency, job: "d:y", relation: a, severity: error'
    files = {
        DECISIONS_NAME: f"version: 1\ndecisions:\n  - {{{decision}}}",
        "lineage_guard_baseline.yml": f"version: 1\nfindings:\n  - {{{adopted}}}",
    }
    assert reported(write(folder, files)) == []
