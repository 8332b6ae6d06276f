"""The stale reads that `audit --remember` has reported."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from dbt_lineage_guard.system.files import write_atomically
from dbt_lineage_guard.system.versioned import read_versioned

_FORMAT, _VERSION = "lineage-guard-audited", 1


class Reported(msgspec.Struct, frozen=True, order=True):
    job: str
    relation: str
    started: str
    run_id: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        """Other records of the same run may give it another start."""
        return self.job, self.relation, self.run_id or self.started


class _File(msgspec.Struct):
    format: str
    format_version: int
    reported: list[Reported]


def read_audited(path: Path) -> list[Reported]:
    found = read_versioned(path, _File, _FORMAT, _VERSION, "Delete it, and every stale read is new again.")
    return found.reported if found else []


def write_audited(path: Path, reported: Iterable[Reported]) -> None:
    lines = b",\n".join(b"  " + msgspec.json.encode(report) for report in sorted(reported))
    head = f'{{"format": "{_FORMAT}", "format_version": {_VERSION}, "reported": [\n'
    write_atomically(path, head.encode() + lines + b"\n]}\n")
