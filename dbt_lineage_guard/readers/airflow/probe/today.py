"""Takes the day of the check out of texts, so that a name built from the clock is the same every day."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

# The same as in dbt_lineage_guard.model.airflow.
_STAND_IN_DAY = date(2001, 2, 3)
_DAYS_AROUND = range(-40, 8)
_DATE = re.compile(r"(?<!\d)(20\d\d)([-_/]?)([01]\d)\2([0-3]\d)")
_SOURCES = (".py", ".sql", ".sh", ".yml", ".yaml", ".toml", ".env")
_NO_SOURCES = ("logs", "target", "node_modules", "site-packages", "dbt_packages", "__pycache__")
_MAX_FILE_BYTES = 2_000_000


class Today:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._written: set[str] | None = None

    def replaced(self, text: str) -> str:
        """Each date near today becomes as near to the stand-in day, unless somebody wrote it into the repository."""
        return _DATE.sub(self._stand_in, text) if "20" in text else text

    def _stand_in(self, match: re.Match[str]) -> str:
        year, separator, month, day = match.groups()
        try:
            offset = date(int(year), int(month), int(day)) - date.today()
        except ValueError:
            return match[0]
        if offset.days not in _DAYS_AROUND:
            return match[0]
        if self._written is None:
            self._written = {found[1] + found[3] + found[4] for text in self._texts() for found in _DATE.finditer(text)}
        if year + month + day in self._written:
            return match[0]
        return (_STAND_IN_DAY + offset).strftime(separator.join(("%Y", "%m", "%d")))

    def _texts(self) -> Iterator[str]:
        for folder, folders, files in os.walk(self._root):
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NO_SOURCES]
            # Decisions and baselines hold the days on which they were made.
            for name in (name for name in files if name.endswith(_SOURCES) and not name.startswith("lineage_guard_")):
                with suppress(OSError), open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
                    yield file.read(_MAX_FILE_BYTES)
