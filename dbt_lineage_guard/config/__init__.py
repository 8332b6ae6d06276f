"""lineage_guard.yml, and discovery when there is none."""
