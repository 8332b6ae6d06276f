"""Frames that stay in their database until they are saved: Spark's, Snowpark's and DuckDB's."""

from typing import Any

from dbt_lineage_guard.code.values import DATA, Opaque
from dbt_lineage_guard.model.evidence import Place

_FRAME = "data.frame"
_FROM_TABLES = {"query", "sql", "table"}
_FROM_ELSEWHERE = {
    *("createDataFrame", "create_dataframe", "from_df"),
    *("csv", "json", "parquet", "read_csv", "read_json", "read_parquet"),
}
_GIVE_ROWS = {"arrow", "collect", "df", "fetchall", "fetchdf", "fetchone", "pl", "toPandas", "to_df", "to_pandas"}
# functions.yml says what these write.
_SAVE = {
    *("create", "createOrReplaceTempView", "create_or_replace_temp_view", "insertInto", "insert_into"),
    *("saveAsTable", "save_as_table", "to_table", "writeTo"),
}
_SAVE_UNSEEN = {
    *("copy_into_table", "create_or_replace_dynamic_table", "create_or_replace_view", "create_view", "delete"),
    *("jdbc", "merge", "mergeInto", "save", "toTable", "to_view", "update"),
}


def frame_from(name: str, place: Place | None) -> Any:
    """What a method of a connection gives. A frame is no connection: its rows may be sent to another one."""
    has_frames = place and place.dialect in ("databricks", "duckdb", "snowflake", "spark")
    return Opaque(_FRAME, None, {"in": place}) if has_frames and name in _FROM_TABLES | _FROM_ELSEWHERE else DATA


def frame_call(callee: Opaque) -> Opaque | None:
    """What a call gives that makes or changes a frame and touches no table; None for any other call."""
    name = callee.path.rpartition(".")[2]
    if not _is_on_a_frame(callee):
        made = frame_from(name, callee.place) if name in _FROM_ELSEWHERE else DATA
        return None if made is DATA else made
    return None if name in _SAVE_UNSEEN else DATA if name in _GIVE_ROWS else Opaque(_FRAME, None, callee.made_with)


def saved_in(callee: Opaque) -> Place | None:
    return callee.made_with.get("in") if _is_on_a_frame(callee) and callee.path.rpartition(".")[2] in _SAVE else None


def saves_unseen(callee: Opaque) -> bool:
    return _is_on_a_frame(callee) and callee.path.rpartition(".")[2] in _SAVE_UNSEEN


def _is_on_a_frame(callee: Opaque) -> bool:
    return callee.path.startswith(f"{_FRAME}.")
