"""The query of a sensor that waits for a table to be fresh."""

import re

from dbt_lineage_guard.model.names import DIALECTS, Relation
from dbt_lineage_guard.model.tables import Freshness

# Measured from the end of the run's interval, so that a retry or a backfill asks the same question.
_DUE = "(data_interval_end | default(None) or dag_run.run_after)"
_WITH_ZONE = {
    "bigquery": ("timestamp(max({column}))", "timestamp('{time}+00:00')"),
    "snowflake": ("max({column})", "cast('{time} +00:00' as timestamp_tz)"),
    **dict.fromkeys(("duckdb", "postgres", "redshift"), ("max({column})", "cast('{time}+00:00' as timestamptz)")),
    **dict.fromkeys(("databricks", "spark"), ("max({column})", "timestamp '{time}+00:00'")),
    **dict.fromkeys(("athena", "presto", "trino"), ("max({column})", "timestamp '{time} UTC'")),
    "oracle": ("max({column})", "timestamp '{time} +00:00'"),
}
_QUOTES = {**dict.fromkeys(("bigquery", "databricks", "hive", "mysql", "spark"), "``"), "tsql": "[]"}


def freshness_query(relation: Relation, freshness: Freshness) -> list[str]:
    """A Jinja template for Airflow, in pieces that each fit a line."""
    dialect = freshness.dialect
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", freshness.loaded_at, re.ASCII)
    column = freshness.loaded_at if is_plain else _quoted(freshness.loaded_at.strip('"`'), dialect)
    # Only these engines can name another database than the connection's.
    has_database = DIALECTS[dialect].has_databases and dialect not in ("postgres", "sqlite")
    parts = (relation.database if has_database else "", relation.schema, relation.name)
    table = ".".join(_quoted(part, dialect) for part in parts if part)
    newest, limit = _WITH_ZONE.get(dialect, ("max({column})", "'{time}'"))
    before, after = limit.split("{time}")
    return [
        f"{{% set due = {_DUE} %}}",
        f"{{% set limit = due.astimezone(macros.dateutil.tz.UTC) - macros.timedelta(seconds={freshness.seconds}) %}}",
        f"select case when {newest.format(column=as_template_text(column))} >= ",
        f"{before}{{{{ limit.strftime('%Y-%m-%d %H:%M:%S') }}}}{after} then 1 else 0 end ",
        f"from {as_template_text(table)}",
    ]


def _quoted(name: str, dialect: str) -> str:
    opening, closing = tuple(_QUOTES.get(dialect, '""'))
    escaped = (
        name.replace("\\", "\\\\").replace("`", "\\`") if dialect == "bigquery" else name.replace(closing, closing * 2)
    )
    return f"{opening}{escaped}{closing}"


def as_template_text(text: str) -> str:
    """Airflow renders these arguments, and a name must not become a tag."""
    return text.replace("{", "{{ '{' }}")
