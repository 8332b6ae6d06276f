import re

import pytest

from dbt_lineage_guard import api
from tests.support import guard, write_export

START = "# ours\nairflow: {export: dags.json}  # from CI\n"
OLD = "{relation: old.t, static: true}"


def project(folder, settings):
    write_export(folder, {"load": "insert into s.t values (1)", "read": 'select * from raw.a, raw."b[1]", s.t'})
    (folder / "lineage_guard.yml").write_bytes(settings.encode())
    return folder


def cause_of(folder, rule):
    return next(cause.id for cause in api.check(folder).causes if cause.rule == rule)


def test_a_cause_is_recorded_and_every_other_character_stays(tmp_path):
    settings = f"{START}external:\n# why\n- {OLD}\nrules: {{}}\n"
    folder = project(tmp_path, settings)
    result = api.external([cause_of(folder, "unknown-producer")], folder, owner="no", static=True)
    assert result.relations == ("raw.a", "raw.b[1]")
    assert [finding.rule for finding in api.check(folder).findings] == ["missing-dependency"]
    written = iter((folder / "lineage_guard.yml").read_bytes().decode())
    assert all(character in written for character in settings)


def test_the_command_that_check_prints_asks_next_for_a_guard(tmp_path):
    folder = project(tmp_path, START)
    command = re.search(r"next: lineage-guard (external .*)", guard(folder, "check").stdout)[1]
    assert guard(folder, *command.split()).returncode == 0
    findings = api.explain(cause_of(folder, "unguarded-external")[:6], folder).findings
    assert [(finding.relation, finding.relation_team) for finding in findings] == [
        ("raw.a", "TEAM"),
        ("raw.b[1]", "TEAM"),
    ]


@pytest.mark.parametrize(
    ("rule", "options", "cause"),
    [
        ("missing-dependency", {"static": True}, "not about tables that no job writes"),
        ("unknown-producer", {"owner": "x"}, "either --fresh-within"),
        ("unknown-producer", {"fresh_within": "soon"}, "give a duration"),
    ],
)
def test_what_cannot_be_recorded_changes_nothing(tmp_path, rule, options, cause):
    folder = project(tmp_path, START)
    with pytest.raises(api.InputError, match=cause):
        api.external([cause_of(folder, rule)], folder, **options)
    assert (folder / "lineage_guard.yml").read_text() == START
