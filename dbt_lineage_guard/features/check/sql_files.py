"""`sql`: the tables of stand-alone SQL files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dbt_lineage_guard.code.sql.statements.templates import read_template
from dbt_lineage_guard.features.check.results import SqlFile, SqlResult
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import DIALECTS, Name, dialect_named
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.system.files import read_text


def read_sql_files(paths: Sequence[str | Path], dialect: str, folder: Path) -> SqlResult:
    known = dialect_named(dialect)
    if known is None:
        raise InputError(
            f"unknown dialect {dialect!r}.{did_you_mean(dialect, DIALECTS)} The dialects are {', '.join(DIALECTS)}."
        )
    return SqlResult(tuple(_read(str(path), read_text(folder / path), known) for path in paths))


def _read(path: str, text: str, dialect: str) -> SqlFile:
    script = read_template(text, dialect)
    return SqlFile(
        path=path,
        reads=_dotted([*script.reads, *(name for view in script.views for name in view.reads)]),
        writes=_dotted([*script.writes, *(view.name for view in script.views)]),
        dynamic=bool(script.unknown),
        unknown=tuple(unknown.reason for unknown in script.unknown),
    )


def _dotted(names: Iterable[Name]) -> tuple[str, ...]:
    return tuple(sorted({".".join(name) for name in names}))
