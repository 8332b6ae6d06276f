"""A script's effects come out of the cache as they went in."""

import json
import random

from dbt_lineage_guard import api
from dbt_lineage_guard.code.sql.statements.catalog import parsed_effects
from dbt_lineage_guard.project import script_cache
from dbt_lineage_guard.project.script_cache import ScriptCache
from dbt_lineage_guard.system.cache import Cache
from tests.code.sql.statements.test_scripts import CASES
from tests.project.test_cached_results import ROUNDS, SEED, damage, rewrite, shuffled
from tests.support import ROOT, write, write_export

FUNCTION = "create function s.f() returns void language sql as $$ delete from s.NAME $$"


def test_every_sql_case_is_the_same_from_the_cache(tmp_path, monkeypatch):
    conformance = map(json.loads, (ROOT / "tests/conformance/sql-cases.jsonl").read_text().splitlines())
    scripts = [(script, dialect, False) for dialect, script, *_ in CASES]
    scripts += [(case["sql"], case["dialect"], False) for case in conformance]
    first = ScriptCache(Cache(tmp_path), str)
    parsed = [first.effects_of(*script) for script in scripts]
    first.keep()
    monkeypatch.delattr(script_cache, "parsed_effects")
    again = ScriptCache(Cache(tmp_path), str)
    # Tuples of different kinds can be equal, but are not shown alike.
    assert repr([again.effects_of(*script) for script in scripts]) == repr(parsed)


def test_only_an_edited_script_is_parsed_and_the_result_is_the_uncached_one(tmp_path, cache, monkeypatch):
    folder, parsed = tmp_path / "repository", []

    def configure(dialect):
        settings = {"airflow": {"export": "dags.json"}, "views": "v", "connections": {"wh": {"dialect": dialect}}}
        rewrite(folder, "lineage_guard.yml", json.dumps(settings))

    edits = {
        "a task": lambda name: write_export(folder, {"t": f"select * from s.v, s.{name}", "call": "select s.f()"}),
        "a view": lambda name: rewrite(folder, "v/v.sql", f"create view s.v as select * from s.{name}"),
        "a function": lambda name: rewrite(folder, "v/f.sql", FUNCTION.replace("NAME", name)),
    }
    configure("postgres")
    for edit in edits.values():
        edit("t00000")
    monkeypatch.setattr(
        script_cache, "parsed_effects", lambda *given: parsed.append(given[0]) or parsed_effects(*given)
    )
    for kind, name in shuffled(edits, 3 * ROUNDS):
        api.check(folder)
        edits[kind](name)
        parsed.clear()
        cached = api.check(folder), api.jobs(folder)
        assert {name in script for script in parsed} == {True}, kind
        assert name in str(cached), kind
        assert cached == (api.check(folder, use_cache=False), api.jobs(folder, use_cache=False)), kind
    configure("snowflake")
    assert api.jobs(folder) == api.jobs(folder, use_cache=False) != cached[1]
    damage(cache, random.Random(SEED))
    assert api.jobs(folder) == api.jobs(folder, use_cache=False)


def test_a_file_of_ddl_with_a_secret_is_not_kept(tmp_path, cache):
    body = "select dblink_exec('host=far password=hunter2-hunter2', 'delete from s.t')"
    files = {"f.sql": f"create function s.f() returns text language sql as $$ {body} $$"}
    write(tmp_path / "repository", files | {"lineage_guard.yml": "{airflow: {export: dags.json}, views: f.sql}"})
    write_export(tmp_path / "repository", {"call": "select s.f()"})
    api.check(tmp_path / "repository")
    assert list(cache.glob("*/scripts"))
    assert not [entry for entry in cache.glob("*/*") if b"hunter2" in entry.read_bytes()]
