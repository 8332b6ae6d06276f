"""SQL text to the tables that it reads and writes. The only importer of sqlglot."""
