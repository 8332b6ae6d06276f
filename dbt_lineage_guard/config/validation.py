"""Mistakes in settings that have the right shape."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from dbt_lineage_guard.model.names import DIALECTS, dialect_named
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.setting_values import as_tuple, seconds_in
from dbt_lineage_guard.model.settings import Settings

KeyPath = tuple[str | int, ...]
Problem = tuple[KeyPath, str]


def problems_in(settings: Settings, root: Path | None, rule_names: Collection[str] | None) -> Iterator[Problem]:
    yield from _dbt_problems(settings, root)
    yield from _airflow_problems(settings, root)
    yield from _dialect_problems(settings)
    for rule in settings.rules:
        if rule_names is not None and rule not in rule_names:
            yield ("rules", rule), f"there is no rule {rule!r}.{did_you_mean(rule, rule_names)}"
    for old, new in settings.rename.items():
        if old.count(".") not in (1, 2) or new.count(".") != old.count("."):
            example = '"ci_*.*": "analytics.*"'
            yield ("rename", old), f"both sides of a rename are database.schema, as in {example}, or both name a table"
    for index, external in enumerate(settings.external):
        if external.fresh_within and not seconds_in(external.fresh_within):
            yield ("external", index, "fresh_within"), "fresh_within is a duration such as 90m, 6h or 2d"
    for key in ("timeout", "poke_interval"):
        if not seconds_in(getattr(settings.sensors, key)):
            yield ("sensors", key), f"{key} is a duration such as 90s, 5m or 6h"
    for key in ("task_class", "table_class", "factory"):
        if not re.fullmatch(r"([A-Za-z_]\w*\.)+[A-Za-z_]\w*", getattr(settings.sensors, key) or "a.b"):
            yield ("sensors", key), f"{key} is a dotted name, as in house.sensors.Wait"
    if settings.runs.timezone != "UTC" and not _is_a_zone(settings.runs.timezone):
        yield ("runs", "timezone"), f"there is no time zone {settings.runs.timezone!r}; write one such as Europe/Berlin"
    for written in (written for entry in settings.view_files for written in as_tuple(entry.files)):
        yield from () if "*" in written or "?" in written else _missing(("views",), written, root)


def _is_a_zone(name: str) -> bool:
    from dateutil import tz  # Slow to import, and rarely needed.

    return bool(re.fullmatch(r"[A-Za-z][\w+/-]*", name) and tz.gettz(name))


def _dbt_problems(settings: Settings, root: Path | None) -> Iterator[Problem]:
    for index, entry in enumerate(settings.dbt or ()):
        if entry.project is None and entry.manifest is None:
            yield ("dbt", index), "a dbt entry needs `project` or `manifest`"
        if entry.project is not None:
            yield from _missing(("dbt", index, "project"), f"{entry.project}/dbt_project.yml", root)
        yield from _missing(("dbt", index, "manifest"), entry.manifest, root)
        yield from _missing(("dbt", index, "profiles_dir"), entry.profiles_dir, root)


def _airflow_problems(settings: Settings, root: Path | None) -> Iterator[Problem]:
    airflow = settings.airflow
    if airflow.python and airflow.command:
        yield ("airflow", "command"), "give either `python` or `command`, not both"
    if airflow.timeout <= 0:
        yield ("airflow", "timeout"), "timeout is a number of seconds above zero"
    if airflow.export:
        return  # The DAGs and what they need may be in another repository.
    paths = {
        "dags": as_tuple(airflow.dags),
        "env_files": as_tuple(airflow.env_files),
        "python_path": as_tuple(airflow.python_path),
        "variables": (airflow.variables,) if isinstance(airflow.variables, str) else (),
        "working_dir": (airflow.working_dir,),
    }
    for key, written in paths.items():
        for path in written:
            yield from _missing(("airflow", key), path, root)


def _dialect_problems(settings: Settings) -> Iterator[Problem]:
    for section in ("connections", "operators", "functions", "jobs"):
        for name, entry in getattr(settings, section).items():
            if entry.dialect and "{" not in entry.dialect and not dialect_named(entry.dialect):
                advice = did_you_mean(entry.dialect, DIALECTS) or f" The dialects are {', '.join(DIALECTS)}."
                yield (section, name, "dialect"), f"unknown dialect {entry.dialect!r}.{advice}"


def _missing(keys: KeyPath, written: str | None, root: Path | None) -> Iterator[Problem]:
    if root and written is not None and not (root / os.path.expanduser(written)).exists():
        yield keys, f"{written} does not exist (paths are relative to this file)"
