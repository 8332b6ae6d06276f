"""The pipeline at the grain of columns, which is worked out only when it is asked for."""
