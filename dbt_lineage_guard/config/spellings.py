"""Takes settings as people mean them, where YAML would read something else."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from dbt_lineage_guard.model.setting_values import Texts, as_tuple
from dbt_lineage_guard.model.settings import Settings

_TAG = "tag:yaml.org,2002:"


def keep_as_typed(top: Any) -> None:
    """Makes text of the values under `env` and of numbers under `variables`: `1.10` is not 1.1, nor `010` ten."""
    for section in ("airflow", "dbt"):
        for path, kinds in (("env", ("int", "float", "bool", "timestamp")), ("variables", ("int", "float"))):
            for node in _nodes_at(top, section, path, "*"):
                if isinstance(node, ScalarNode) and str(node.tag).removeprefix(_TAG) in kinds:
                    node.tag = f"{_TAG}str"


def _nodes_at(node: Any, *keys: str) -> Iterator[Any]:
    if not keys:
        yield node
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from _nodes_at(item, *keys)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            if key.value == "<<":
                yield from _nodes_at(value, *keys)
            elif keys[0] in ("*", key.value):
                yield from _nodes_at(value, *keys[1:])


def with_lists_split(settings: Settings) -> Settings:
    """Reads `raw.*, crm.*` as the list that it is meant to be. No name or pattern holds a comma."""
    airflow, runs = settings.airflow, settings.runs
    teams = {
        # An Airflow owner can be "ann, bo".
        name: replace(_split(team, "relations", "dags"), owners=tuple(dict.fromkeys(_whole_and_parts(team.owners))))
        if any("," in owner for owner in as_tuple(team.owners))
        else _split(team, "relations", "dags")
        for name, team in settings.teams.items()
    }
    entries: dict[str, Any] = {
        section: {
            key: _split(entry, "reads", "writes", "waits_for") for key, entry in getattr(settings, section).items()
        }
        for section in ("operators", "functions", "jobs")
    }
    return replace(
        settings,
        airflow=_split(airflow, "paused", "stub_modules", "absent"),
        runs=_split(runs, "openlineage", "task_runs", "dbt_results", only_patterns=True),
        queries=_split(settings, "queries", only_patterns=True).queries,
        teams=teams,
        external=tuple(replace(entry, relation=part) for entry in settings.external for part in _parts(entry.relation)),
        **entries,
    )


def _split(section: Any, *keys: str, only_patterns: bool = False) -> Any:
    """`only_patterns` is for paths, since a file's own name may hold a comma."""
    changes = {}
    for key in keys:
        texts = as_tuple(getattr(section, key))
        parts = [part for text in texts for part in (_parts(text) if "*" in text or not only_patterns else [text])]
        changes.update({key: tuple(parts)} if parts != list(texts) else {})
    return replace(section, **changes)


def _parts(text: str) -> list[str]:
    """A quoted name stays whole."""
    if "," not in text or any(quote in text for quote in '"`['):
        return [text]
    return [part.strip() for part in text.split(",") if part.strip()]


def _whole_and_parts(texts: Texts) -> Iterator[str]:
    for text in as_tuple(texts):
        yield from (text, *_parts(text))
