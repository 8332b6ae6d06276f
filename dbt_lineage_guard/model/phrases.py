"""Small pieces of wording that several layers use."""

from collections.abc import Iterable, Sequence


def nearest_names(typed: str, known: Iterable[str], *, most: int = 1, similarity: float = 0.6) -> list[str]:
    """The known names that are most like a typed one, in any letter case. A `similarity` of 1 is the same name."""
    from difflib import get_close_matches  # Few commands need it, and every one imports this module.

    by_lower_case = {name.lower(): name for name in known}
    return [by_lower_case[name] for name in get_close_matches(typed.lower(), by_lower_case, most, similarity)]


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no name is near."""
    nearest = nearest_names(typed, known, similarity=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def listed(names: Sequence[str], most: int = 1) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
