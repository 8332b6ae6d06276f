"""What `init` and `probe` report."""

from msgspec import Struct

from dbt_lineage_guard.model.export import LoadFailure


class Written(Struct, frozen=True):
    """A file that `init` or `probe` wrote, and what could not be loaded on the way."""

    path: str
    dags: int
    failed_files: tuple[LoadFailure, ...] = ()
    warnings: tuple[str, ...] = ()
