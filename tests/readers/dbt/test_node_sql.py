import gzip

import pytest

from dbt_lineage_guard.readers.dbt import project_sql
from dbt_lineage_guard.readers.dbt.manifest import read_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles
from dbt_lineage_guard.readers.dbt.project_sql import with_sql
from dbt_lineage_guard.system.cache import Cache
from tests.readers.dbt.manifests import manifest, model
from tests.support import ROOT

MACROS = {
    "pick": "{% macro pick(name) %}{{ return(adapter.dispatch('pick')(name)) }}{% endmacro %}",
    "default__pick": "{% macro default__pick(name) %}wrong.{{ name }}{% endmacro %}",
    "duckdb__pick": "{% macro duckdb__pick(name) %}x.{{ name }}{% endmacro %}",
    "forever": "{% macro forever() %}{{ forever() }}{% endmacro %}",
}


def project(*parts, macros=MACROS):
    files = ProjectFiles(variables={"p": {"schema": "x"}}, target={"name": "prod"})
    return read_manifest(manifest(*parts, macros=macros).encode(), "manifest.json", files)


def read(estate, environment=None, cache=None, said=None):
    return with_sql(estate, environment or {}, cache or Cache(None), [].append if said is None else said.append).sql


@pytest.mark.parametrize(
    ("code", "config", "reads", "is_unknown"),
    [
        ("from {{ pick('a') }}", {}, "x.a", False),
        ("from {{ var('schema') }}.a, {{ var('other', 'y') }}.b", {}, "x.a y.b", False),
        ("from {{ var('unset') }}.a, x.b", {}, "x.b", True),
        ("from {{ env_var('S') }}.a", {}, "e.a", False),
        ("from x.{% if target.name == 'prod' %}a{% else %}b{% endif %}", {}, "x.a", False),
        ("from x.{% if is_incremental() %}a{% else %}b{% endif %}", {"materialized": "incremental"}, "x.a x.b", False),
        ("from x.{% if is_incremental() %}a{% else %}b{% endif %}", {}, "x.b", False),
        ("from {{ this.schema }}.a", {}, "s.a", False),
        ("from {{ this.schema }}.a", {"materialized": "ephemeral"}, "s.a", False),
        ("{{ config.set('unique_key', 'id') }} from x.a", {}, "x.a", False),
        ("select {% for name, type in run_query('select 1') %}{{ name }},{% endfor %} 1 from x.a", {}, "x.a", False),
        ("{% set low, high = run_query('select 1, 2')[0] %} from x.a where n > {{ low }}", {}, "x.a", False),
        ("{% for schema, name in [('x', 'a')] %} from {{ schema }}.{{ name }}{% endfor %}", {}, "x.a", False),
        (
            "select {% for c in adapter.get_columns_in_relation(this) %}{{ c.name }},{% endfor %} 1 from x.a",
            {},
            "x.a",
            False,
        ),
        ("with c as ({% if not load_relation(this) %}from x.a{% endif %}) from c", {}, "x.a", False),
        ("select cast(a as {{ api.Column.translate_type('text') }}) from x.a", {}, "x.a", False),
        ("from {{ run_query('select 1')[0][0] }}", {}, "", True),
        ("from {{ run_query('select 1')[0][0] }}", {"compiled": "from x.a"}, "x.a", False),
        ("select {{ forever() }}", {}, "", True),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{{ pick(b) }}{% endfor %}{% endfor %}", {}, "", True),
        ("{% if %}", {}, "", True),
        ("from x.{{ 'a' | tojson }}", {}, "x.a", False),
    ],
)
def test_a_model_is_rendered_without_a_warehouse(code, config, reads, is_unknown):
    body = read(project(model("m", code, **config)), {"S": "e"})["model.p.m"].body
    assert (" ".join(".".join(name) for name in body.reads), bool(body.unknown)) == (reads, is_unknown)


def test_the_adapter_replaces_a_default_macro_of_dbt():
    macros = {
        "dbt.pick": "{% macro pick() %}{{ adapter.dispatch('pick', 'dbt')() }}{% endmacro %}",
        "dbt.default__pick": "{% macro default__pick() %}wrong.a{% endmacro %}",
        "dbt_duckdb.duckdb__pick": "{% macro duckdb__pick() %}x.a{% endmacro %}",
    }
    body = read(project(model("m", "from {{ dbt.pick() }}"), macros=macros))["model.p.m"].body
    assert list(body.reads) == [("x", "a")]


def test_a_template_cannot_leave_the_sandbox(tmp_path):
    code = f"{{{{ ref.__func__.__globals__['__builtins__']['open']({str(tmp_path / 'out')!r}, 'w') }}}}"
    assert read(project(model("m", code)))["model.p.m"].body.unknown
    assert not (tmp_path / "out").exists()


def test_only_what_changed_is_read_again(tmp_path):
    def progress(code="from x.a", macros=MACROS, value="e"):
        said = []
        read(
            project(model("m", code), model("n", "from {{ env_var('S') }}.a"), macros=macros),
            {"S": value},
            Cache(tmp_path),
            said,
        )
        return [line.split()[4] for line in said]

    assert [progress(), progress(), progress("from x.b"), progress("from x.b", value="f")] == [["2"], [], ["1"], ["1"]]
    assert progress("from x.b", {}, "f") == ["2"]


def test_workers_give_what_one_process_gives(monkeypatch):
    estate = project(*(model(f"m{n}", f"from {{{{ pick('t{n}') }}}}, {{{{ ref('m0') }}}}") for n in range(9)))
    alone = read(estate)
    results, in_worker = [], project_sql._read_in_worker

    def noted(result):
        results.append(result)
        return result

    monkeypatch.setattr(project_sql, "NODES_PER_WORKER", 3)
    monkeypatch.setattr(project_sql, "usable_cores", lambda: 4)
    monkeypatch.setattr(project_sql, "_read_in_worker", lambda batch: noted(in_worker(batch)))
    assert read(estate) == alone
    assert [len(result) for result in results] == [3, 3]


PUBLIC_MANIFESTS = sorted((ROOT.parent / "shared/dbt-artifacts").glob("manifest_*.json.gz"))


@pytest.mark.parametrize("path", PUBLIC_MANIFESTS, ids=lambda path: path.name)
def test_public_manifests_of_every_version(path):
    estate = read_manifest(gzip.decompress(path.read_bytes()), path.name, ProjectFiles())
    sql = read(estate)
    models = [n for n in estate.nodes.values() if n.is_built_here and n.kind == "model" and n.package == estate.name]
    declared = {node.relation for node in estate.nodes.values()}
    assert models
    assert not [node.id for node in models if sql[node.id].body.unreadable]
    assert {estate.namespace.complete(name) for node in models for name in sql[node.id].body.reads} <= declared


def test_the_order_in_which_dbt_lists_parents_changes_nothing():
    first, second = (project(model("m", "select 1", parents)) for parents in ("ab", "ba"))
    assert first == second
