"""The purchasing team's Airflow DAG. It reads a table over a vendor's files, so it waits for the day's file."""

from pathlib import Path

from shop import DAG, DEFAULTS, FileSensor, sql

with DAG("price_list", schedule="0 5 * * *", default_args={"owner": "purchasing"}, **DEFAULTS):
    load_prices = sql("load_prices", "sql/load_prices.sql")

    # As `lineage-guard apply` wrote it.
    wait_for_landing_prices_csv = FileSensor(
        task_id="wait_for_landing_prices_csv",
        filepath=str(
            Path(__file__).resolve().parents[1] / "landing/prices/{{ ds | default(dag_run.run_after | ds) }}.csv"
        ),
        mode="reschedule",
        poke_interval=60,
        timeout=6 * 60 * 60,
    )
    wait_for_landing_prices_csv >> load_prices
