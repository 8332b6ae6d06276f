"""Random edits of what joins depend on. After each, the cached relationships must be the uncached ones."""

import json
import os
import pickle
import random

import msgspec

from dbt_lineage_guard import api
from dbt_lineage_guard.features.relationships import script_cache
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.system.cache import Cache, digest
from tests.project.test_cached_results import ROUNDS, SEED, damage, rewrite, shuffled
from tests.readers.dbt.manifests import manifest, model
from tests.support import write, write_export

KINDS = ("model", "macro", "variable", "task", "view", "query", "database", "line")


def join(name):
    return f"select 1 from s.crates c join s.{name} o on o.id = c.{name}_id"


def write_project(folder, now, monkeypatch):
    nodes = (model("a", join(now["model"])), model("b", "{{ query() }}"), model("c", join("{{ env_var('OTHER') }}")))
    macros = {"query": f"{{% macro query() %}}{join(now['macro'])}{{% endmacro %}}"}
    settings = {
        "dbt": [{"project": ".", "manifest": "m.json"}],
        "airflow": {"export": "dags.json"},
        "connections": {"wh": {"dialect": "postgres", "database": now["database"]}},
        "views": "views",
        "queries": "queries",
    }
    write(folder, {"dbt_project.yml": "name: p"})
    write_export(folder, {"task": join(now["task"]), "fixed": join("fixed")})
    rewrite(folder, "m.json", manifest(*nodes, macros=macros))
    rewrite(folder, "views/v.sql", f"create view s.v as {join(now['view'])}")
    rewrite(folder, "queries/q.sql", join(now["query"]))
    rewrite(folder, "lineage_guard.yml", json.dumps(settings))
    rewrite(folder, "dags/d.py", "#" + "\n" * int(now["line"][1:]) + join("fixed"))
    monkeypatch.setenv("OTHER", now["variable"])


def test_joins_are_read_again_after_any_edit(tmp_path, cache, monkeypatch):
    folder, now = tmp_path / "repository", dict.fromkeys(KINDS, "t00000")
    write_project(folder, now, monkeypatch)
    for kind, name in shuffled(KINDS, 2 * ROUNDS):
        before = api.relationships(folder)
        now[kind] = name
        write_project(folder, now, monkeypatch)
        uncached = api.relationships(folder, use_cache=False)
        assert uncached != before, kind
        assert [api.relationships(folder), api.relationships(folder)] == [uncached, uncached], kind
    damage(cache, random.Random(SEED))
    assert api.relationships(folder) == uncached


def test_only_an_edited_script_is_parsed(tmp_path, cache, monkeypatch):
    folder, now, parsed = tmp_path / "repository", dict.fromkeys(KINDS, "t00000"), []
    write_project(folder, now, monkeypatch)
    api.relationships(folder)
    read = script_cache.read_statements
    monkeypatch.setattr(script_cache, "read_statements", lambda text: parsed.append(text.node) or read(text))
    write_project(folder, now | {"model": "t00001"}, monkeypatch)
    api.relationships(folder)
    assert parsed == ["model.p.a"]
    assert list(cache.glob("*/relationships"))


def test_an_entry_cannot_run_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    store, text = Cache(tmp_path / "cache"), SqlText("select 1", "postgres", Location(""), lambda _: None)
    entry = {"relations": [], "statements": pickle.dumps([Planted()])}
    store.put_bytes("script-joins", "", msgspec.msgpack.encode({digest(text.text, text.dialect): entry}))
    assert [statement.line for statement in script_cache.ScriptCache(store).statements_of(text)] == [1]
    assert not (tmp_path / "made").exists()
