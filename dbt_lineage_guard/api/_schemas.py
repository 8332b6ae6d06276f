"""JSON Schemas, made from the same types that are read and written."""

from typing import Any, Literal, get_type_hints

import msgspec

from dbt_lineage_guard.api import _checks, _entities, _fixes, _impact, _report, _runs, _setup
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, CONFIG_VERSION, Settings
from dbt_lineage_guard.system.json_output import SCHEMA_VERSION

__all__ = ["schema"]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schema(of: Literal["config", "output"]) -> dict[str, Any]:
    """Of the configuration, or of every command's JSON. `$defs` has one entry for each command, as `runs_pull`."""
    if of == "config":
        found = msgspec.json.schema(Settings)
        found["$defs"]["Settings"]["properties"]["version"] = {"const": CONFIG_VERSION}
        return {**_DIALECT, "title": CONFIG_NAME, **found}
    if of != "output":
        raise InputError(f"there is a schema of config and one of output, but none of {of!r}")
    modules = (_checks, _entities, _fixes, _impact, _report, _runs, _setup)
    # `review` is a dialogue, and prints no JSON.
    functions = {
        name: getattr(module, name)
        for module in modules
        for name in module.__all__
        if name.islower() and name != "review"
    }
    results, types = msgspec.json.schema_components(
        [get_type_hints(function)["return"] for function in functions.values()]
    )
    for definition in types.values():
        # Defaults are written out too, so every key is always there.
        definition["required"] = list(definition.get("properties", ()))
        for key in definition.get("properties", {}).values():
            key.pop("default", None)
    versioned = {"required": ["schema_version"], "properties": {"schema_version": {"const": SCHEMA_VERSION}}}
    commands = {name: {**result, **versioned} for name, result in sorted(zip(functions, results, strict=True))}
    choices = [{"$ref": f"#/$defs/{name}"} for name in commands]
    return {**_DIALECT, "title": "lineage-guard --format json", "anyOf": choices, "$defs": commands | types}
