"""`init` and `probe`."""
