"""dbt is the judge of what fails when a column is dropped. DROP_TEST_COLUMNS sets how many are tried."""

import json
import os
import random

import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.features.impact.steps import impact
from dbt_lineage_guard.system.programs import quiet
from tests.support import write, write_export

COLUMNS, IN_A_PROJECT = int(os.environ.get("DROP_TEST_COLUMNS", 8)), 8
NAMES = ["a", "b", "c", "d"]
# Each has the query, and whether all of its parent's columns are in its result.
QUERIES = [
    ("select * from PARENT", True),
    ("select p.* from PARENT as p where p.ONE > 0", True),
    ("with all_of as (select * from PARENT) select * from all_of", True),
    ("select * from PARENT order by ONE", True),
    ("select * replace (ONE + 1 as ONE) from PARENT", True),
    ("select * from PARENT union all select * from PARENT", True),
    ("select * from PARENT union all select 1, 2, 3, 4", True),
    ("select * exclude (ONE) from PARENT", False),
    ("with some_of as (select ONE, TWO from PARENT) select ONE from some_of", False),
    ("select 1 as n from PARENT where exists (select ONE from PARENT as q where q.TWO = 1)", False),
    ("select count(*) as n from PARENT as p join PARENT as q using (ONE)", False),
    ("select sum(ONE) over w as n from PARENT window w as (partition by TWO)", False),
    ("select ONE from (select 5 as ONE, TWO from PARENT)", False),
    ("select 'ONE' as n from PARENT group by TWO", False),
]


def random_models(prefix, chance):
    """A table, the models that are built on it, and their tests."""
    files, whole, tested = {}, [prefix], []
    for index in range(6):
        (query, is_whole), (one, two), parent = chance.choice(QUERIES), chance.sample(NAMES, 2), chance.choice(whole)
        text = query.replace("PARENT", f"{{{{ ref('{parent}') }}}}").replace("ONE", one).replace("TWO", two)
        files[f"models/{prefix}_{index}.sql"] = text
        whole += [f"{prefix}_{index}"] if is_whole else []
    for name in chance.sample(whole, min(2, len(whole))):
        one, two = chance.sample(NAMES, 2)
        related = {
            "relationships": {"arguments": {"to": f"ref('{prefix}')", "field": two}, "config": {"severity": "warn"}}
        }
        tested.append({"name": name, "columns": [{"name": one, "data_tests": [chance.choice(["not_null", related])]}]})
    files[f"tests/{prefix}_check.sql"] = f"select 1 from {{{{ ref('{whole[-1]}') }}}} where {chance.choice(NAMES)} < 0"
    return files | {f"models/{prefix}.yml": json.dumps({"models": tested})}


def base_table(prefix, without=None):
    return {f"models/{prefix}.sql": "select " + ", ".join(f"1 as {name}" for name in NAMES if name != without)}


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, COLUMNS, IN_A_PROJECT))
def test_what_would_fail_is_what_fails_in_dbt(first, tmp_path, monkeypatch):
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    chance = random.Random(first)
    dropped = {f"t{index}": chance.choice(NAMES) for index in range(IN_A_PROJECT)}
    files = {
        "dbt_project.yml": "name: p\nprofile: p",
        "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
        "lineage_guard.yml": "dbt: [{project: .}]\nairflow: {export: dags.json}",
    }
    for prefix in dropped:
        files |= base_table(prefix) | random_models(prefix, chance)
    write_export(write(tmp_path, files), {"build": "dbt build"})
    loaded = load_folder(tmp_path, None, False, quiet)
    said = set()
    for prefix, column in dropped.items():
        said |= {dependent.name for dependent in impact(loaded, f"{prefix}.{column}", "changed").data.would_fail}
        write(tmp_path, base_table(prefix, without=column))

    monkeypatch.chdir(tmp_path)
    DuckDBConnectionManager.close_all_connections()
    results = dbtRunner().invoke(["build", "--log-level", "none"]).result.results
    failed, skipped = ({run.node.name for run in results if run.status == status} for status in ("error", "skipped"))
    assert failed
    # dbt does not try what follows a failed test.
    assert said - skipped == failed
