"""Ad-hoc SQL: files, notebooks and query histories."""
