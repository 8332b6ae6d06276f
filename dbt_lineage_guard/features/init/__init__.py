"""Setting a repository up: `init`, `doctor` and `probe`."""
