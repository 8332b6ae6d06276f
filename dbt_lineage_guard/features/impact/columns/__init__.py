"""`impact` for one column."""
