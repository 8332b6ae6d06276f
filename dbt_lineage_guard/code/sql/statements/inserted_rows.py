"""The slice and the days of the rows that a statement adds to a table."""

from collections.abc import Sequence

from dbt_lineage_guard.code.sql.statements.effects import ColumnValues, Effect, Write, reads_in, result_in
from dbt_lineage_guard.code.sql.statements.filters import days_in_columns, slice_of
from dbt_lineage_guard.model.access import ANY_DAYS, Days, days_around


def with_rows(
    write: Write, query: Sequence[Effect], listed: Sequence[str] = (), partition: Sequence[ColumnValues] = ()
) -> Write:
    """`listed` are the columns that the statement names, and `partition` those that it gives a value."""
    result = result_in(query)
    columns = list(result.columns)
    if listed and result.is_in_order:
        columns = [column._replace(name=name) for name, column in zip(listed, columns, strict=False)]
    elif listed:
        columns = [column._replace(name="") for column in columns]
    days = days_in_columns(partition) or days_in_columns(columns) or _days_of_sources(query)
    return write._replace(slice=slice_of([*columns, *partition]), days=days)


def _days_of_sources(query: Sequence[Effect]) -> Days | None:
    """What is made from one day's rows is of that day. What is made from a longer span may be of any."""
    dated = [read.days for read in reads_in(query) if read.days]
    span = days_around([days for days in dated if days != ANY_DAYS])
    return span if span and span.first == span.last else ANY_DAYS if dated else None
