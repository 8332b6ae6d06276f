"""From files to one Pipeline: loading, names, teams and the catalog of definitions."""
