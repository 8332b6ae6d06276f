"""What the probe and our side both need to know about a path."""

from __future__ import annotations

import os
import re
import sys
from stat import S_IFMT, S_ISLNK, S_ISREG

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PACKAGES_FOLDER = re.compile(r"/(?:site|dist)-packages(?=/|$)")
# The probe replaces these in `os` with functions that note each use.
_stat, _lstat = os.stat, os.lstat


def is_installed(path: str) -> bool:
    """Whether a path is in Python or its packages. A checkout may lie below a folder that is only named like those."""
    if (path + os.sep).startswith(STANDARD_LIBRARY):
        return True
    return "-packages" in path and any(path[: found.end()] in sys.path for found in _PACKAGES_FOLDER.finditer(path))


def path_kind(path: str) -> str:
    """Whether a path is a file, a folder or nothing, a file's size, and where it points if it is a link."""
    try:
        link = os.readlink(path) if S_ISLNK(_lstat(path).st_mode) else ""
        status = _stat(path)
        return f"{S_IFMT(status.st_mode)} {status.st_size if S_ISREG(status.st_mode) else ''} {link}"
    except (OSError, ValueError):
        return ""


def exists(path: str) -> bool:
    try:
        return bool(_stat(path))
    except (OSError, ValueError):
        return False
