"""Counts the records that were read, and names those that were odd."""

from collections import Counter
from pathlib import Path
from typing import Literal

from dbt_lineage_guard.model.runs import Intake, Oddity
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import Progress

Kind = Literal[
    "cut-off",
    "duplicate",
    "out-of-order",
    "unknown-job",
    "unfinished",
    "left-over",
    "unreadable-sql",
    "unattributed",
    "not-a-table",
    "expired",
]
_RECORDS_BETWEEN_REPORTS = 5_000
_MOST_EXAMPLES, _LONGEST_EXAMPLE = 10, 200


class Tally:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.files = self.records = 0
        self._counts: Counter[Kind] = Counter()
        self._examples: dict[Kind, dict[str, None]] = {}

    def opened(self, path: Path) -> str:
        """Counts a file, and gives the name by which to speak of it."""
        self.files += 1
        return relative(path, self._root)

    def report(self, progress: Progress) -> None:
        if self.records % _RECORDS_BETWEEN_REPORTS == 0:
            progress(f"Reading the run records: {self.records:,} so far")

    def note(self, kind: Kind, example: str, count: int = 1) -> None:
        self._counts[kind] += count
        examples = self._examples.setdefault(kind, {})
        if len(examples) < _MOST_EXAMPLES:
            examples[example[:_LONGEST_EXAMPLE]] = None

    def intake(self, newest: str | None) -> Intake:
        oddities = (Oddity(kind, count, tuple(self._examples[kind])) for kind, count in sorted(self._counts.items()))
        return Intake(self.files, self.records, newest, tuple(oddities))
