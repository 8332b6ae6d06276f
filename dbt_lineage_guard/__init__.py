"""Finds the reads that nothing waits for. The public functions are in `dbt_lineage_guard.api`.

dbt imports every installed `dbt_*` package, so this file imports nothing and defines no `plugins`.
"""
