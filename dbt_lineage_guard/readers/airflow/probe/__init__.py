"""Loads DAG files with real Airflow and describes them as plain JSON.

These modules are sent as text to the user's Airflow interpreter, which may be Python 3.9 and need not
have this product installed. So they import only the standard library, Airflow and each other.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from stat import S_IFMT, S_ISLNK

# The same as dbt_lineage_guard.model.names.UNKNOWN, which the probe cannot import.
UNKNOWN = "__unknown__"
EVENT_PREFIX = "lineage-guard-probe: "


def path_kind(
    path: str, stat: Callable[[str], os.stat_result] = os.stat, lstat: Callable[[str], os.stat_result] = os.lstat
) -> str:
    """Whether a path is a file, a folder or nothing, and where it points if it is a link."""
    try:
        mode = lstat(path).st_mode
        return f"{S_IFMT(stat(path).st_mode)} {os.readlink(path)}" if S_ISLNK(mode) else str(S_IFMT(mode))
    except (OSError, ValueError):
        return ""
