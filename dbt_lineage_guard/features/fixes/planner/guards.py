"""The checks that can stand before the reader of a table that is loaded from outside."""

import re
from collections.abc import Iterator

from dbt_lineage_guard.features.fixes.changes import AddFileSensor, AddTableSensor, Gate
from dbt_lineage_guard.features.fixes.edits.freshness_sql import as_template_text
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.airflow import DEPENDS_ON_THE_RUN
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.names import DATE, DISK, UNKNOWN, Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import DAY
from dbt_lineage_guard.model.storage import location_named
from dbt_lineage_guard.model.tables import CheckedSource
from dbt_lineage_guard.reconciler.needs import Need


def sensor_for(
    need: Need, task: str, before: tuple[str, ...], files: str | None, *, whatever_its_pace: bool = False
) -> AddTableSensor | AddFileSensor | None:
    """What the settings ask for comes before a guess at the names of an external table's files."""
    dag, table, days = need.job.dag, need.table, need.reads[0].read.days or need.job.days
    if files:
        location = location_named(files.partition("{")[0])
        store = location.database if location else ""
        # A relative path is the workspace's, which is written as a dot.
        path = files if files.startswith("/") else f"./{files.removeprefix('./')}"
        url = f"{DISK}{path}" if store == DISK and "://" not in files else re.sub(r"^\w+://[^/]*", store, files)
        return (
            AddFileSensor(dag, task, before, need.relation, url, has_dated_readers=bool(days))
            if _can_be_sensed(url)
            else None
        )
    if table.freshness:
        return AddTableSensor(dag, task, before, need.relation, table.freshness)
    allowed_age = table.fresh_seconds or (table.checked_source and table.checked_source.error_after)
    comes_daily = allowed_age < 2 * DAY if allowed_age else bool(days) or table.expects_freshness
    locations = (need.relation,) if need.relation.is_location and table.expects_freshness else table.locations
    if len(locations) != 1 or not (comes_daily or whatever_its_pace):
        return None
    url = _with_the_runs_date(locations[0], (days and days.last) or 0)
    return AddFileSensor(dag, task, before, need.relation, url, True, bool(days)) if _can_be_sensed(url) else None


def _with_the_runs_date(location: Relation, days_later: int) -> str:
    day = f"{{{{ macros.ds_add(ds, {days_later}) }}}}" if days_later else "{{ ds }}"
    url = day.join(map(as_template_text, str(location).split(DATE)))
    is_a_file = "." in location.name.rpartition("/")[2]
    if DATE in location.name:
        return url if is_a_file else f"{url.rstrip('/')}/*"
    if "*" in url:
        return url.replace("*", f"*{day}*", 1)
    return url if is_a_file else f"{url.rstrip('/')}/*{day}*"


def _can_be_sensed(url: str) -> bool:
    """A sensor without the run's date passes on yesterday's file. Azure's can match only the start of a name."""
    matched = url.partition("*")[0] if url.startswith("az://") else url
    return (
        url.startswith(("s3://", "gs://", "az://", f"{DISK}/", f"{DISK}./")) and "{{" in matched and UNKNOWN not in url
    )


def why_no_gate(source: CheckedSource) -> str | None:
    """What the source lacks for `dbt source freshness` to stop a reader when it is stale, and only then."""
    if not source.is_measurable:
        return "a loaded_at_field, without which `dbt source freshness` fails on every run"
    return "an error_after, without which `dbt source freshness` stops nothing" if source.only_warns else None


def gates_for(source: CheckedSource, reader: Job, schedule: Schedule) -> Iterator[Gate]:
    """Gates that run dbt where the scheduled jobs of the source's project do, the reader's own way first."""
    if why_no_gate(source):
        return
    nearby = [job for job in (reader, *schedule.tasks[reader.dag]) if _runs_its_project(job, source)]
    if nearby:
        yield Gate((source.selector,), copy_of=nearby[0].task)
    # The workers have dbt only if a job runs it in their own shell.
    jobs = nearby[:1] or (job for job in schedule.pipeline.jobs.values() if _runs_its_project(job, source))
    usual = next((job.dbt_command for job in jobs if "bash" in job.operator.lower()), None)
    if usual and (gate := _in_a_shell(source, usual)):
        yield gate


def _runs_its_project(job: Job, source: CheckedSource) -> bool:
    return bool(job.dbt_command) and any(node.split(".")[1] in source.packages for node in job.dbt_nodes)


def _in_a_shell(source: CheckedSource, usual: DbtCommand) -> Gate | None:
    """None if the other job's options cannot be repeated, so that the gate might ask another warehouse."""
    # The probe writes the workspace as a dot. Any other relative folder depends on where its job started.
    is_placed = re.match(r"/|\.(/|$)", usual.project_dir or "") and not _varies(usual.project_dir)
    folder = usual.project_dir if is_placed else source.folder and f"./{source.folder}"
    profiles = "." if usual.profiles_dir and usual.profiles_dir == usual.project_dir else usual.profiles_dir
    given = {"--target": usual.target, "--profile": usual.profile, "--profiles-dir": profiles, "--vars": usual.vars}
    # A folder below the dot may be below the workspace, or below the project.
    if any(map(_varies, given.values())) or re.match(r"\./.", profiles or ""):
        return None
    options = (word for option, value in given.items() if value for word in (option, value))
    return Gate((source.selector,), options=tuple(options), folder=folder)


def _varies(value: str | None) -> bool:
    return bool(value and re.search(DEPENDS_ON_THE_RUN, value))
