"""From a manifest, an export and a configuration to findings, with neither dbt nor Airflow."""

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.relations import renamed
from tests.readers.dbt.manifests import manifest, model, source
from tests.support import write, write_export


def check(folder, tasks, *manifests, config=""):
    write_export(folder, tasks)
    entries = ", ".join(f"{{manifest: m{number}.json}}" for number in range(len(manifests)))
    files = {f"m{number}.json": text for number, text in enumerate(manifests)}
    return api.check(
        write(folder, {**files, "lineage_guard.yml": f"airflow: {{export: dags.json}}\ndbt: [{entries}]\n{config}"})
    )


def serious(result):
    return [
        (finding.rule, finding.job, finding.relation, finding.severity)
        for finding in result.findings
        if finding.severity != "info"
    ]


A = model("a", "select 1")
HIDDEN = ("hidden-ref", "d:build", "db.s.a")


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ([A, model("b", "from s.a")], [(*HIDDEN, "error")]),
        ([A, source("a"), model("b", "from {{ source('raw', 'a') }}", ["source.p.raw.a"])], [(*HIDDEN, "error")]),
        (
            [A, model("b", "select 1", **{"post-hook": [{"sql": "insert into s.log select * from s.a"}]})],
            [(*HIDDEN, "error")],
        ),
        (
            [
                A,
                model(
                    "b",
                    "{% if is_incremental() %}from {{ ref('a') }}{% else %}select 1{% endif %}",
                    materialized="incremental",
                ),
            ],
            [(*HIDDEN, "error")],
        ),
        (
            [A, model("e", "from s.a", materialized="ephemeral"), model("b", "from {{ ref('e') }}", ["e"])],
            [(*HIDDEN, "error")],
        ),
        ([A, model("e", "from s.a", materialized="ephemeral"), model("b", "from {{ ref('e') }}", ["e", "a"])], []),
        ([A, model("m", "from {{ ref('a') }}", ["a"]), model("b", "from s.a, {{ ref('m') }}", ["m"])], []),
        ([model("a", "from {{ ref('b') }}", ["b"]), model("b", "from s.a")], [(*HIDDEN, "warning")]),
        ([model("a", "from s.a, information_schema.tables")], []),
    ],
)
def test_hidden_refs(tmp_path, models, expected):
    assert serious(check(tmp_path, {"build": "dbt build"}, manifest(*models))) == expected


def test_a_hidden_ref_is_not_placed_at_a_comment_or_a_string(tmp_path):
    reader = model("b", "/*\nfrom s.a */\nselect 's.a' as origin\nfrom s.a")
    [found] = check(tmp_path, {"build": "dbt build"}, manifest(A, reader)).findings
    assert found.location.line == 4


def test_another_projects_model_is_a_need_but_no_hidden_ref(tmp_path):
    reader = model("b", "from {{ source('raw', 'a') }}", ["source.q.raw.a"], package="q")
    tasks = {
        "first": "dbt build --project-dir /opt/p",
        "second": "dbt build --project-dir /opt/q",
        "vague": "dbt build",
    }
    result = check(tmp_path, tasks, manifest(A), manifest(source("a", "q"), reader, name="q"))
    assert serious(result) == [("missing-dependency", "d:second", "db.s.a", "error")]
    assert "fits several dbt projects" in next(
        finding.message for finding in result.findings if finding.job == "d:vague"
    )


def test_an_unlisted_connection_is_taken_for_the_warehouse_and_that_is_said(tmp_path):
    result = check(tmp_path, {"build": "dbt build", "read": "select * from S.A"}, manifest(A))
    assert serious(result) == [("missing-dependency", "d:read", "db.s.a", "error")]
    assert "wh (duckdb db)" in result.warnings[0]


def test_sharing_no_database_is_warned_of_and_a_rename_mends_it(tmp_path):
    tasks, config = {"build": "dbt build", "read": "select * from s.a"}, "connections: {wh: {database: prod}}\n"
    assert "share no database" in check(tmp_path, tasks, manifest(A), config=config).warnings[0]
    result = check(tmp_path, tasks, manifest(A), config=config + 'rename: {"d*.*": "prod.*"}')
    assert (serious(result), result.warnings) == ([("missing-dependency", "d:read", "prod.s.a", "error")], ())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("ci_*.*", "prod.*", "prod.pr_7_marts.t"),
        ("*.pr_*_*", "*.x_*", "ci_7.x_marts.t"),
        ("no.*", "a.b", "ci_7.pr_7_marts.t"),
    ],
)
def test_renames(old, new, expected):
    assert str(renamed(Relation("ci_7", "pr_7_marts", "t"), {old: new}, "postgres")) == expected


def test_snowflake_names_match_in_upper_case(tmp_path):
    tasks = {"build": "dbt build", "read": "select * from s.a", "quoted": 'select * from s."a"'}
    assert [finding[:3] for finding in serious(check(tmp_path, tasks, manifest(A, adapter="snowflake")))] == [
        ("missing-dependency", "d:read", "DB.S.A"),
        ("unknown-producer", "d:quoted", "DB.S.a"),
    ]


def test_a_models_team_outranks_the_owner_and_teams_outranks_both(tmp_path):
    estate = manifest(
        model("a", "select 1", group="sales"), model("b", "from {{ ref('a') }}", ["a"], meta={"owner": "ops"})
    )
    tasks = {"a": "dbt run -s a", "b": "dbt run -s b"}
    assert serious(check(tmp_path, tasks, estate))[0][0] == "undeclared-cross-team-read"
    assert serious(check(tmp_path, tasks, estate, config="teams: {sales: {dags: [d]}}"))[0][0] == "missing-dependency"


def test_a_jobs_entry_is_the_last_word_and_a_mistyped_one_is_noticed(tmp_path):
    tasks = {"load": "insert into a values (1)", "read": "select * from a"}
    result = check(tmp_path, tasks, config='jobs: {"d:read": {reads: [], writes: b}, "d:laod": {}}')
    assert serious(result) == []
    assert serious(check(tmp_path, tasks, config='jobs: {"d:read": {writes: b}}'))[0][0] == "missing-dependency"
    assert "Did you mean 'd:load'" in result.warnings[-1]


def test_braces_that_airflow_left_in_sql_are_not_rendered_again(tmp_path):
    result = check(tmp_path, {"read": 'select * from s."a_{{ 7 * 7 }}_{% endif %}"'})
    assert [finding.relation for finding in result.findings] == ["s.a_{{ 7 * 7 }}_{% endif %}"]
