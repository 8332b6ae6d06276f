"""Learns which columns tables have from the queries themselves, since most sources have no catalog."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from dbt_lineage_guard.code.sql.joins.keys import Select, Source
from dbt_lineage_guard.features.relationships.entities.naming import abbreviates, prefix_of
from dbt_lineage_guard.model.names import Relation

# How many of a query's bare columns must have a short prefix before prefixes are taken to name tables.
_PREFIXED_SHARE = 0.8


def named_source(sources: Sequence[Source], qualifier: str) -> int | None:
    exact = (index for index, source in enumerate(sources) if source.alias == qualifier)
    ending = (
        index
        for index, source in enumerate(sources)
        if source.alias.endswith(f".{qualifier}") or qualifier.endswith(f".{source.alias}")
    )
    found = next(exact, None)
    return next(ending, None) if found is None else found


def columns_seen(selects: Iterable[Select]) -> Iterator[tuple[Relation, str]]:
    """Each column that can only be one table's."""
    for select in selects:
        sources, aliases = select.sources, _aliases(select)
        found = [(source, name) for source in sources for name in source.using]
        found += [(sources[0], name) for name in sources[1].using] if len(sources) > 1 else []
        for ref in select.mentions:
            if ref.qualifier and (index := named_source(sources, ref.qualifier)) is not None:
                found.append((sources[index], ref.name))
            elif not ref.qualifier and len(sources) == 1 and not select.outer and ref.name not in aliases:
                found.append((sources[0], ref.name))
        yield from ((table, name) for source, name in found if (table := _table_behind(source, name)))


def table_prefixes(selects: Iterable[Select], seen: Mapping[Relation, set[str]]) -> dict[Relation, str]:
    """Some schemas start every column with its table's initials, and their queries qualify nothing."""
    claims = {
        (prefix, frozenset(table for table in tables if abbreviates(prefix, table.name)))
        for select in selects
        for prefix, tables in _prefixes_in(select)
    }
    owners: dict[Relation, str] = {}
    while True:
        settled: dict[Relation, set[str]] = {}
        for prefix, tables in claims:
            free = [table for table in tables if owners.get(table, prefix) == prefix]
            free = [table for table in free if all(prefix_of(name) == prefix for name in seen.get(table, ()))]
            if len(free) == 1 and free[0] not in owners:
                settled.setdefault(free[0], set()).add(prefix)
        agreed = {table: prefixes.pop() for table, prefixes in settled.items() if len(prefixes) == 1}
        if not agreed:
            return owners
        owners |= agreed


def _prefixes_in(select: Select) -> Iterator[tuple[str, list[Relation]]]:
    sources, scope = [], select
    while True:
        sources += scope.sources
        if scope.outer is None:
            break
        scope = scope.outer
    explained = _aliases(select).union(*(source.renames for source in sources))
    explained.update(
        output.name for source in sources if isinstance(source.rows, Select) for output in source.rows.outputs
    )
    prefixes = [prefix_of(ref.name) for ref in select.mentions if not ref.qualifier and ref.name not in explained]
    distinct = set(filter(None, prefixes))
    if len(distinct) > 1 and len(list(filter(None, prefixes))) >= _PREFIXED_SHARE * len(prefixes):
        tables = [table for source in sources if (table := _table_behind(source, ""))]
        yield from ((prefix, tables) for prefix in distinct)


def _aliases(select: Select) -> set[str]:
    return {output.name for output in select.outputs if output.ref is None or output.ref.name != output.name}


def _table_behind(source: Source, name: str) -> Relation | None:
    """Through any number of `select * from ...`."""
    while isinstance(rows := source.rows, Select) and not source.renames:
        if len(rows.sources) != 1 or not rows.stars or any(output.name == name for output in rows.outputs):
            return None
        source = rows.sources[0]
    return source.rows if isinstance(source.rows, Relation) and not source.renames else None
