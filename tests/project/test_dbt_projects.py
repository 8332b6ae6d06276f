"""Which manifest is checked. Real dbt makes them."""

import json
import shutil
import subprocess

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.system.cache import cache_home
from tests.support import edit, write, write_export

pytestmark = pytest.mark.slow

PROJECT = {
    "dbt_project.yml": "{name: p, profile: p, models: {p: {+materialized: table, +tags: [night]}}}",
    "profiles.yml": """
        p:
          target: dev
          outputs:
            dev: {type: duckdb, path: db.duckdb, schema: sandbox}
            main: {type: duckdb, path: db.duckdb, schema: mart}
    """,
    "macros/one.sql": "{% macro one() %}1{% endmacro %}",
    "models/a.sql": "{{ config(alias='a_' ~ var('site', 'all')) }} select {{ one() }} from {{ source('raw', 't') }}",
    "models/sources.yml": """
        sources: [{name: raw, schema: landing, database: "{{ env_var('LAKE', 'db') }}", tables: [{name: t}]}]
    """,
}


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("parsed"), PROJECT)
    subprocess.run(["dbt", "-q", "parse"], cwd=folder, check=True)
    return folder


@pytest.fixture
def folder(parsed, tmp_path):
    return shutil.copytree(parsed, tmp_path / "project")


def load(folder, commands, entry="", said=None):
    write_export(folder, commands)
    write(folder, {"lineage_guard.yml": f"airflow: {{export: dags.json}}\ndbt: [{{project: ., {entry}}}]"})
    said = [] if said is None else said
    loaded = load_folder(folder, None, True, said.append)
    return loaded, sum("dbt parse" in line for line in said)


def tables(job):
    return " ".join(sorted(str(access.relation) for access in job.accesses))


def test_dbts_own_manifest_is_used_while_its_record_fits(folder):
    loaded, parses = load(folder, {"t": "dbt run"})
    assert (parses, loaded.not_production) == (0, ())


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("models/sources.yml", "landing", "other", "models/sources.yml has changed"),
        ("models/sources.yml", "{name: t}", "{name: t}, {name: u}", "the new source raw.u"),
        ("models/a.sql", "select", "select 2,", "models/a.sql has changed"),
        ("macros/one.sql", "}1", "}2", "macros/one.sql has changed"),
        ("dbt_project.yml", "table", "view", "`materialized` of a has changed"),
        ("dbt_project.yml", "night", "day", "the tags of a have changed"),
        ("models/sources.yml", "name: t", "name: t, description: new", None),
    ],
)
def test_a_named_manifest_is_judged_by_content(folder, path, old, new, cause):
    edit(folder / path, old, new)
    (folder / "target/manifest.json").touch()
    problems = load(folder, {"t": "dbt run"}, "manifest: target/manifest.json")[0].not_production
    assert [cause in problem for problem in problems] == ([True] if cause else [])


def test_a_named_manifest_for_another_target_is_not_productions(folder):
    [problem] = load(folder, {"t": "dbt run -t main"}, "manifest: target/manifest.json")[0].not_production
    assert "made for the dbt target dev, but production's is main" in problem


def test_dags_that_use_only_another_target_are_not_productions(folder):
    loaded, _ = load(folder, {"t": "dbt run -t main"}, "manifest: target/manifest.json, target: dev")
    assert "run dbt with the target main, but p was checked for dev" in loaded.not_production[0]


def test_each_command_has_the_tables_of_its_target_vars_and_environment(folder):
    commands = {
        "usual": "dbt run --target main",
        "again": "dbt run --target main --vars '{unused: 1}'",
        "site": "dbt deps; LAKE=lake DBT_TARGET=main dbt run --vars '{site: north}'",
        "default": "dbt run",
    }
    loaded, _ = load(folder, commands)
    assert {job.task: (tables(job), job.unknowns) for job in loaded.assembled.pipeline.jobs.values()} == {
        "usual": ("db.landing.t db.mart.a_all", ()),
        "again": ("db.landing.t db.mart.a_all", ()),
        "site": ("db.mart.a_north lake.landing.t", ()),
        "default": ("db.landing.t db.sandbox.a_all", ()),
    }
    assert (loaded.projects[0].target["name"], load(folder, commands)[1]) == ("main", 0)


def test_an_edited_model_is_parsed_alone(folder):
    def parse(name):
        write(folder, {"models/b.sql": f"select * from x.{name}"})
        loaded, _ = load(folder, {"t": "dbt run -s b"})
        [opened] = loaded.opened
        stamps = {key: node["created_at"] for key, node in json.loads(opened.data)["nodes"].items()}
        return tables(loaded.assembled.pipeline.jobs["d:t"]), stamps["model.p.a"]

    (_, first), (after, second) = parse("one"), parse("two")
    assert (after, second) == ("db.sandbox.b db.x.two", first)


def test_each_command_has_the_tables_of_its_profile(folder):
    profile = "{target: x, outputs: {x: {type: duckdb, path: db.duckdb, schema: SCHEMA}}}"
    with (folder / "profiles.yml").open("a") as file:
        file.write(f"\nother: {profile.replace('SCHEMA', 'second')}")
    write(folder, {"deploy/dbt/profiles.yml": f"p: {profile.replace('SCHEMA', 'deployed')}"})
    commands = {
        "usual": "dbt run --profiles-dir /etc/secrets",
        "again": "dbt run --profile p --profiles-dir .",
        "named": "dbt run --profile other",
        "moved": "dbt run --profiles-dir /opt/repo/deploy/dbt",
        "lost": "dbt run --profile none",
    }
    jobs = load(folder, commands)[0].assembled.pipeline.jobs.values()
    assert {job.task: "?" if job.unknowns else next(iter(job.writes)).schema for job in jobs} == {
        "usual": "sandbox",
        "again": "sandbox",
        "named": "second",
        "moved": "deployed",
        "lost": "?",
    }


@pytest.mark.parametrize(
    ("site", "entry", "is_known"), [("all", "", True), ("north", "", False), ("north", ", vars: {site: north}", True)]
)
def test_a_named_manifest_must_bear_out_the_vars_of_its_commands(folder, site, entry, is_known):
    edit(folder / "models/sources.yml", "landing", "\"{{ var('site', 'all') }}\"")
    subprocess.run(["dbt", "-q", "parse", "--vars", "{site: north}" if entry else "{}"], cwd=folder, check=True)
    loaded, _ = load(folder, {"t": f"dbt run --vars '{{site: {site}}}'"}, f"manifest: target/manifest.json{entry}")
    assert (not loaded.assembled.pipeline.jobs["d:t"].unknowns) == is_known


def test_one_parse_serves_every_month_of_a_backfill(folder):
    edit(folder / "dbt_project.yml", "+tags: [night]", "monthly: {+schema: \"m_{{ var('month', 'now') }}\"}")
    models = {
        "models/monthly/b.sql": "select * from landing.day_{{ var('month', 1) | int }}",
        # dbt makes this date while it parses, so whatever stands for the month has to be one.
        "models/monthly/c.sql": "select '{{ modules.datetime.date(1, var('month', 1)|int, 1) }}' from {{ ref('b') }}",
    }
    commands = {f"t{month}": f"dbt run -s monthly --vars '{{month: \"{month:02}\"}}'" for month in range(1, 13)}
    loaded, parses = load(write(folder, models), {"a": "dbt run -s a", "b": "dbt run -s b", **commands})
    jobs = loaded.assembled.pipeline.jobs
    assert tables(jobs["d:t7"]) == "db.landing.day_7 db.sandbox_m_07.b db.sandbox_m_07.b db.sandbox_m_07.c"
    assert (parses, [job.id for job in jobs.values() if job.unknowns]) == (2, [])


def test_each_month_of_a_backfill_selects_by_its_own_names(folder):
    edit(folder / "dbt_project.yml", "+tags: [night]", "monthly: {+schema: \"m_{{ var('month', 'now') }}\"}")
    commands = {f"t{month}": f"dbt run -s config.schema:m_2 --vars '{{month: {month}}}'" for month in (1, 2, 3)}
    usual = dict.fromkeys("ab", "dbt run -s a")
    jobs = load(write(folder, {"models/monthly/b.sql": "select 1"}), usual | commands)[0].assembled.pipeline.jobs
    assert [tables(jobs[f"d:{name}"]) for name in commands] == ["", "db.sandbox_m_2.b", ""]


@pytest.mark.usefixtures("cache")
def test_a_partial_parse_with_a_secret_is_not_kept_and_the_note_mends_it(folder, monkeypatch):
    write(folder, {"models/b.sql": "select md5('{{ env_var('SALT_PASSWORD') }}')"})
    monkeypatch.setenv("SALT_PASSWORD", "hunter2")
    for entry, notes in (("", 1), ("env: {SALT_PASSWORD: __unknown__}", 0)):
        said = []
        load(folder, {"t": "dbt run"}, entry, said)
        assert sum("cannot keep dbt's partial parse of p, which holds a secret" in line for line in said) == notes
        assert len(list(cache_home().glob("*/partial-parse-*"))) == 1 - notes


def test_the_second_check_is_cached_where_the_first_had_to_find_productions_target(folder):
    settings = "airflow: {export: dags.json}\ndbt: [{project: .}]"
    write_export(write(folder, {"lineage_guard.yml": settings}), {"t": "dbt run -t main"})
    first, said = api.check(folder), []
    assert (api.check(folder, progress=said.append), said) == (first, [])


def test_a_variable_of_another_targets_connection_needs_no_value(folder):
    edit(folder / "profiles.yml", "schema: sandbox", "schema: sandbox, threads: \"{{ env_var('SIZE') | int }}\"")
    edit(folder / "dbt_project.yml", "[night]", "[\"size_{{ env_var('SIZE') }}\"]")
    assert load(folder, {"t": "dbt run"}, "target: main")[0].not_production == ()


@pytest.mark.usefixtures("cache")
def test_a_parse_that_dbt_refuses_is_not_repeated_until_its_inputs_change(folder, monkeypatch):
    write(folder, {"models/b.sql": "{{ config(alias=env_var('SITE')) }} select 1"})
    for parses in (1, 0):
        said = []
        with pytest.raises(api.InputError, match="Give SITE a value"):
            load(folder, {"t": "dbt run"}, said=said)
        assert sum("dbt parse" in line for line in said) == parses
    monkeypatch.setenv("SITE", "north")
    assert "north" in tables(load(folder, {"t": "dbt run"})[0].assembled.pipeline.jobs["d:t"])
