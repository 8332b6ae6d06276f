"""From text to what it does. Nothing here imports Airflow's or dbt's reader."""
