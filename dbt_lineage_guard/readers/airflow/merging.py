"""Puts together what the DAG files gave, each in its own process."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.model.airflow import Location, ProbedDag
from dbt_lineage_guard.model.export import Assumption, DagExport, LoadFailure, SourceModule
from dbt_lineage_guard.model.names import UNKNOWN

_UNKNOWN_VALUE = {"$": "unknown"}
_BUILDS_A_NAME = re.compile(r"""Variable\.get\(\s*(?:key\s*=\s*)?(?:f["']|[^,)]*(?:[+%]|\.(?:format|upper|lower)\())""")
# Each file's part adds to these. Where two name the same key, they hold the same.
_MAPPINGS = ("clocks", "files", "stage", "digests", "uncached")


def merged(common: DagExport, by_file: Mapping[str, DagExport]) -> DagExport:
    """`common` is what belongs to no one file."""
    parts = [*by_file.values(), common]
    dags, duplicates = _dags_of(by_file)
    import_names = _first_of(part.import_names for part in parts)
    assumptions = _assumptions_of(parts)
    failures = [*duplicates, *(failure for part in parts for failure in part.failures)]
    modules = _modules_of(parts, import_names)
    return replace(
        common,
        dags=dags,
        modules=modules,
        variables=_needed(common.variables, dags, modules),
        import_names=import_names,
        failures=tuple(sorted(failures, key=lambda failure: failure.location)),
        assumptions=assumptions,
        unset_variables=tuple(
            sorted({asked.name for asked in assumptions if asked.kind == "variable" and asked.default is None})
        ),
        **{field: _first_of(getattr(part, field) for part in parts) for field in _MAPPINGS},
    )


def _needed(
    variables: dict[str, Any], dags: Iterable[ProbedDag], modules: Mapping[str, SourceModule]
) -> dict[str, Any]:
    """The Variables that a task's Python may ask for. Templates have been rendered already."""
    if not variables or any(_BUILDS_A_NAME.search(module.source) for module in modules.values()):
        return variables
    code = msgspec.json.encode([[task.instances for dag in dags for task in dag.tasks], list(modules.values())])
    return {name: value for name, value in variables.items() if msgspec.json.encode(name)[1:-1] in code}


def _first_of(mappings: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for mapping in reversed(list(mappings)):
        found.update(mapping)
    return dict(sorted(found.items()))


def _dags_of(by_file: Mapping[str, DagExport]) -> tuple[tuple[ProbedDag, ...], list[LoadFailure]]:
    """A DAG that one file imports from another is no duplicate."""
    dags: dict[str, ProbedDag] = {}
    duplicates: dict[str, LoadFailure] = {}
    for path, part in by_file.items():
        for dag in part.dags:
            first = dags.setdefault(dag.id, dag)
            if first.location != dag.location and (first.tasks or dag.tasks) and not part.failures:
                cause = f"the DAG id {dag.id} is already used in {first.location.path}"
                hint = "Give it another id, or name one of the files in .airflowignore."
                duplicates.setdefault(path, LoadFailure(Location(path), cause, hint))
    return tuple(dags[key] for key in sorted(dags)), list(duplicates.values())


def _modules_of(parts: list[DagExport], import_names: Mapping[str, str]) -> dict[str, SourceModule]:
    modules: dict[str, SourceModule] = {}
    for part in parts:
        own_names = {name: path for name, path in part.import_names.items() if import_names[name] != path}
        for path, module in part.modules.items():
            module = replace(module, import_names=own_names)
            modules[path] = _both(modules[path], module) if path in modules else module
    return dict(sorted(modules.items()))


def _both(first: SourceModule, second: SourceModule) -> SourceModule:
    """A value that two DAG files left different is unknown."""
    values = dict(first.values)
    for name, value in second.values.items():
        values[name] = value if values.get(name, value) == value else _UNKNOWN_VALUE
    # One of the files may have shown a value in it to be secret.
    source = max(first.source, second.source, key=lambda text: text.count(UNKNOWN))
    return replace(first, source=source, values=values, import_names=second.import_names | first.import_names)


def _assumptions_of(parts: list[DagExport]) -> tuple[Assumption, ...]:
    alike: dict[tuple[str, str, str], list[Assumption]] = {}
    found_at = {location for part in parts for location in part.found_at}
    for part in parts:
        for asked in part.assumptions:
            # A helper that finds such a file for other DAGs takes it as optional. A failure is reported as such.
            is_optional = asked.kind == "file" and asked.location in found_at and "manifest" not in asked.name
            if (is_optional and asked.dags) or (part.failures and not asked.production_value):
                asked = replace(asked, is_essential=False)
            alike.setdefault((asked.kind, asked.name, repr(asked.default)), []).append(asked)
    return tuple(_joined(alike[key] for key in sorted(alike)))


def _joined(groups: Iterable[list[Assumption]]) -> Iterator[Assumption]:
    for group in groups:
        gravest = max(group, key=lambda asked: asked.is_essential)
        yield replace(gravest, dags=tuple(sorted({dag for asked in group for dag in asked.dags})))
