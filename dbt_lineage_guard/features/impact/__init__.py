"""`impact`, `rebuild` and `plan`."""
