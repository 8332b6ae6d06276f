"""How the DAGs that were loaded may differ from production's."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from dbt_lineage_guard.config.environment import unreadable_lines
from dbt_lineage_guard.config.secrets import is_a_secrets_name
from dbt_lineage_guard.model.evidence import Evidence, TakenDefault
from dbt_lineage_guard.model.export import Assumption, DagExport
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings, Workspace
from dbt_lineage_guard.readers.airflow.exports import changed_files
from dbt_lineage_guard.readers.airflow.probe.stages import OTHER_STAGE

_LONGEST_DEFAULT = 40
_MOST_FILES_NAMED = 10
_IF_ABSENT = "If production lacks it too, list it under `airflow.absent`."


def open_assumptions(export: DagExport, settings: Settings) -> list[Assumption]:
    """Those that the settings do not say to hold in production too."""
    return [asked for asked in export.assumptions if not _is_absent(asked.name, settings)]


def _is_absent(name: str, settings: Settings) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in as_tuple(settings.airflow.absent))


def dag_warnings(export: DagExport, workspace: Workspace) -> Iterator[str]:
    assumptions = open_assumptions(export, workspace.settings)
    if export.unset_variables:
        yield (
            f"DAG files asked for these Variables and got placeholders, which can change a DAG's shape: "
            f"{', '.join(export.unset_variables)}. Supply them under `airflow.variables`."
        )
    if defaults := [asked for asked in assumptions if asked.kind == "variable" and asked.default is not None]:
        yield (
            f"DAG files took the defaults of these Variables: {_with_defaults(defaults)}. Supply production's values "
            "under `airflow.variables`, or list those that it lacks too under `airflow.absent`."
        )
    if unset := [asked for asked in assumptions if asked.kind == "environment"]:
        yield (
            f"DAG files asked for these environment variables, which are not set: {_with_defaults(unset)}. Give "
            "production's values under `airflow.env`, or list those that it lacks too under `airflow.absent`."
        )
    if files := [asked.name for asked in assumptions if asked.kind == "file" and not asked.is_essential]:
        yield (
            f"DAG files looked for {listed(files, _MOST_FILES_NAMED)}, and went on without. Map production's paths "
            "under `airflow.path_map`, or list those that it lacks too under `airflow.absent`."
        )
    if stages := [f"{name}={value}" for name, value in export.stage.items() if _is_another_stage(name, value, export)]:
        yield f"The DAGs were loaded with {', '.join(stages)}. Give production's value under `airflow`."
    yield from unreadable_lines(workspace)


def task_warnings(evidence: Iterable[Evidence], workspace: Workspace) -> Iterator[str]:
    clues = (clue for found in evidence for clue in found.clues if isinstance(clue, TakenDefault))
    named = (clue for clue in clues if not (_is_absent(clue.name, workspace.settings) or is_a_secrets_name(clue.name)))
    if taken := {f"{clue.name} ({clue.value[:_LONGEST_DEFAULT]!r})" for clue in named}:
        yield (
            f"Tasks name their tables by the defaults of {', '.join(sorted(taken))}. Give production's values under "
            "`airflow.env` or `airflow.variables`, or list those that it lacks too under `airflow.absent`."
        )


def why_not_production(export: DagExport, workspace: Workspace) -> Iterator[str]:
    """Each reason why these DAGs are surely not production's, with the setting that mends it."""
    yield from (_without(asked) for asked in open_assumptions(export, workspace.settings) if asked.is_essential)
    if workspace.settings.airflow.export and (changed := changed_files(export, workspace)):
        yield (
            f"{workspace.settings.airflow.export} is out of date: it was not made from today's {listed(changed, 3)}. "
            "Write it again with `lineage-guard probe`, or take `airflow.export` out to load the DAGs here."
        )


def _is_another_stage(name: str, value: str, export: DagExport) -> bool:
    """Whether the shell or the settings gave the variable a value such as `dev`."""
    return bool(OTHER_STAGE.fullmatch(value)) and all(asked.name != name for asked in export.assumptions)


def _without(asked: Assumption) -> str:
    if asked.kind == "file":
        return (
            f"{asked.location} looked for {asked.name}, which is not there, so tasks may be missing. "
            f"Make it, or map it to its place in the repository under `airflow.path_map`. {_IF_ABSENT}"
        )
    what, setting = ("Variable", "variables") if asked.kind == "variable" else ("environment variable", "env")
    if asked.production_value:
        return (
            f"{asked.location} takes its stage from the {what} {asked.name}, which is not set here. "
            f"Give production's value, such as {asked.production_value!r}, under `airflow.{setting}`. {_IF_ABSENT}"
        )
    return (
        f"{asked.location} makes tasks from the {what} {asked.name}, which has no value here. "
        f"Give production's under `airflow.{setting}`. {_IF_ABSENT}"
    )


def _with_defaults(assumptions: Sequence[Assumption]) -> str:
    defaults: dict[str, list[str]] = {}
    for asked in assumptions:
        taken = [] if asked.default in (None, "None", UNKNOWN) else [repr(str(asked.default)[:_LONGEST_DEFAULT])]
        defaults.setdefault(asked.name, []).extend(taken)
    return ", ".join(f"{name} ({' or '.join(taken)})" if taken else name for name, taken in defaults.items())
