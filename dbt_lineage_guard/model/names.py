"""Names of tables, and each dialect's rules for comparing them."""

import re
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

# Stands for text that is only known at run time. It is a valid word in SQL, shell and Airflow ids.
UNKNOWN = "__unknown__"

# The store of files on a machine's own disk.
DISK = "file://"
# Stands for a date of the run, in a table's name or a path.
DATE = "{date}"

# A table's name as far as it was qualified, already case-folded.
Name = tuple[str, ...]


class Dialect(Struct, frozen=True):
    # What happens to an unquoted name. Under "ignore", quoting makes no difference either.
    case: Literal["lower", "upper", "keep", "ignore"]
    default_schema: str = ""
    has_databases: bool = True


DIALECTS = {
    "athena": Dialect("ignore", "default"),
    "bigquery": Dialect("keep"),
    "clickhouse": Dialect("keep", "default", has_databases=False),
    "databricks": Dialect("ignore", "default"),
    "duckdb": Dialect("ignore", "main"),
    "generic": Dialect("ignore"),
    "hive": Dialect("ignore", "default", has_databases=False),
    "mysql": Dialect("keep", has_databases=False),
    "oracle": Dialect("upper"),
    "postgres": Dialect("lower", "public"),
    "presto": Dialect("ignore"),
    "redshift": Dialect("ignore", "public"),
    "snowflake": Dialect("upper", "PUBLIC"),
    "spark": Dialect("ignore", "default"),
    "sqlite": Dialect("ignore", "main"),
    "trino": Dialect("ignore"),
    "tsql": Dialect("ignore", "dbo"),
}

# The names that dbt adapters and Airflow connection types use for the same engines.
_OTHER_SPELLINGS = {
    "alloydb": "postgres",
    "fabric": "tsql",
    "gcpbigquery": "bigquery",
    "google_cloud_platform": "bigquery",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sqlserver": "tsql",
    "starburst": "trino",
    "synapse": "tsql",
    "t-sql": "tsql",
    "timescaledb": "postgres",
}


def dialect_named(spelling: str) -> str | None:
    name = _OTHER_SPELLINGS.get(spelling.lower(), spelling.lower())
    return name if name in DIALECTS else None


def fold(part: str, dialect: str, *, quoted: bool = False) -> str:
    """Spell one part of a name as the database stores it."""
    case = DIALECTS[dialect].case
    if case == "keep" or (quoted and case != "ignore"):
        return part
    return part.upper() if case == "upper" else part.lower()


def is_unknown(text: str) -> bool:
    return UNKNOWN in text.lower()


_CATALOG_TABLES = re.compile(
    r"(pg|stl|stv|svv|svl|sqlite|duckdb)_\w+|__tables__|sys(objects|columns|indexes|databases|processes)"
)
_SEARCH_PATH = re.compile(r"""search_path'?(?:=|%3[Dd]|: )['"]?(?:\$user"?, ?)?([\w-]+(?:(?:, ?|%2[Cc])[\w-]+)*)""")
_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|\[([^\]]*)\]|([^."`\[]+)')


def parse_name(text: str, dialect: str, *, exact: bool = False) -> Name:
    """Split a dotted name. `exact` is for libraries that quote whatever they are given."""
    if dialect == "bigquery":
        return tuple(part for part in re.split(r"[.:]", text.replace("`", "").split("$")[0].strip()) if part)
    return tuple(
        fold(bare.strip(), dialect, quoted=exact and not bare.islower())
        if bare
        else fold(double.replace('""', '"') or back or square, dialect, quoted=True)
        for double, back, square, bare in _PART.findall(text.strip())
    )


def names_a_location(name: Name) -> bool:
    return len(name) == 3 and not name[1] and _is_store(name[0])


def _is_store(text: str) -> bool:
    return "://" in text or text.startswith("@")


def is_catalog_table(name: Name) -> bool:
    """Whether it is one of the engine's own tables, which are found whatever the current schema is."""
    return len(name) == 1 and bool(_CATALOG_TABLES.fullmatch(name[0].lower()))


def search_path_in(options: str) -> str | None:
    """The schemas that PostgreSQL's options name, as in `-c search_path=sales,public`."""
    found = _SEARCH_PATH.search(options)
    return re.sub(", ?|%2[Cc]", ",", found[1]) if found else None


class Relation(Struct, frozen=True, order=True, array_like=True, cache_hash=True):
    """A table, a view or a location. A part that the engine lacks, or that nothing tells us, is empty.

    A location has its store (`s3://bucket`, `file://` or `@stage`) as its database, and its path as its name.
    """

    database: str
    schema: str
    name: str

    def __str__(self) -> str:
        if self.is_location:
            return self.database + ("" if self.database == DISK else "/") + self.name
        return ".".join(part for part in (self.database, self.schema, self.name) if part)

    @property
    def is_location(self) -> bool:
        return not self.schema and _is_store(self.database)

    @property
    def is_pattern(self) -> bool:
        """True if it may share rows with a relation of another name, as `events_*` and a folder do."""
        return "*" in self.name or "*" in self.schema or "*" in self.database or self.is_location

    @classmethod
    def spelled(cls, name: Name) -> "Relation":
        """The name as it stands, with nothing filled in."""
        return cls(".".join(name[:-2]), name[-2] if len(name) > 1 else "", name[-1])

    @property
    def spelling(self) -> Name:
        """Its parts, from the first that is not empty."""
        if self.database:
            return self.database, self.schema, self.name
        return (self.schema, self.name) if self.schema else (self.name,)

    def matches(self, pattern: str) -> bool:
        """Whether a pattern such as `crm.*` fits the end of this name, part by part, in any case."""
        if self.is_location:
            folder = pattern.rstrip("/")
            return "/" in pattern and (fnmatchcase(str(self), folder) or fnmatchcase(str(self), f"{folder}/*"))
        wanted = pattern.lower().replace('"', "").split(".")
        parts = (self.database.lower(), self.schema.lower(), self.name.lower())
        return len(wanted) <= len(parts) and all(map(fnmatchcase, parts[-len(wanted) :], wanted))


class Namespace(Struct, frozen=True):
    """Where a connection or dbt target looks for a name that is not fully qualified."""

    dialect: str
    database: str = ""
    schema: str = ""
    # The rest of the search path.
    later_schemas: tuple[str, ...] = ()

    @property
    def schemas(self) -> tuple[str, ...]:
        return (self.schema, *self.later_schemas) if self.schema else ()

    def complete(self, name: Name) -> Relation:
        if names_a_location(name):
            return Relation(*name)
        # A fourth part is a linked server, which keeps its tables apart from the local ones.
        database = ".".join(name[:-2]) or self.database
        schema = (name[-2] if len(name) > 1 else "") or self.schema
        return Relation(database, schema, name[-1])
