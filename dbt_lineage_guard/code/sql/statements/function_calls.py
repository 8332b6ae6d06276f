"""What a function call in a syntax tree reads: a table or a file that it names, or whatever its body does."""

import re

from sqlglot import exp

from dbt_lineage_guard.code.sql.statements.effects import Effect, Read
from dbt_lineage_guard.code.sql.statements.functions import Position, call_of
from dbt_lineage_guard.code.sql.statements.spelled_names import locations_in, name_in
from dbt_lineage_guard.code.sql.statements.table_names import name_from_value
from dbt_lineage_guard.model.names import Name, fold, parse_name
from dbt_lineage_guard.model.unknowns import UNKNOWN_LOCATION, Unknown

# Functions whose first argument is a table's name, a query or a path, as text.
_TAKE_A_NAME = {"query_table", "table_changes"}
_TAKE_A_QUERY = {"crosstab", "query", "to_query"}
_TAKE_A_PATH = re.compile(r"read_\w+|(parquet|delta|iceberg)_scan|st_read|cloud_files|s3|gcs")
_CLICKHOUSE_LOOKUPS = re.compile(r"dict(get\w*|has|isin)|joinget(ornull)?")
FILE_READERS = (exp.ReadCSV, exp.ReadParquet)


def query_in(call: exp.Expr) -> str | None:
    """The query that a function in the place of a table is given as text."""
    first = next(iter(call.expressions), None)
    is_text = isinstance(first, (exp.Literal, exp.RawString, exp.Heredoc))
    takes_one = call.name.lower() in _TAKE_A_QUERY and _position(call) == "table" and len(_name(call, "generic")) == 1
    return first.name if first and is_text and takes_one else None


def call_effects(call: exp.Expr, dialect: str) -> list[Effect]:
    if isinstance(call, FILE_READERS):
        return _files(call.this or call.expressions[0], dialect)
    name, position, first = _name(call, dialect), _position(call), next(iter(call.expressions), None)
    if not name:
        return [Unknown("not-followed", "it calls a function whose name is incomplete")]
    own = name[0].lower() if len(name) == 1 else ""
    if first and dialect == "clickhouse" and _CLICKHOUSE_LOOKUPS.fullmatch(own):
        return [Read(_looked_up(first, dialect))]
    if first and position == "table":
        if own in _TAKE_A_NAME and isinstance(first, exp.Literal):
            return [Read(name_in(first.name, dialect))]
        if own == "exclude_columns":
            return [Unknown("not-followed", "it passes a table to exclude_columns()")]
        if _TAKE_A_PATH.fullmatch(own) and dialect not in ("postgres", "redshift", "snowflake"):
            return _files(_named_url(call) or first, dialect)
    return list(call_of(name, position, dialect, len(call.expressions)))


def _files(argument: exp.Expr, dialect: str) -> list[Effect]:
    paths = argument.expressions if isinstance(argument, exp.Array) else [argument]
    reads: list[Effect] = [Read(name) for path in paths if path.is_string for name in locations_in(path.name, dialect)]
    return reads if all(path.is_string for path in paths) else [*reads, UNKNOWN_LOCATION]


def _named_url(call: exp.Expr) -> exp.Expr | None:
    """ClickHouse's `s3(credentials, url='...')`."""
    named = (argument for argument in call.expressions if isinstance(argument, exp.EQ))
    return next((argument.expression for argument in named if argument.this.name.lower() == "url"), None)


def _looked_up(argument: exp.Expr, dialect: str) -> Name:
    if isinstance(argument, exp.Column):
        return tuple(part.name for part in argument.parts)
    return name_from_value(argument, dialect)


def _name(call: exp.Expr, dialect: str) -> Name:
    """With its schema, which the tree keeps in the nodes above it. Empty if a part is missing."""
    parts: list[object] = [call.this]
    node = call
    if isinstance(node.parent, exp.Dot) and node.arg_key == "expression":
        node = node.parent
        owner = node.this
        if not isinstance(owner, exp.Expr):
            return ()
        pieces = _pieces(owner)
        # After anything but a name it is a method, as in DuckDB's `'a'.upper()`.
        parts[:0] = pieces if all(isinstance(piece, exp.Identifier) for piece in pieces) else []
    if isinstance(node.parent, exp.Table) and node.arg_key == "this":
        parts[:0] = filter(None, map(node.parent.args.get, ("catalog", "db")))
    name = tuple(
        fold(part.name, dialect, quoted=bool(part.args.get("quoted")))
        if isinstance(part, exp.Expr)
        else fold(str(part), dialect)
        for part in parts
    )
    return parse_name(".".join(name), dialect) if dialect == "bigquery" else name


def _pieces(owner: exp.Expr) -> list[exp.Expr]:
    """`Dot.parts` would leave out a first part that is a bare name."""
    if isinstance(owner, exp.Dot):
        return [piece for child in owner.iter_expressions() for piece in _pieces(child)]
    return list(owner.parts) if isinstance(owner, exp.Column) else [owner]


def _position(call: exp.Expr) -> Position:
    node = call.parent if isinstance(call.parent, exp.Dot) and call.arg_key == "expression" else call
    holder = node.parent
    if isinstance(holder, (exp.Table, exp.TableFromRows, exp.Lateral)) and node.arg_key == "this":
        return "expression" if holder.args.get("view") else "table"
    item = holder if isinstance(holder, exp.Alias) else node
    select = item.parent
    # `SELECT refresh_everything()` is how some databases call a procedure.
    is_whole = isinstance(select, exp.Select) and select.parent is None and item.arg_key == "expressions"
    return "statement" if select and is_whole and not select.find(exp.Table) else "expression"
