"""The `dbt source freshness` command of a gate. It must ask the warehouse that the scheduled jobs use."""

import re
from collections.abc import Iterator

from dbt_lineage_guard.features.fixes.changes import AddFreshnessGate, Gate
from dbt_lineage_guard.model.airflow import DEPENDS_ON_THE_RUN
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.tables import CheckedSource


def gate_for(source: CheckedSource, reader: Job, pipeline: Pipeline) -> Gate:
    usual = _usual_command(source, reader, pipeline)
    # The probe writes the workspace as a dot. Any other relative folder depends on where its job started.
    is_placed = re.match(r"/|\.(/|$)", usual.project_dir or "") and not _varies(usual.project_dir)
    folder = usual.project_dir if is_placed else source.folder and f"./{source.folder}"
    profiles = "." if usual.profiles_dir and usual.profiles_dir == usual.project_dir else usual.profiles_dir
    words, left_out = ["dbt", "source", "freshness", "--select", source.selector], []
    for option, value in (("--target", usual.target), ("--profiles-dir", profiles), ("--vars", usual.vars)):
        # A folder below the dot may be below the workspace, or below the project.
        if _varies(value) or (option == "--profiles-dir" and re.match(r"\./.", value or "")):
            left_out.append(option)
        elif value:
            words += [option, value]
    return Gate(tuple(words), folder, tuple(left_out), source.only_warns)


def _usual_command(source: CheckedSource, reader: Job, pipeline: Pipeline) -> DbtCommand:
    """How the reader runs the source's project, or else the nearest job that does."""
    others = sorted(pipeline.jobs.values(), key=lambda job: job.dag != reader.dag)
    for job in (reader, *others):
        if job.dbt_command and any(node.split(".")[1] in source.packages for node in job.dbt_nodes):
            return job.dbt_command
    return DbtCommand("freshness")


def _varies(value: str | None) -> bool:
    return bool(value and re.search(DEPENDS_ON_THE_RUN, value))


def gate_cautions(change: AddFreshnessGate) -> Iterator[str]:
    if change.gate.only_warns:
        yield f"It stops nothing until the source of {change.relation} has `error_after`: dbt passes on a warning."
    if change.gate.left_out:
        yield f"Add the {' and '.join(change.gate.left_out)} that your dbt jobs pass, which could not be copied."
    yield "It runs dbt from a BashOperator, which must find dbt and its profile."
