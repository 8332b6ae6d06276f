"""The Airflow plugin. It needs only Airflow and the page, and leaves the analysis to the command line."""
