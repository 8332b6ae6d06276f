"""The dbt command behind a Cosmos operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.code.fields import field_value
from dbt_lineage_guard.code.shell.dbt_arguments import dbt_command
from dbt_lineage_guard.code.values import as_data, as_text
from dbt_lineage_guard.model.dbt import DbtCommand

_OPTIONS = {
    "--select": "select|models",
    "--exclude": "exclude",
    "--selector": "selector",
    "--indirect-selection": "indirect_selection",
    "--project-dir": "project_dir",
    "--target": "profile_config.target_name",
}
# What a watcher's producer changes to check its sources before it builds.
_AS_A_FRESHNESS_CHECK = {
    "base_cmd": ["source", "freshness"],
    "dbt_cmd_flags": [],
    "full_refresh": False,
    "indirect_selection": None,
}


def is_cosmos(classes: Sequence[str]) -> bool:
    return _has_class(classes, "AbstractDbtBase") or _has_class(classes, "DbtBaseOperator")


def builds_for_watchers(classes: Sequence[str]) -> bool:
    return _has_class(classes, "ProducerWatcher")


def runs_in_a_container(classes: Sequence[str]) -> bool:
    """Cosmos learns what dbt built only where dbt runs beside it, and emits no assets otherwise."""
    return not _has_class(classes, "Local")


def bigquery_prefix(classes: Sequence[str]) -> str:
    """How the URIs of its assets begin. Only the async mode does not take OpenLineage's bare namespace."""
    return "bigquery://" if _has_class(classes, "AsyncBigquery") else "bigquery/"


def _has_class(classes: Sequence[str], word: str) -> bool:
    return any(name.startswith("cosmos.") and word in name for name in classes)


def cosmos_commands(classes: Sequence[str], fields: Mapping[str, Any]) -> list[DbtCommand]:
    """The dbt commands that the operator runs against the warehouse, in their order."""
    if _has_class(classes, "SetupAsyncOperator") or _has_class(classes, "TeardownAsyncOperator"):
        return []  # They run dbt with a mocked adapter, only to compile SQL and to delete it again.
    checks_first = fields.get("_check_source_freshness") is True
    commands = [_command({**fields, **_AS_A_FRESHNESS_CHECK}) if checks_first else None, _command(fields)]
    return [command for command in commands if command]


def _command(fields: Mapping[str, Any]) -> DbtCommand | None:
    arguments = _words(fields.get("base_cmd") or ["run-operation", fields.get("macro_name")])
    for option, expression in _OPTIONS.items():
        if value := field_value(fields, expression):
            arguments += [option, *_words(value)]
    for name in ("args", "vars"):
        if value := fields.get(name):
            arguments += [
                f"--{name}",
                value if isinstance(value, str) else msgspec.json.encode(as_data(value)).decode(),
            ]
    arguments += ["--full-refresh"] if fields.get("full_refresh") in (True, "true", "True") else []
    given = fields.get("env")
    environment = {name: as_text(value) for name, value in given.items()} if isinstance(given, dict) else {}
    command = dbt_command([*arguments, *_words(fields.get("dbt_cmd_flags") or [])], environment)
    node = field_value(fields, "dbt_node_id|model_unique_id")
    return replace(command, node_id=node) if command and isinstance(node, str) else command


def watched_producer(classes: Sequence[str], fields: Mapping[str, Any]) -> str | None:
    """In watcher mode one task builds everything, and the tasks named after nodes only report on it."""
    return as_text(fields.get("producer_task_id")) if _has_class(classes, "Consumer") else None


def _words(value: Any) -> list[str]:
    return [as_text(item) for item in (value if isinstance(value, list) else [value])]
