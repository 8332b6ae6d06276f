"""The commented configuration that `init` writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.model.airflow_settings import AirflowSettings
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.names import Namespace
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_VERSION, Settings
from dbt_lineage_guard.system.terminal import counted, printable
from dbt_lineage_guard.system.yaml_text import yaml_text

_MOST_LISTED = 20


class Survey(NamedTuple):
    """What trying to load the repository showed. Operators and functions come with their number of jobs."""

    settings: Settings
    problems: Sequence[str] = ()
    failures: Sequence[LoadFailure] = ()
    variables: Sequence[str] = ()
    connections: Mapping[str, Namespace] = {}
    operators: Sequence[tuple[str, int]] = ()
    functions: Sequence[tuple[str, int]] = ()
    unknown_selections: Sequence[str] = ()
    owners: Sequence[str] = ()
    unwritten_schemas: Sequence[str] = ()
    # Where each value under `env` came from, and why each doubtful one of `env_files` is there.
    origins: Mapping[str, str] = {}


def starter_config(survey: Survey) -> str:
    header = [
        "# Paths are relative to this file. Lines that start with # are suggestions to fill in.",
        f"version: {CONFIG_VERSION}",
    ]
    problems = [*survey.problems, *_failures(survey.failures)[:_MOST_LISTED]]
    blocks = [
        header,
        _comments(["These could not be loaded:", *problems] if problems else []),
        _dbt(survey.settings),
        _airflow(survey),
        *_suggestions(survey),
    ]
    return "\n\n".join(text for block in blocks if (text := "\n".join(block))) + "\n"


def _failures(failures: Sequence[LoadFailure]) -> list[str]:
    alike: dict[str, list[LoadFailure]] = {}
    for failure in failures:
        alike.setdefault(failure.cause, []).append(failure)
    return [
        f"{first.location}{f' and {len(others)} more' if others else ''}: {first.cause}\n  {first.hint}"
        for first, *others in alike.values()
    ]


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(yaml_text, texts))}]"


def _comments(texts: Iterable[str], indent: str = "") -> list[str]:
    return [f"{indent}# {printable(line)}".rstrip() for text in texts for line in text.splitlines()]


def _dbt(settings: Settings) -> list[str]:
    if not settings.dbt:
        return _comments(["No dbt project was found.", "dbt:", "  - project: path/to/project"])
    lines = ["dbt:"]
    for entry in settings.dbt:
        target = f"target: {yaml_text(entry.target)}" if entry.target else "# target: prod"
        lines += [
            f"  - project: {yaml_text(entry.project or '.')}",
            f"    {target}  # Names must be production's, to match Airflow's SQL.",
        ]
    return lines


def _airflow(survey: Survey) -> Iterator[str]:
    airflow = survey.settings.airflow
    yield "airflow:"
    yield (
        f"  dags: {_list(as_tuple(airflow.dags))}" if airflow.dags else "  # No DAG folder was found.\n  # dags: [dags]"
    )
    yield f"  python: {yaml_text(airflow.python)}" if airflow.python else "  # python: .venv-airflow/bin/python"
    if airflow.timeout != AirflowSettings().timeout:
        yield f"  timeout: {airflow.timeout:g}"
    for key in ("python_path", "stub_modules", "env_files"):
        if texts := as_tuple(getattr(airflow, key)):
            yield f"  {key}: {_list(texts)}"
    for path in filter(survey.origins.__contains__, as_tuple(airflow.env_files)):
        doubt = f"{path} {survey.origins[path]}, but may not be production's. Its values can end up in table names:"
        yield from _comments([doubt, "correct those under `env`."], "  ")
    if airflow.env:
        yield "  env:  # Correct any that is different in production."
        for name, value in airflow.env.items():
            yield f"    {yaml_text(name)}: {yaml_text(str(value))}{_comments([survey.origins[name]], '  ')[0]}"
    if airflow.path_map:
        yield "  path_map:"
        yield from (f"    {yaml_text(old)}: {yaml_text(new)}" for old, new in airflow.path_map.items())
    if isinstance(airflow.variables, str):
        yield f"  variables: {yaml_text(airflow.variables)}"
        lacking = [f"That file lacks {', '.join(survey.variables)}, which got placeholders."]
        yield from _comments(lacking if survey.variables else [], "  ")
    elif survey.variables:
        lines = ["The DAGs ask for these Variables, and got placeholders.", "variables:"]
        yield from _comments([*lines, *(f"  {yaml_text(name)}: value" for name in survey.variables)], "  ")


def _suggestions(survey: Survey) -> Iterator[list[str]]:
    def connection(namespace: Namespace) -> str:
        parts = {"dialect": namespace.dialect, "database": namespace.database or "name", "schema": namespace.schema}
        return ", ".join(f"{key}: {yaml_text(value)}" for key, value in parts.items() if value)

    sections = {
        "These connections were assumed to be as shown. Correct any that is another database.\nconnections:": [
            f"  {yaml_text(name)}: {{{connection(namespace)}}}" for name, namespace in survey.connections.items()
        ],
        "Operators not understood, most used first. A {field} is an attribute; {} means no tables.\noperators:": [
            f'  {yaml_text(name)}: {{reads: "{{table}}"}}  # {counted(count, "job")}'
            for name, count in survey.operators
        ],
        "Calls not understood, most used first. A {field} is an argument; {} means no tables.\nfunctions:": [
            f'  {yaml_text(name)}: {{writes: "{{table}}"}}  # {counted(count, "job")}'
            for name, count in survey.functions
        ],
        "Jobs whose dbt selection is only known at run time.\njobs:": [
            f'  {yaml_text(job)}: {{dbt: "build --select ..."}}' for job in survey.unknown_selections
        ],
        "No known job writes these. Mark each as static, or give loaded_at and fresh_within.\nexternal:": [
            f"  - {{relation: {yaml_text(f'{schema}.*')}, static: true}}" for schema in survey.unwritten_schemas
        ],
        "Each Airflow owner counts as a team until they are grouped here.\nteams:": (
            [f"  data: {{owners: {_list(survey.owners)}}}"] if len(survey.owners) > 1 else []
        ),
    }
    for title, lines in sections.items():
        more = [f"  # and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
        yield _comments([title, *lines[:_MOST_LISTED], *more] if lines else [])
