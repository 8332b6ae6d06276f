"""Which dbt project a command means, and whether the scheduled commands run it as it was parsed."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.evidence import Evidence
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.settings import CONFIG_NAME, Settings
from dbt_lineage_guard.readers.dbt.project_files import is_named_like_production
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.readers.dbt.variants import Variants

_DEVELOPMENT = re.compile(r"(?<![a-z])(dev\w*|test\w*|stag\w+|stg|ci|qa|uat|local|sandbox)(?![a-z])", re.IGNORECASE)


def projects_meant(command: DbtCommand, projects: Sequence[DbtProject]) -> list[int]:
    """Their indexes. Production's folder is rarely the repository's, so the longest shared ending decides."""
    with_node = [index for index, project in enumerate(projects) if command.node_id in project.sql]
    wanted = posixpath.normpath(command.project_dir or "?").split("/")[::-1]

    def shared_ending(project: DbtProject) -> int:
        shared = len(posixpath.commonprefix([wanted, (project.folder or "").split("/")[::-1]]))
        return 2 * shared + (wanted[0] == project.name)

    scores = {index: shared_ending(projects[index]) for index in with_node or range(len(projects))}
    return [index for index, score in scores.items() if score == max(scores.values())]


def scheduled_commands(
    export: DagExport, evidence: Mapping[JobId, Evidence], projects: Sequence[DbtProject]
) -> list[list[DbtCommand]]:
    """For each project, the commands of the DAGs that have a schedule, or of all if none of those runs it."""
    scheduled = {dag.id for dag in export.dags if dag.clock or dag.condition}
    by_schedule: list[list[DbtCommand]] = [[] for _ in projects]
    on_demand: list[list[DbtCommand]] = [[] for _ in projects]
    for job, found in evidence.items():
        for command in (clue for clue in found.clues if isinstance(clue, DbtCommand)):
            for index in projects_meant(command, projects):
                (by_schedule if dag_of(job) in scheduled else on_demand)[index].append(command)
    return [first or second for first, second in zip(by_schedule, on_demand, strict=True)]


def target_problems(opened: OpenedProject, commands: Sequence[DbtCommand], settings: Settings) -> Iterator[str]:
    """Says so if the commands name their target, and none of them builds where the manifest does."""
    files, target = opened.files, opened.files.target.get("name")
    named = sorted({command.target or "" for command in commands})
    if not named or not all(named) or any(map(is_unknown, named)) or target in named or target not in files.places:
        return
    start = f"The DAGs run dbt with the target {listed(named, 3)}, but {opened.project.name} was checked for {target}."
    if opened.entry.target:
        places = [files.places.get(name) for name in named]
        # Cosmos can make a profile of its own, whose target may have any name.
        is_for_development = all(map(_DEVELOPMENT.search, named)) and not any(command.node_id for command in commands)
        if files.places[target] not in places and (None not in places or is_for_development):
            yield (
                f"{start} Give the DAGs production's variables under `airflow.env` or `airflow.variables`, "
                f"or correct `target` in {CONFIG_NAME}."
            )
    elif opened.dbt and not settings.rename and not is_named_like_production(target):
        yield (
            f"{start} Its profile has no such target: name production's profile with `profiles_dir` in {CONFIG_NAME}, "
            f"or set `target: {target}` if that gives production's names."
        )


def target_warnings(variants: Variants, commands: Sequence[DbtCommand]) -> Iterator[str]:
    opened, files = variants.opened, variants.opened.files
    if names := sorted({name for command in commands for name in variants.unknown_in_profile(command)}):
        yield (
            f"The profile of {opened.project.name} takes {listed(names, 3)} from values that only a run has, so its "
            f"own defaults were taken. Give production's under `env` in its `dbt` entry."
        )
    is_shown = any(not is_unknown(command.target or "") for command in commands)
    if not is_shown and not opened.entry.target and len(set(files.places.values())) > 1:
        yield (
            f"No task shows which dbt target production uses, so {opened.project.name} was checked for "
            f"{files.target.get('name')}. Name it with `target` in its `dbt` entry."
        )
