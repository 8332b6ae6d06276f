"""`plan`: levels, the critical path and slack."""
