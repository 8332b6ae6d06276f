"""Each tool's answer, as short text."""

import textwrap
from collections.abc import Iterator

from click import unstyle
from msgspec.structs import replace

from dbt_lineage_guard import api
from dbt_lineage_guard.agent.project import Revision, WatchedProject
from dbt_lineage_guard.features.check.causes_text import check_text
from dbt_lineage_guard.features.impact.results import Event
from dbt_lineage_guard.features.impact.steps import impact
from dbt_lineage_guard.features.impact.text import impact_text
from dbt_lineage_guard.features.relationships.questions import path_between, table_names
from dbt_lineage_guard.features.relationships.text import path_text
from dbt_lineage_guard.graphs.data import DataGraph
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.known_columns import artifacts_named
from dbt_lineage_guard.readers.dbt.catalog import read_column_types
from dbt_lineage_guard.readers.dbt.column_uses import NodeDetails, read_details

_MOST_COLUMNS, _MOST_JOINS, _LONGEST_DESCRIPTION = 120, 25, 200


def table_answer(typed: str, revision: Revision) -> str:
    loaded, graph = revision.loaded, revision.survey.graph
    relation, pipeline = table_names(loaded, revision.survey).find(typed, "table"), loaded.assembled.pipeline
    details, types = _described(relation, revision)
    lines = [f"{relation} ({pipeline.views[relation].kind if relation in pipeline.views else 'table'})"]
    lines += [_brief(details.description)] if details.description else []
    if writers := DataGraph(pipeline).writers(relation):
        lines.append(f"written by: {', '.join(writers[:5])}")
    lines += [f"unique: {', '.join(sorted(key.columns))}" for key in graph.judge.keys(relation) if key.columns]
    lines += _limited("columns", list(_column_lines(relation, details, types, revision)), _MOST_COLUMNS)
    links = (link.described for link in graph.links if relation in (link.left.key.relation, link.right.key.relation))
    joins = [f"{link.left} = {link.right} ({link.cardinality})" for link in links if not link.is_suspect]
    return "\n".join([*lines, *_limited("joins", joins, _MOST_JOINS)])


def _described(relation: Relation, revision: Revision) -> tuple[NodeDetails, dict[str, str]]:
    """What dbt's YAML says of a table, and the types that the warehouse reported."""
    loaded = revision.loaded
    catalogs = artifacts_named("catalog.json", loaded.workspace, loaded.opened)
    for lineage, opened, catalog in zip(loaded.assembled.lineages, loaded.opened, catalogs, strict=True):
        if key := next((key for key, own in lineage.relations.items() if own == relation), None):
            details = read_details(opened.data)
            return details.nodes.get(key) or details.sources[key], read_column_types(catalog, key) if catalog else {}
    return NodeDetails(), {}


def _column_lines(relation: Relation, details: NodeDetails, types: dict[str, str], revision: Revision) -> Iterator[str]:
    documented = {name.lower(): column for name, column in (details.columns or {}).items()}
    for name in dict.fromkeys([*revision.columns_of(relation), *types, *documented]):
        column = documented.get(name, {})
        description = _brief(column.get("description") or "")
        yield " ".join(
            filter(None, [name, types.get(name) or column.get("data_type"), description and f"- {description}"])
        )


def _brief(description: str) -> str:
    return textwrap.shorten(description, _LONGEST_DESCRIPTION, placeholder="…")


def _limited(title: str, rows: list[str], most: int) -> list[str]:
    more = [f"and {len(rows) - most} more"] if len(rows) > most else []
    return [f"{title}:", *(f"  {row}" for row in (*rows[:most], *more))] if rows else [f"{title}: none known"]


def join_path_answer(start: str, end: str, revision: Revision) -> str:
    dialect = revision.loaded.assembled.namespaces.of(Place()).dialect
    return path_text(path_between(start, end, revision.loaded, revision.survey, dialect))


def impact_answer(target: str, event: Event | None, revision: Revision) -> str:
    result = impact(revision.loaded, target, event)
    return unstyle(impact_text(replace(result, coverage=_safe_to_show(result.coverage, revision))))


def check_answer(base: str | None, project: WatchedProject) -> str:
    result = api.check(project.folder, base=base, airflow_python=project.airflow_python, use_cache=project.use_cache)
    verdict = {0: "PASSED", 1: "FAILED", 3: "INCOMPLETE"}[result.exit_status()]
    coverage = _safe_to_show(result.coverage, project.current())
    return f"{verdict}\n{unstyle(check_text(replace(result, coverage=coverage)))}"


def _safe_to_show(coverage: Coverage, revision: Revision) -> Coverage:
    """A DAG file's error may quote a value that only the file knows to be secret."""
    return replace(coverage, failed_files=tuple(map(revision.redactor.failure, coverage.failed_files)))
