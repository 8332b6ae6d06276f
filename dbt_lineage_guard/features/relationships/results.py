"""What `relationships` reports."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.export import LoadFailure

Cardinality = Literal["many-to-one", "one-to-one", "many-to-many", "unknown"]
Status = Literal["enforced", "declared", "implicit"]
JoinSource = Literal["dbt", "airflow", "view", "history", "query", "notebook"]
Export = Literal["mermaid", "dbml", "dbt-tests", "metricflow", "context"]
Holding = Literal["joined", "declared", "copied", "source", "derived"]
Declaration = Literal["test", "constraint", "semantic-model"]


class RelationshipEnd(Struct, frozen=True):
    relation: str
    columns: tuple[str, ...]
    # None where nothing says whether the columns are unique.
    unique: bool | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return f"{self.relation}.{self.columns[0] if len(self.columns) == 1 else '(' + ', '.join(self.columns) + ')'}"


class Sighting(Struct, frozen=True):
    """One place that joins on a relationship, or declares it."""

    kind: JoinSource | Declaration
    # In a notebook the line counts from the top of the cell, and cells count from 1.
    location: Location
    cell: int | None = None
    # For a join: on, using, where, in, exists or subquery.
    form: str | None = None
    text: str = ""
    node: str | None = None
    job: str | None = None

    @property
    def place(self) -> str:
        return f"{self.location.path}, cell {self.cell}, line {self.location.line}" if self.cell else str(self.location)


class Doubt(Struct, frozen=True):
    kind: Literal["rare-join", "inflated-sum", "duplicate-keys", "orphans"]
    message: str


class Measurement(Struct, frozen=True):
    """Counts from the warehouse. Rows with a null in the key are left out."""

    # How many values of the key are in more than one row.
    left_duplicates: int | None = None
    right_duplicates: int | None = None
    left_rows: int | None = None
    # Rows on the left whose key is not on the right.
    orphans: int | None = None
    cardinality: Cardinality | Literal["one-to-many"] | None = None
    # Why nothing was counted.
    problem: str | None = None


class Relationship(Struct, frozen=True):
    # The many side.
    left: RelationshipEnd
    right: RelationshipEnd
    cardinality: Cardinality
    reason: str
    status: Status
    # How many pieces of the evidence are joins. The others are declarations.
    joins: int
    evidence: tuple[Sighting, ...]
    warnings: tuple[Doubt, ...] = ()
    measured: Measurement | None = None

    @property
    def is_suspect(self) -> bool:
        return any(doubt.kind == "rare-join" for doubt in self.warnings)


class Skipped(Struct, frozen=True, order=True):
    place: str
    cause: str


class JoinCoverage(Struct, frozen=True):
    statements: int = 0
    # SQL, or a join in it, that was not understood.
    skipped: tuple[Skipped, ...] = ()
    failed_files: tuple[LoadFailure, ...] = ()


class KeyHolder(Struct, frozen=True):
    relation: str
    columns: tuple[str, ...]
    # It is joined to, or declared against, `through`; or one of the two is selected from the other; or it is
    # "derived" from a column there, as by a hash, a merge or a task's INSERT.
    how: Holding
    through: str
    # The columns of its table that dbt marks as personal, or that are made from such columns.
    personal: tuple[str, ...] = ()
    # With a value to find: the query for its rows, unless the key has been changed on the way.
    query: str | None = None


class References(Struct, frozen=True):
    relation: str
    keys: tuple[tuple[str, ...], ...]
    holders: tuple[KeyHolder, ...]
    # For the table itself, as in a holder.
    personal: tuple[str, ...] = ()
    query: str | None = None
    # Where the key may go further without being seen.
    limits: tuple[str, ...] = ()


class JoinStep(Struct, frozen=True):
    start: RelationshipEnd
    end: RelationshipEnd
    # Whether one row can meet several. None where that is not known.
    fans_out: bool | None


class JoinPath(Struct, frozen=True):
    steps: tuple[JoinStep, ...]
    # From FROM on; `sql` is a whole query.
    clause: str
    sql: str
    warnings: tuple[str, ...] = ()


class RelationshipsResult(Struct, frozen=True):
    relationships: tuple[Relationship, ...]
    coverage: JoinCoverage = JoinCoverage()
    references: References | None = None
    path: JoinPath | None = None
    # What `verify` sends.
    queries: tuple[str, ...] | None = None
    # A diagram, YAML or an agent's context, if one was asked for.
    export: str | None = None
    warnings: tuple[str, ...] = ()
