"""All that the probe found in the DAG folders. This is also the format of an export."""

from typing import Any, Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import (
    Clock,
    Location,
    ProbedDag,
)

EXPORT_FORMAT = "lineage-guard-dags"
EXPORT_VERSION = 1


class SourceModule(Struct, frozen=True, omit_defaults=True):
    name: str
    source: str
    # The plain values that its global names had once it was loaded.
    values: dict[str, Any] = {}
    # Where a name imports another file for this module than `DagExport.import_names` says, as in a second bundle.
    import_names: dict[str, str] = {}


class Assumption(Struct, frozen=True):
    """Something that DAG files asked for while they loaded, and that was not there."""

    kind: Literal["environment", "variable", "connection", "file"]
    name: str
    location: Location
    # What the code went on with. None if that was nothing, or a placeholder.
    default: str | None = None
    # The DAGs of the files that asked.
    dags: tuple[str, ...] = ()
    # Tasks are made from it, or it names the stage, so the DAGs that were loaded without it are not production's.
    is_essential: bool = False
    # If it names the stage: the code's word for production.
    production_value: str | None = None


LackKind = Literal[
    "module",
    "import-folder",
    "environment",
    "variable",
    "connection",
    "path",
    "time",
    "secret-manager",
    "service",
    "database",
    "factory",
]


class Lack(Struct, frozen=True):
    """What a DAG file needed in order to load. The likeliest name comes first."""

    kind: LackKind
    names: tuple[str, ...] = ()


class LoadFailure(Struct, frozen=True):
    location: Location
    cause: str
    hint: str = ""
    lacks: Lack | None = None


class DagExport(Struct, frozen=True, kw_only=True):
    format: str = EXPORT_FORMAT
    format_version: int = EXPORT_VERSION
    airflow_version: str = ""
    dags: tuple[ProbedDag, ...] = ()
    clocks: dict[str, Clock] = {}
    # Path -> the repository's Python files that tasks can reach, and the name that imports each.
    modules: dict[str, SourceModule] = {}
    import_names: dict[str, str] = {}
    # Path -> text of the SQL and shell files that a task may open at run time.
    files: dict[str, str] = {}
    failures: tuple[LoadFailure, ...] = ()
    # Variables that DAG files asked for while loading and nobody supplied, and the ones that were supplied.
    unset_variables: tuple[str, ...] = ()
    variables: dict[str, Any] = {}
    assumptions: tuple[Assumption, ...] = ()
    # In one file's part only: the lines of code that looked for a file and found it.
    found_at: tuple[Location, ...] = ()
    # The variables with a name such as STAGE that DAG files read, and the values that they got, if any.
    stage: dict[str, str] = {}
    # The DAG folders, and path -> digest of each file of the repository that this was made from.
    folders: tuple[str, ...] = ()
    digests: dict[str, str] = {}
    # Path -> why the cache cannot keep that DAG file.
    uncached: dict[str, str] = {}
