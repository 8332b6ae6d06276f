"""After the steps, every table equals one built from the right source. REBUILD_TEST_PIPELINES sets how many."""

import os
import random
import subprocess
from datetime import timedelta

import duckdb
import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.features.impact.rebuild.results import Period
from dbt_lineage_guard.features.impact.rebuild.steps import Request, rebuild
from dbt_lineage_guard.system.programs import quiet
from tests.features.impact.rebuild.random_pipelines import DAYS, MODELS, project_files, random_pipeline
from tests.support import write

PIPELINES, IN_A_PROJECT = int(os.environ.get("REBUILD_TEST_PIPELINES", 12)), 25


def fill_source(database, source, wrong_days=()):
    rows = ", ".join(f"(date '{day}', {1000 if day in wrong_days else index + 1})" for index, day in enumerate(DAYS))
    database.execute(f"create or replace table {source} as from (values {rows}) as t(day, kilos)")


def build(database, tables):
    for table in tables:
        database.execute(f"create table {table.name} (day date, kilos hugeint)")
        if table.kind in MODELS:
            database.execute(f"insert into {table.name} from {table.parent}")
        else:
            database.execute(";".join(text for day in table.run_days for text in table.scripts(day).values()))


def rows_of(database, name):
    return database.sql(f"from {name} order by all").fetchall()


def repeat(database, table, rerun, *, must_change):
    days = table.run_days[-1:]
    if rerun.runs:
        days = [day for day in table.run_days if (rerun.runs.first or day) <= day <= (rerun.runs.last or day)]
    for day in days:
        before = rows_of(database, table.name)
        database.execute(";".join(table.scripts(day)[task] for task in rerun.tasks))
        assert not (must_change and rerun.runs) or rows_of(database, table.name) != before, f"{table}: {day} was right"


def dbt_calls(command):
    """The arguments that bash gives to each dbt in a command."""
    printed = subprocess.check_output(["bash", "-c", f"dbt() {{ printf '%s\\t' \"$@\"; echo; }}; {command}"], text=True)
    return [line.split("\t")[:-1] for line in printed.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, PIPELINES, IN_A_PROJECT))
def test_a_repair_equals_a_clean_build(first, tmp_path, monkeypatch):
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    seeds = range(first, min(first + IN_A_PROJECT, PIPELINES))
    pipelines = {seed: random_pipeline(f"p{seed}", random.Random(seed)) for seed in seeds}
    monkeypatch.chdir(write(tmp_path, project_files([table for tables in pipelines.values() for table in tables])))
    DuckDBConnectionManager.close_all_connections()
    dbt = dbtRunner(dbtRunner().invoke(["parse", "-q"]).result)
    loaded = load_folder(tmp_path, None, False, quiet)
    database, clean = duckdb.connect("db.duckdb"), duckdb.connect()
    for seed, tables in pipelines.items():
        chance, source = random.Random(-seed), f"p{seed}"
        start = chance.choice(DAYS[1:10])
        wrong_days = [start + timedelta(offset) for offset in range(chance.randint(1, 3))]
        fill_source(clean, source)
        build(clean, tables)
        fill_source(database, source, wrong_days)
        build(database, tables)
        fill_source(database, source)

        request = Request(Period(wrong_days[0], wrong_days[-1]), full_refresh=True)
        by_name = {table.name: table for table in tables}
        for step in rebuild(loaded, source, request).steps:
            assert not any(warning.stops_script for warning in step.warnings), (tables, step)
            # A weekly table has no rows on most days, so its readers may find nothing new.
            is_exact = by_name[step.job.partition(":")[0]].parent == source or all(t.kind != "weekly" for t in tables)
            is_exact &= all(warning.kind != "wider-range" for warning in step.warnings)
            for rerun in step.reruns:
                repeat(database, by_name[rerun.dag], rerun, must_change=is_exact)
            for arguments in () if step.reruns else dbt_calls(step.command):
                assert dbt.invoke([*arguments, "-q", "--no-write-json"]).success, step.command
        for table in tables:
            assert rows_of(database, table.name) == rows_of(clean, table.name), (table, tables, wrong_days)
