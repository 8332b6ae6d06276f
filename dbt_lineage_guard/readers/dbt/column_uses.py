"""What names a model's columns in a manifest, outside SQL: tests, contracts, configuration and the semantic layer."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

# A generic test's arguments that hold values or other models, and none of the tested model's columns.
_NOT_COLUMNS = ("model", "to", "field", "values", "compare_model", "compare_column_name", "to_condition")
_CONFIG_WITH_COLUMNS = (
    *("unique_key", "event_time", "partition_by", "cluster_by", "sort", "dist", "indexes"),
    *("check_cols", "updated_at", "merge_update_columns"),
)
_FILTERED_BY = re.compile(r"""(?:Dimension|Entity)\(\s*\\?['"](?:\w+__)?(\w+)""")
_PERSONAL = re.compile(r"(?<![a-z])(pii|phi|personal|gdpr|sensitive)(?![a-z])", re.IGNORECASE)
_DENIAL = re.compile(r"\b(no|non|not)[-_ ]", re.IGNORECASE)
_AGGREGATION = "metric_aggregation_params"
_Json = dict[str, Any]


class NodeDetails(Struct):
    name: str = ""
    description: str = ""
    columns: _Json | None = None
    config: _Json | None = None
    column_name: str | None = None
    test_metadata: _Json | None = None
    loaded_at_field: str | None = None


class Details(Struct):
    nodes: dict[str, NodeDetails] = {}
    sources: dict[str, NodeDetails] = {}
    unit_tests: dict[str, _Json] | None = None
    semantic_models: dict[str, _Json] | None = None
    metrics: dict[str, _Json] | None = None
    saved_queries: dict[str, _Json] | None = None


class SemanticUse(NamedTuple):
    """A semantic model, a metric or a saved query, and the name in it that needs the column."""

    id: str
    through: str


def read_details(manifest: bytes) -> Details:
    return msgspec.json.decode(manifest, type=Details)


def personal_columns(node: NodeDetails) -> Iterator[str]:
    """Those with a tag or a `meta` entry such as `pii`, `contains_pii: true` or `class: personal`."""
    for name, column in (node.columns or {}).items():
        config = column.get("config") or {}
        meta = {**(column.get("meta") or {}), **(config.get("meta") or {})}
        labels = [*(column.get("tags") or ()), *(config.get("tags") or ())]
        labels += [f"{key} {value}" for key, value in meta.items() if str(value).lower() not in ("false", "no", "none")]
        if any(_PERSONAL.search(label) and not _DENIAL.search(label) for label in labels):
            yield name.lower()


def names_column(value: Any, column: str) -> bool:
    """Whether SQL, or a list or a mapping of it, holds the name outside a string."""
    if isinstance(value, dict):
        return any(names_column(item, column) for item in value.values())
    if isinstance(value, list):
        return any(names_column(item, column) for item in value)
    code = re.sub(r"'[^']*'", "", value) if isinstance(value, str) else ""
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?![\w(])", code, re.IGNORECASE))


def generic_test_names(test: NodeDetails, column: str, *, in_its_own_model: bool) -> bool:
    """Whether a generic test names a column of the model that it tests, or else of the one that it compares with."""
    arguments = (test.test_metadata or {}).get("kwargs") or {}
    if not in_its_own_model:
        return names_column([arguments.get(key) for key in ("field", "compare_column_name", "to_condition")], column)
    own = [value for key, value in arguments.items() if key not in _NOT_COLUMNS]
    return names_column([test.column_name, (test.config or {}).get("where"), *own], column)


def setting_naming(node: NodeDetails, column: str) -> str | None:
    """The part of a node's YAML or configuration that needs a column of its own table."""
    config = node.config or {}
    if (config.get("contract") or {}).get("enforced") and column in map(str.lower, node.columns or ()):
        return "contract"
    if names_column([node.loaded_at_field, config.get("loaded_at_field")], column):
        return "loaded_at_field"
    return next((key for key in _CONFIG_WITH_COLUMNS if names_column(config.get(key), column)), None)


def unit_test_names(unit_test: _Json, model: str, column: str) -> bool:
    """Whether its rows for a model, given or expected, have the column."""
    tables = [
        given
        for given in unit_test.get("given") or ()
        if re.search(rf"""['"]{re.escape(model)}['"]""", given.get("input", ""))
    ]
    tables += [unit_test.get("expect") or {}] if unit_test.get("model") == model else []
    rows = (row for table in tables if isinstance(table.get("rows"), list) for row in table["rows"])
    return any(column in map(str.lower, row) for row in rows)


def semantic_uses(details: Details, columns: Mapping[str, Collection[str]]) -> Iterator[SemanticUse]:
    """What rests on some columns, which are given by their models' ids. `*` stands for all of a model's."""
    measures, groupings = set[str](), set[str]()
    for key, model in (details.semantic_models or {}).items():
        model = model | {"measures": [*(model.get("measures") or ()), *_own_metrics(model, details.metrics or {})]}
        affected = [column for parent in _parents(model) for column in columns.get(parent, ())]
        used = {
            section: [part["name"] for part in model.get(section) or () if _needs_any(part, affected)]
            for section in ("measures", "dimensions", "entities")
        }
        groupings.update(used["dimensions"], used["entities"])
        usual_time = (model.get("defaults") or {}).get("agg_time_dimension")
        # Every query of a measure goes by its time dimension.
        timed = [
            part["name"]
            for part in model.get("measures") or ()
            if (part.get("agg_time_dimension") or usual_time) in used["dimensions"]
        ]
        measures.update(used["measures"], timed)
        if names := [name for own in used.values() for name in own]:
            yield SemanticUse(key, names[0])
    metrics = _metrics_using(details.metrics or {}, measures, groupings)
    yield from (SemanticUse(key, through) for key, through in metrics.items())
    for key, query in (details.saved_queries or {}).items():
        through = [
            *(parent.rpartition(".")[2] for parent in _parents(query) if parent in metrics),
            *_filters(query, groupings),
        ]
        if through:
            yield SemanticUse(key, through[0])


def _own_metrics(model: _Json, metrics: Mapping[str, _Json]) -> Iterator[_Json]:
    """As measures. From dbt 1.12 on, a metric can aggregate a model's column itself."""
    for metric in metrics.values():
        parameters = metric.get("type_params") or {}
        aggregation = parameters.get(_AGGREGATION) or {}
        if aggregation.get("semantic_model") == model.get("name"):
            yield aggregation | {"name": metric["name"], "expr": parameters.get("expr")}


def _metrics_using(metrics: Mapping[str, _Json], measures: set[str], groupings: set[str]) -> dict[str, str]:
    found = {}
    for key, metric in metrics.items():
        parameters = metric.get("type_params") or {}
        inputs = [metric] if parameters.get(_AGGREGATION) else parameters.get("input_measures") or ()
        if through := [*(part["name"] for part in inputs if part["name"] in measures), *_filters(metric, groupings)]:
            found[key] = through[0]
    pending = list(found)
    for used in pending:
        for key, metric in metrics.items():
            if key not in found and used in _parents(metric):
                found[key] = metrics[used]["name"]
                pending.append(key)
    return found


def _parents(entry: _Json) -> list[str]:
    return list((entry.get("depends_on") or {}).get("nodes") or ())


def _needs_any(part: _Json, columns: Collection[str]) -> bool:
    return any(column == "*" or names_column(part.get("expr") or part["name"], column) for column in columns)


def _filters(entry: _Json, groupings: set[str]) -> list[str]:
    return [name for name in _FILTERED_BY.findall(msgspec.json.encode(entry).decode()) if name in groupings]
