"""dbt projects: the manifest, the SQL of its nodes, and node selection."""
