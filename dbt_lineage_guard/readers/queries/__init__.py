"""Ad-hoc SQL: files and Jupyter notebooks."""
