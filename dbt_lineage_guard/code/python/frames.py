"""Frames that stay in their database until they are saved: Spark's, Snowpark's and DuckDB's."""

from typing import Any

from dbt_lineage_guard.code.descriptions import built_in_function
from dbt_lineage_guard.code.python import described_calls, sessions, storage
from dbt_lineage_guard.code.python.connections import place_of_call
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import DATA, Opaque, as_text, options_of
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Place, SqlUse
from dbt_lineage_guard.model.unknowns import Unknown

_FRAME = "data.frame"
_HAVE_FRAMES = ("databricks", "duckdb", "snowflake", "spark")
_FILE_FORMATS = {
    "csv",
    "json",
    "orc",
    "parquet",
    "text",
    "read_csv",
    "read_json",
    "read_parquet",
    "to_csv",
    "to_parquet",
}
_FROM_TABLES = {"query", "sql", "table"}
_FROM_ROWS = {"createDataFrame", "create_dataframe", "from_df", "range"}
_GIVE_ROWS = {
    *("arrow", "collect", "count", "df", "fetchall", "fetchdf", "fetchone", "first", "isEmpty", "pl", "take"),
    *("toPandas", "to_df", "to_pandas"),
}
_SAVE_UNSEEN = {
    *("copy_into_table", "create_or_replace_dynamic_table", "create_or_replace_view", "create_view", "delete"),
    *("merge", "mergeInto", "start", "to_view", "update", "foreachBatch"),
}
# How `writeTo(table)` is finished.
_KINDS_OF_WRITE_TO = {
    **dict.fromkeys(("create", "replace", "createOrReplace"), "replace"),
    **dict.fromkeys(("overwrite", "overwritePartitions"), "merge"),
    "append": "append",
}


def frame_from(name: str, place: Place | None, session: int, **settings: Any) -> Any:
    """What a method of a connection gives. A frame is no connection: its rows may be sent to another one."""
    if place and place.dialect in _HAVE_FRAMES and name in _FROM_TABLES:
        return Opaque(_FRAME, None, {"in": place, **settings}, session)
    return DATA


def call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """NotImplemented unless the call makes, changes or saves a frame."""
    if callee.path.startswith(f"{_FRAME}."):
        return _on_a_frame(state, callee, name, args, kwargs)
    if not (callee.place and callee.place.dialect in _HAVE_FRAMES):
        return NotImplemented
    if ".read." in callee.path or ".readStream." in callee.path or name in _FILE_FORMATS:
        reader = Opaque(f"{_FRAME}.read.{name}", None, {"in": callee.place}, callee.session)
        return _on_a_frame(state, reader, name, args, kwargs)
    return frame_from("table", callee.place, callee.session) if name in _FROM_ROWS else NotImplemented


def _on_a_frame(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    settings, steps = dict(callee.made_with), callee.path.split(".")[2:-1]
    side = (
        "read"
        if "read" in steps
        else "write"
        if {"write", "writeStream"} & {*steps} or name.startswith("to_")
        else None
    )
    connection = Opaque(f"frame.{name}", settings.get("in"), session=callee.session)
    first = args[0] if args else next(iter(kwargs.values()), None)
    if name in ("mode", "format", "writeTo", "option", "options", "schema", "partitionBy", "bucketBy", "using"):
        settings |= (
            {as_text(first): args[1]}
            if name == "option" and args[1:]
            else kwargs
            if name == "options"
            else {name: first}
        )
        return Opaque(f"{_FRAME}.{side}" if side else _FRAME, None, settings, callee.session)
    if "writeTo" in settings and name in _KINDS_OF_WRITE_TO:
        entry = Description(writes="{0}", write_kind=_KINDS_OF_WRITE_TO[name])
        return described_calls.apply_entry(state, entry, [settings["writeTo"]], {}, connection)
    if side and name in (*_FILE_FORMATS, "load", "save", "jdbc"):
        _note_elsewhere(state, side, name, args, settings | kwargs)
    elif name in _SAVE_UNSEEN:
        state.clues.append(Unknown("not-followed", f"it calls {name} on a data frame, whose tables cannot be seen"))
    elif name not in ("execute", "query") and (described := built_in_function(connection.path)):
        mode = {"mode": settings["mode"]} if "mode" in settings else {}
        described_calls.apply_entry(state, described, args, mode | kwargs, connection)
    if name in _GIVE_ROWS:
        return DATA
    kept = settings if "writeTo" in settings else {"in": settings.get("in")}
    return Opaque(_FRAME, None, kept, callee.session)


def _note_elsewhere(state: State, side: Any, name: str, args: list[Any], settings: dict[str, Any]) -> None:
    """Notes the files, or the table in another database, that a frame is read from or saved to."""
    if name == "jdbc":
        settings = settings | dict(zip(("url", "table", "mode"), args, strict=False))
    source = "jdbc" if name == "jdbc" else as_text(settings.get("format", ""))
    if not any(word in source for word in ("jdbc", "bigquery", "snowflake", "redshift")):
        for path in args[:1] or [settings.get("path")]:
            storage.note_any_location(state, path, side)
        return
    url = settings.get("url")
    url = url.removeprefix("jdbc:") if isinstance(url, str) else url
    place = place_of_call(None, f"{source}.connect", [url], {}) or Place()
    connection = Opaque("frame.load", place)
    table = settings.get("dbtable", settings.get("table", args[0] if args else DATA))
    if "query" in settings or as_text(table).lstrip().startswith("("):
        queries = options_of(settings.get("query") or f"SELECT * FROM {as_text(table)}")
        sessions.note_uses(state, [SqlUse(as_text(query), place) for query in queries], connection, [], {})
    else:
        entry = Description(reads="{0}") if side == "read" else Description(writes="{0}", write_kind="{mode?}")
        described_calls.apply_entry(state, entry, [table], {"mode": settings.get("mode")}, connection)
