"""The observed file: what run records came to, with one entry on each line so that a diff shows what changed."""

import json
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.model.observations import OBSERVED_FORMAT, OBSERVED_VERSION, SECTIONS, Observations, Seen
from dbt_lineage_guard.model.runs import DAYS_KEPT
from dbt_lineage_guard.system.versioned import read_versioned

_ADVICE = "Restore it, or delete it and run `lineage-guard observe`."


def read_observed(path: Path) -> Observations:
    return read_versioned(path, Observations, OBSERVED_FORMAT, OBSERVED_VERSION, _ADVICE) or Observations()


def observed_bytes(seen: Observations) -> bytes:
    blocks = []
    for name, value in msgspec.to_builtins(seen).items():
        lines = ",\n".join(f"  {json.dumps(entry)}" for entry in value) if name in SECTIONS else ""
        blocks.append(f'"{name}": ' + (f"[\n{lines}\n]" if lines else json.dumps(value)))
    return ("{\n" + ",\n".join(blocks) + "\n}\n").encode()


def merged(old: Observations, new: Observations) -> Observations:
    """The later sight of each thing, in a fixed order, without what has expired."""
    newest = max(filter(None, (old.newest, new.newest)), default=None)
    if newest is None:
        return Observations()
    first_day = str(date.fromisoformat(newest) - timedelta(DAYS_KEPT))
    sections: dict[str, Any] = {
        name: _latest([*getattr(old, name), *getattr(new, name)], first_day) for name in SECTIONS
    }
    once_in_code = {edge.key for edge in old.edges if edge.in_code}
    sections["edges"] = tuple(replace(e, in_code=True) if e.key in once_in_code else e for e in sections["edges"])
    return Observations(newest=newest, **sections)


def _latest(entries: Iterable[Seen], first_day: str) -> tuple[Seen, ...]:
    by_key = {
        entry.key: entry
        for entry in sorted(entries, key=lambda other_entry: other_entry.last_seen)
        if entry.last_seen >= first_day
    }
    return tuple(by_key[key] for key in sorted(by_key))
