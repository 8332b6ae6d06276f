"""The comments that `init` leaves at the end of the configuration: what only the user can know."""

import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.config.secrets import is_a_secrets_name
from dbt_lineage_guard.features.init.advice import advice_for
from dbt_lineage_guard.features.init.repairs import unset_variables
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.airflow.production import open_assumptions
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.system.terminal import counted, printable
from dbt_lineage_guard.system.yaml_text import yaml_text

_MOST_LISTED = 20
# Each paragraph's title, and the key that its lines go under.
_PARAGRAPHS = {
    "problems": ("These could not be loaded:", ""),
    "variables": ("The DAGs ask for these Variables. Give production's values under `airflow`.", "variables:"),
    "env": ("The DAGs ask for these environment variables. Give production's values under `airflow`.", "env:"),
    "connections": (
        "These connections were assumed. Correct any that differs; a key may be a pattern.",
        "connections:",
    ),
    "operators": ("Operators not understood. A {field} is an attribute; {} means no tables.", "operators:"),
    "functions": ("Calls not understood. Give reads, writes or sql, where a {field} is an argument.", "functions:"),
    "jobs": ("Jobs whose dbt selection is only known at run time.", "jobs:"),
    "external": ("No known job writes in these. `check` shows how to record those that come from outside.", ""),
    "teams": ("Each Airflow owner counts as a team until they are grouped here.", "teams:"),
}


def without_suggestions(text: str) -> str:
    """Takes out what an earlier run suggested, but no paragraph that the user has added to or put to use."""
    for title, key in _PARAGRAPHS.values():
        start = "".join(f"# {line}\n" for line in (title, key) if line)
        text = re.sub(rf"\n{re.escape(start)}(?:#   .*\n)+(?=\n|\Z)", "", text)
    return text


def with_suggestions(text: str, loaded: Loaded | None, problems: Sequence[str]) -> str:
    failures = _failures(loaded.export.failures) if loaded else []
    lines = {"problems": [*problems, *failures], **(dict(_suggestions(loaded)) if loaded else {})}
    text = text if text.endswith("\n") else f"{text}\n"
    for name, items in lines.items():
        title, key = _PARAGRAPHS[name]
        if items and f"# {title}\n" not in text:
            more = [f"# and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
            body = (
                f"  {line}" for item in (*items[:_MOST_LISTED], *more) for line in item.splitlines() if line.strip()
            )
            text += "\n" + "".join(f"# {printable(line).rstrip()}\n" for line in (title, key, *body) if line)
    return text


def _failures(failures: Sequence[LoadFailure]) -> list[str]:
    alike: dict[str, list[LoadFailure]] = {}
    for failure in failures:
        alike.setdefault(failure.cause, []).append(failure)
    return [
        f"{first.location}{f' and {len(others)} more' if others else ''}: {first.cause}\n  {first.hint}"
        for first, *others in alike.values()
    ]


def _suggestions(loaded: Loaded) -> Iterator[tuple[str, list[str]]]:
    """A key with nothing after it changes nothing, so a line that is uncommented as it is does no harm."""
    pipeline, settings, advice = loaded.assembled.pipeline, loaded.workspace.settings, advice_for(loaded)
    assumptions = open_assumptions(loaded.export, loaded.workspace.settings)
    for section, kind in (("variables", "variable"), ("env", "environment")):
        defaults = dict.fromkeys(unset_variables(loaded.export) if kind == "variable" else ())
        defaults |= dict.fromkeys(item.key for item in advice if item.section == f"airflow.{section}")
        defaults |= {asked.name: asked.default for asked in assumptions if asked.kind == kind}
        # No check needs a real secret.
        wanted = [name for name in defaults if not is_a_secrets_name(name)]
        yield section, [f"{yaml_text(name)}:{_took(defaults[name])}" for name in wanted]
    yield "connections", list(_connections(loaded))
    for section in ("operators", "functions"):
        items = sorted((item for item in advice if item.section == section), key=lambda item: -item.jobs)
        entries = [(item, f" {yaml_text(item.entry)}" if item.entry else "") for item in items]
        yield section, [f"{yaml_text(item.key)}:{entry}  # {counted(item.jobs, 'job')}" for item, entry in entries]
    selecting = [job.id for job in pipeline.jobs.values() if job.has_unknown_selection] if loaded.projects else []
    yield "jobs", [f'{yaml_text(job)}:  # such as {{dbt: "build --select tag:daily"}}' for job in selecting]
    unwritten = {need.relation for need in graphs_of(pipeline).needs if not need.writers and not need.table.node}
    yield "external", sorted({f"{table.schema}.*" for table in unwritten if table.schema and not table.is_location})
    owners = sorted({job.owner_team for job in pipeline.jobs.values() if job.owner_team})
    yield "teams", [f"data: {yaml_text({'owners': owners})}"] if len(owners) > 1 and not settings.teams else []


def _took(default: str | None) -> str:
    return "" if default is None else f"  # took {default[:60]!r}"


def _connections(loaded: Loaded) -> Iterator[str]:
    for name, namespace in loaded.assembled.assumed_connections.items():
        parts = {"dialect": namespace.dialect, "database": namespace.database, "schema": namespace.schema}
        yield f"{yaml_text(name)}: {yaml_text({key: value for key, value in parts.items() if value})}"
