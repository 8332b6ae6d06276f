"""`observe`, `audit` and `runs pull`."""
