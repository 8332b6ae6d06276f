"""What `init`, `probe` and `doctor` report."""

from msgspec import Struct

from dbt_lineage_guard.model.export import Assumption, LoadFailure
from dbt_lineage_guard.model.findings import Coverage


class Written(Struct, frozen=True):
    """A file that `init` or `probe` wrote, and what could not be loaded on the way."""

    path: str
    dags: int
    failed_files: tuple[LoadFailure, ...] = ()
    warnings: tuple[str, ...] = ()


class Advice(Struct, frozen=True):
    """A key of the configuration that would make jobs known."""

    section: str
    key: str
    # How many jobs it concerns, and of how many it is all that is unknown.
    jobs: int
    settles: int
    reason: str
    # What its entry might be, if the code suggests one.
    entry: dict[str, str]


class DbtInUse(Struct, frozen=True):
    project: str
    version: str
    executable: str | None
    target: str | None


class CacheState(Struct, frozen=True):
    folder: str
    # Why it is not used at all, or not for some DAG files. Empty if it works.
    obstacles: tuple[str, ...]
    megabytes: float
    limit_megabytes: float


class Diagnosis(Struct, frozen=True, kw_only=True):
    """How far a set-up can be trusted."""

    # Why a clean check would not mean that production is clean. Empty if it would.
    problems: tuple[str, ...]
    configuration: str | None
    airflow_version: str | None
    # The Python, the command or the export that the DAGs come from.
    dags_from: str | None
    dbt: tuple[DbtInUse, ...] = ()
    # The variables with a name such as STAGE that DAG files read, and what they got.
    stage: dict[str, str]
    stub_modules: tuple[str, ...]
    assumptions: tuple[Assumption, ...] = ()
    assumed_connections: tuple[str, ...] = ()
    cache: CacheState
    coverage: Coverage | None = None
    advice: tuple[Advice, ...] = ()
    warnings: tuple[str, ...] = ()
