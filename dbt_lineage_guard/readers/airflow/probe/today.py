"""Takes the day of the check out of texts, so that a name built from the clock is the same every day."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial

# The same as in dbt_lineage_guard.model.airflow.
_STAND_IN_DAY = date(2001, 2, 3)
_DAYS_AROUND = range(-40, 8)
# It looks behind only once it has found the century, since a search for a fixed start is many times faster.
_DATE = re.compile(r"(20(?<!\d20)\d\d)([-_/]?)([01]\d)\2([0-3]\d)")
_SOURCES = (".py", ".sql", ".sh", ".yml", ".yaml", ".toml", ".env")
_NO_SOURCES = ("logs", "target", "node_modules", "site-packages", "dbt_packages", "__pycache__")
_MAX_FILE_BYTES = 2_000_000


def without_today(text: str, is_written: Callable[[str], bool]) -> str:
    """Each date near today becomes as near to the stand-in day, unless somebody wrote it into the repository."""
    return _DATE.sub(partial(_stand_in, is_written), text) if "20" in text else text


def _stand_in(is_written: Callable[[str], bool], match: re.Match[str]) -> str:
    year, separator, month, day = match.groups()
    try:
        offset = date(int(year), int(month), int(day)) - date.today()
    except ValueError:
        return match[0]
    if offset.days not in _DAYS_AROUND or is_written(year + month + day):
        return match[0]
    return (_STAND_IN_DAY + offset).strftime(separator.join(("%Y", "%m", "%d")))


def written_days(root: str) -> set[str]:
    """The dates in the repository's sources, as 20250131."""
    return {found[1] + found[3] + found[4] for text in _texts(root) for found in _DATE.finditer(text)}


def _texts(root: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NO_SOURCES]
        # Decisions and baselines hold the days on which they were made.
        for name in (name for name in files if name.endswith(_SOURCES) and not name.startswith("lineage_guard_")):
            with suppress(OSError), open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
                yield file.read(_MAX_FILE_BYTES)
