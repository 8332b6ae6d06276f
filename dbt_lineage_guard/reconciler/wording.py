from dbt_lineage_guard.reconciler.ownership import are_different_teams

__all__ = ["are_different_teams"]
