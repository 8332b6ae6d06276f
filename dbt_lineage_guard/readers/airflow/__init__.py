"""Airflow DAGs: running the probe, and interpreting what it found."""
