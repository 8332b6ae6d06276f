from dbt_lineage_guard.reconciler.unknowns import lineage_of, unknowns_by_job

__all__ = ["lineage_of", "unknowns_by_job"]
