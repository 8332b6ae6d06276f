"""Loads DAG files with real Airflow and describes them as plain JSON.

These modules are sent as text to the user's Airflow interpreter, which may be Python 3.9 and need not
have this product installed. So they import only the standard library, Airflow and each other.
"""

from __future__ import annotations

# The same as dbt_lineage_guard.model.names.UNKNOWN, which the probe cannot import.
UNKNOWN = "__unknown__"
EVENT_PREFIX = "lineage-guard-probe: "
# In the probe's home: the files that DAG files get in place of others.
REPLACEMENTS = "replacements.json"
