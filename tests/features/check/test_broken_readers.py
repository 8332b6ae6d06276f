"""`check --base` on changes that take away what a task or a view reads. dbt itself parses both revisions."""

import pytest

from dbt_lineage_guard import api
from tests.support import commit, edit, write, write_export

PROJECT = {
    "dbt_project.yml": "name: p\nprofile: p\nmodels: {+materialized: table}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
    "models/crates.sql": "select 1 as id, 2 as grade, 3 as kilos",
    "models/copied.sql": "select * from {{ ref('crates') }}",
    "models/prices.sql": "select 1 as id",
    "views/shown.sql": "create view ids as select id from crates;\ncreate view grades as\nselect grade from crates",
    "lineage_guard.yml": "dbt: [{project: .}]\nairflow: {export: dags.json}\nviews: views\nconnections: {wh: {}}",
}
TASKS = {
    "build": "dbt build",
    "by_name": "create table a as select c.grade from copied as c",
    "by_star": "create table b as select * from copied",
    "other_table": "create table c as select grade from (select id, 1 as grade from crates)",
    "priced": "create table d as select * from prices",
}


@pytest.mark.slow
def test_only_readers_that_surely_break_are_reported(tmp_path):
    write_export(write(tmp_path, PROJECT), TASKS)
    commit(tmp_path)
    edit(tmp_path / "models/crates.sql", "as grade", "as class")
    (tmp_path / "models/prices.sql").rename(tmp_path / "models/costs.sql")
    result = api.check(tmp_path, base="main")
    broken = {
        (finding.job, finding.relation): finding for finding in result.findings if finding.rule == "broken-reader"
    }
    assert broken.keys() == {("d:by_name", "db.main.copied"), (None, "db.main.crates"), ("d:priced", "db.main.prices")}
    assert str(broken[None, "db.main.crates"].location) == "views/shown.sql:3"
    assert result.exit_status() == 1
