"""Builds the example's DuckDB warehouse without a scheduler, doing each job once in a safe order."""

import subprocess
from pathlib import Path

import duckdb

ROOT = Path(__file__).resolve().parent
LANDING = str(ROOT / "landing").replace("'", "''")

with duckdb.connect(ROOT / "warehouse/shop.duckdb") as warehouse:
    # The vendor writes this table itself; no DAG does.
    warehouse.execute("create schema if not exists vendor")
    warehouse.execute(
        f"create or replace table vendor.rates as select *, now() as loaded_at from '{LANDING}/rates.csv'"
    )
    for script in sorted(ROOT.glob("dags/sql/*.sql")):
        warehouse.execute(script.read_text().replace("{{ params.landing }}", LANDING))
subprocess.run(["dbt", "build", "--quiet"], cwd=ROOT / "warehouse", check=True)
