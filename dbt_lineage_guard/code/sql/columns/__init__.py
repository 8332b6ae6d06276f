"""Which input columns feed each column of a query."""
