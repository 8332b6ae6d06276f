"""Run records: observed lineage and the audit."""

__all__: list[str] = []
