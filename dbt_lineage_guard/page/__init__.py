"""The web page, and the reading and masking of reports. Only the standard library: Airflow's web server imports it."""
