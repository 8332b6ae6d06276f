"""`dbt install` and `dbt export`."""
