"""`check`, `jobs`, `sql` and `explain`."""
