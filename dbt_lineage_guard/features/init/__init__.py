"""Setting a repository up: `init`, `doctor`, `probe` and `external`."""
