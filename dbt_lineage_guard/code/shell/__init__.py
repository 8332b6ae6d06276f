"""Shell text or an argument list to the dbt commands and SQL that it runs."""
