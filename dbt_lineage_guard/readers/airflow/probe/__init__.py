"""Loads DAG files with real Airflow and describes them as plain JSON.

These modules are sent as text to the user's Airflow interpreter, which may be Python 3.9 and need not
have this product installed. So they import only the standard library, Airflow and each other.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from stat import S_IFMT, S_ISLNK, S_ISREG

# The same as dbt_lineage_guard.model.names.UNKNOWN, which the probe cannot import.
UNKNOWN = "__unknown__"
EVENT_PREFIX = "lineage-guard-probe: "


def path_kind(
    path: str, stat: Callable[[str], os.stat_result] = os.stat, lstat: Callable[[str], os.stat_result] = os.lstat
) -> str:
    """Whether a path is a file, a folder or nothing, a file's size, and where it points if it is a link."""
    try:
        link = os.readlink(path) if S_ISLNK(lstat(path).st_mode) else ""
        status = stat(path)
        return f"{S_IFMT(status.st_mode)} {status.st_size if S_ISREG(status.st_mode) else ''} {link}"
    except (OSError, ValueError):
        return ""
