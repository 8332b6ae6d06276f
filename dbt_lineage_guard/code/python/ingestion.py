"""dlt, which loads what a resource yields into the tables of a pipeline's dataset."""

from collections.abc import Iterator
from typing import Any

from dbt_lineage_guard.code.python import calls, described_calls
from dbt_lineage_guard.code.python.containers import possible_items
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import DATA, Function, Imitation, Opaque, as_text, options_of
from dbt_lineage_guard.model.entries import Description

_RESOURCE, _PIPELINE = "dlt.Resource", "dlt.Pipeline"
_LOAD = Description(writes="{dataset}.{table}", dialect="{destination?}", write_kind=("{write_disposition?}", "append"))


def as_resource(state: State, function: Function, decorator: Opaque) -> Imitation:
    """What `@dlt.resource` or `@dlt.source` makes of a function."""

    def make(args: list[Any], kwargs: dict[str, Any]) -> Any:
        rows = calls.call(state, function, args, kwargs)
        name = decorator.made_with.get("name", getattr(function.node, "name", DATA))
        return rows if decorator.path == "dlt.source" else Opaque(_RESOURCE, None, {"name": name} | decorator.made_with)

    return Imitation(make)


def call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if not callee.path.startswith("dlt."):
        return NotImplemented
    if callee.path == "dlt.pipeline":
        return Opaque(_PIPELINE, None, dict(zip(("pipeline_name",), args, strict=False)) | kwargs)
    if callee.path in ("dlt.resource", "dlt.source", "dlt.transformer"):
        return Opaque(_RESOURCE if args else callee.path, None, kwargs)
    if callee.path.startswith(("dlt.destinations.", "dlt.secrets", "dlt.config", "dlt.sources.incremental")):
        return name if callee.path.startswith("dlt.destinations.") else DATA
    settings = callee.made_with
    if callee.path.endswith("PipelineTasksGroup._run") and args and isinstance(args[0], Opaque):
        settings, args = args[0].made_with, args[1:]
    elif name != "run" or callee.path not in ("dlt.run", f"{_PIPELINE}.run"):
        return NotImplemented
    settings = settings | {key: value for key, value in kwargs.items() if value is not None}
    dataset = (
        settings.get("dataset_name")
        or settings.get("_dataset_name")
        or f"{as_text(settings.get('pipeline_name', DATA))}_dataset"
    )
    for resource in _resources(state, args[0] if args else settings.get("data")):
        chosen = resource | settings
        table = chosen.get("table_name") or resource.get("name") or "*"
        described_calls.apply_entry(state, _LOAD, [], chosen | {"dataset": dataset, "table": table})
    return DATA


def _resources(state: State, data: Any) -> Iterator[dict[str, Any]]:
    """The settings of each resource in what is loaded. Plain rows have none."""
    for option in options_of(data):
        option = option.run([], {}) if isinstance(option, Imitation) else option
        parts = list(possible_items(option)) if isinstance(option, list) else []
        if option == Opaque(_RESOURCE):
            yield option.made_with
        elif any(isinstance(part, Imitation) or part == Opaque(_RESOURCE) for part in parts):
            yield from (resource for part in parts for resource in _resources(state, part))
        else:
            yield {}
