from dbt_lineage_guard.reconciler.reconcile import need_findings as unmet_needs

__all__ = ["unmet_needs"]
