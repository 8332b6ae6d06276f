"""GDAL's `ogr2ogr` and `ogrinfo`, which copy between files and PostgreSQL."""

import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

# An option -> how many values follow it. Any other option is a flag.
_VALUES = {
    **dict.fromkeys(("-f", "-of", "-if", "-nln", "-nlt", "-sql", "-dialect", "-where", "-select", "-lco", "-dsco"), 1),
    **dict.fromkeys(("-oo", "-doo", "-a_srs", "-s_srs", "-t_srs", "-ct", "-dim", "-gt", "-limit", "-fid", "-mo"), 1),
    **dict.fromkeys(("-simplify", "-segmentize", "-fieldtypetostring", "-mapfieldtype", "-fieldmap", "-geomfield"), 1),
    **dict.fromkeys(("-clipsrc", "-clipdst", "-spat_srs", "-zfield", "-xyres", "--debug"), 1),
    "--config": 2,
    "-spat": 4,
}
_OTHER_DATABASE = re.compile(r"(?i)(mysql|mssql|oci|odbc|hana|bigquery):")


def gdal_clues(program: str, arguments: Sequence[str]) -> Iterator[Clue]:
    options, positional = _split(arguments)
    # ogrinfo has only a source.
    target, source, *layers = [*([""] if program == "ogrinfo" else []), *positional, "", ""]
    layers = [layer for layer in layers if layer]
    to_database = _is_postgres(target) or options.get("-f", options.get("-of", "")).lower() == "postgresql"
    if not source or any(map(_OTHER_DATABASE.match, positional)):
        yield Unknown("not-followed", f"it runs {program} in a way that does not show its tables")
        return
    if _is_postgres(source) and "-sql" in options:
        yield SqlUse(options["-sql"], _place(source))
    elif _is_postgres(source) and layers:
        yield from (TableUse(layer, "read", _place(source)) for layer in layers)
    elif _is_postgres(source) or (_may_be_anything(source) and not to_database):
        yield Unknown("run-time", f"what {program} reads is only known at run time")
    if to_database and (names := [options["-nln"]] if "-nln" in options else layers):
        place = _place(target, options.get("schema"))
        yield from (TableUse(name, "write", place) for name in names)
    elif to_database or _may_be_anything(target):
        yield Unknown("run-time", f"the tables that {program} writes are named by its input, or only known at run time")


def _split(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    options: dict[str, str] = {}
    positional = []
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("-"):
            positional.append(argument)
            continue
        values = [next(remaining, "") for _ in range(_VALUES.get(argument.lower(), 0))]
        options[argument.lower()] = values[0] if values else ""
        if argument == "-lco" and values[0].lower().startswith("schema="):
            options["schema"] = values[0].partition("=")[2]
    return options, positional


def _is_postgres(source: str) -> bool:
    return source.lower().startswith(("pg:", "postgresql://"))


def _may_be_anything(source: str) -> bool:
    return is_unknown(source) and not re.search(r"/|\.\w+$", source)


def _place(source: str, schema: str | None = None) -> Place:
    database = re.search(r"(?:dbname=['\"]?|://[^/]*/)([\w-]+)", source)
    active = re.search(r"active_schema=['\"]?(\w+)", source)
    name = database[1] if database and not is_unknown(database[1]) else None
    return Place(None, "postgres", name, schema or (active[1] if active else None))
