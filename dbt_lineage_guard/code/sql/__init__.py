"""SQL text to tables, columns and joins. The only importer of sqlglot."""
