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


@pytest.mark.parametrize("changed", ["filed", "made", "starred"])
def test_a_column_that_is_lost_behind_a_view_breaks_its_reader(tmp_path, changed):
    """The view is in a file, is made by a task, or selects all from the table of a task that is also renamed."""

    def write_project(columns, task):
        def of(part):
            return columns if part == changed else "1 as id, 2 as grade"

        views = f"create view filed as select {of('filed')}; create view starred as select * from t"
        write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}\nviews: v.sql", "v.sql": views})
        tasks = {
            task if changed == "starred" else "fill": f"create table t as select {of('starred')}",
            "define": f"create view made as select {of('made')}",
            **{view: f"create table of_{view} as select grade from {view}" for view in ("filed", "made", "starred")},
        }
        write_export(tmp_path, tasks)

    write_project("1 as id, 2 as grade", "old")
    commit(tmp_path)
    write_project("1 as id", "new")
    broken = [finding.job for finding in api.check(tmp_path, base="main").findings if finding.rule == "broken-reader"]
    assert broken == [f"d:{changed}"]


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


@pytest.mark.slow
def test_a_column_that_a_seed_loses_breaks_its_readers_and_a_new_row_does_not(tmp_path):
    files = {**PROJECT, "seeds/crates.csv": "id,grade\n1,2\n"}
    del files["models/crates.sql"]
    write_export(write(tmp_path, files), {name: TASKS[name] for name in ("build", "by_name", "by_star")})
    commit(tmp_path)

    def broken_by(seed):
        result = api.check(write(tmp_path, {"seeds/crates.csv": seed}), base="main")
        return {(finding.job, finding.relation) for finding in result.findings if finding.rule == "broken-reader"}

    assert broken_by("id,grade\n1,2\n3,4\n") == set()
    assert broken_by("id,class\n1,2\n") == {("d:by_name", "db.main.copied"), (None, "db.main.crates")}
