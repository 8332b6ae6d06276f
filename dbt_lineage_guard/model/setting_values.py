"""The kinds of value that lineage_guard.yml holds."""

import re

from msgspec import Struct

Texts = str | tuple[str, ...]
Scalar = str | int | float | bool


def as_tuple(texts: Texts | None) -> tuple[str, ...]:
    """Wherever the configuration takes a list of texts, one text will do."""
    return (texts,) if isinstance(texts, str) else texts or ()


def seconds_in(duration: str) -> int:
    """`90m`, `6h`, `1d 12h`. Zero for anything else."""
    units = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
    parts = re.findall(r"(\d+(?:\.\d+)?)\s*([smhdw])\s*|(.)", duration.lower().strip(), re.DOTALL)
    return 0 if any(other for _, _, other in parts) else int(sum(float(n) * units[unit] for n, unit, _ in parts))


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass
