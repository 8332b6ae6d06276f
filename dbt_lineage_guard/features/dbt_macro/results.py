"""What `dbt install` and `dbt export` report."""

from msgspec import Struct


class DbtFiles(Struct, frozen=True):
    """What `dbt install` or `dbt export` wrote, or with `--check` would have to."""

    changed: tuple[str, ...]
    unchanged: tuple[str, ...] = ()
    # Why nothing was exported.
    incomplete: str | None = None
    warnings: tuple[str, ...] = ()
