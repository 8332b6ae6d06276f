"""Runs counting queries through the user's own dbt, which has the adapter and the credentials."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dbt_lineage_guard.config.environment import as_environment, supplied_environment
from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.features.relationships.entities.declarations import Answer, Count
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings, Workspace
from dbt_lineage_guard.readers.dbt.projects import OpenedProject, find_dbt
from dbt_lineage_guard.system.files import decoded
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Progress
from dbt_lineage_guard.system.yaml_files import read_yaml

# The queries arrive as data, so that no name in them is ever taken for Jinja. `compile` runs no hooks.
_TEMPLATE = """
{% if execute %}
  {% set request = fromjson(env_var('LINEAGE_GUARD_COUNTS')) %}
  {% do run_query(request.opening ~ 'select 1 as connected') %}
  {% do print('lineage-guard:connected') %}
  {% set listed = {} %}
  {% for sql, tables in request.counts %}
    {% set missing = [] %}
    {% for database, schema, name in tables %}
      {% if request.ignores_case and (database, schema) not in listed %}
        {% set rows = list_relations_without_caching(api.Relation.create(database=database, schema=schema)).rows %}
        {% do listed.update({(database, schema): rows | map(attribute=1) | map('lower') | list}) %}
      {% endif %}
      {% if not (name in listed[database, schema] if listed else adapter.get_relation(database, schema, name)) %}
        {% do missing.append(schema ~ '.' ~ name) %}
      {% endif %}
    {% endfor %}
    {% set numbers = [] if missing else run_query(request.opening ~ sql).rows[0].values() | map('int') | list %}
    {% do print('lineage-guard:' ~ tojson([numbers, missing])) %}
  {% endfor %}
{% endif %}
select 1 as done
"""
_READ_ONLY_OPENINGS = {"postgres": "begin read only; ", "redshift": "begin read only; "}
# There `get_relation` stops with an error unless a name is spelled as it was created.
_KEEPING_A_CASE_THAT_IS_IGNORED = {"duckdb", "tsql"}
# The most that an environment variable can hold.
_BATCH_LENGTH = 30_000 if os.name == "nt" else 120_000
# Each failure means starting dbt again.
_MOST_FAILURES = 10


class Warehouse:
    def __init__(self, entry: DbtSettings, opened: OpenedProject, workspace: Workspace) -> None:
        self._entry, self._files, self._dialect = entry, opened.files, opened.project.namespace.dialect
        dbt = find_dbt(entry, workspace)
        if not (dbt and self._files.folder and self._files.profiles):
            lacking = "`project`" if not self._files.folder else "`profiles_dir`" if dbt else "`executable`"
            raise InputError(
                f"--verify connects through dbt: set {lacking} in the `dbt` entry of {opened.project.name} "
                f"in {CONFIG_NAME}"
            )
        self._dbt, self._profiles = dbt, self._files.profiles
        # Not the project's `environment`, where unset credentials have stand-ins that are only good for parsing.
        self._environment = {**os.environ, **supplied_environment(workspace), **as_environment(entry.env, workspace)}

    def answers(self, counts: Iterable[Count], progress: Progress) -> dict[Count, Answer]:
        pending = wanted = list(dict.fromkeys(counts))
        found: dict[Count, Answer] = {}
        failures = 0
        with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
            Path(scratch, "profiles.yml").write_bytes(self._read_only_profiles())
            while pending and failures < _MOST_FAILURES:
                progress(f"Running {len(pending)} queries on the target {self._files.target.get('name', '')}")
                batch = _first_batch(pending)
                answers, failure = self._run(batch, scratch)
                if failure:
                    answers.append(Answer(problem=failure))
                    failures += 1
                found.update(zip(batch, answers, strict=False))
                pending = [count for count in pending[len(answers) :] if not _is_futile(count, found)]
        return dict.fromkeys(wanted, Answer(problem=f"not run, since {failures} other queries failed")) | found

    def _read_only_profiles(self) -> bytes:
        """dbt opens a DuckDB file for writing, and makes one if there is none."""
        if self._dialect != "duckdb":
            return self._profiles.read_bytes()
        profiles = read_yaml(self._profiles, repeats=True)
        for profile in profiles.values():
            for output in (profile.get("outputs") or {}).values() if isinstance(profile, dict) else ():
                is_duckdb = isinstance(output, dict) and output.get("type") == "duckdb"
                if is_duckdb and ":memory:" not in str(output.get("path", ":memory:")):
                    output["config_options"] = {**(output.get("config_options") or {}), "access_mode": "READ_ONLY"}
        return json.dumps(profiles, default=str, ensure_ascii=False).encode()

    def _run(self, counts: Sequence[Count], scratch: str) -> tuple[list[Answer], str | None]:
        """The answers before the first query that fails, and why that did."""
        command = [self._dbt, "--quiet", "--no-populate-cache", "compile", "--inline", _TEMPLATE]
        command += ["--project-dir", str(self._files.folder), "--profiles-dir", scratch]
        command += ["--target-path", scratch, "--log-path", scratch]
        command += ["--target", self._entry.target] if self._entry.target else []
        command += ["--vars", json.dumps(self._entry.vars, default=str)] if self._entry.vars else []
        request = {
            "opening": _READ_ONLY_OPENINGS.get(self._dialect, ""),
            "ignores_case": self._dialect in _KEEPING_A_CASE_THAT_IS_IGNORED,
            "counts": list(map(_as_data, counts)),
        }
        forced = {"DBT_USE_COLORS": "false", "DBT_PRINT": "true", "DBT_LOG_FORMAT": "text", "DBT_INTROSPECT": "true"}
        forced |= {"PYTHONDONTWRITEBYTECODE": "1", "LINEAGE_GUARD_COUNTS": json.dumps(request)}
        try:
            done = subprocess.run(
                command,
                cwd=self._files.folder,
                env=self._environment | NO_TELEMETRY | forced,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise InputError(f"{self._dbt}: could not be run: {error}") from error
        output = decoded(done.stdout, errors="replace")
        lines = re.findall(r"^(?:[\d:]+\s+)?lineage-guard:(connected|\[.*\])\s*$", output, re.MULTILINE)
        if "connected" not in lines:
            raise InputError(f"dbt could not connect to the warehouse of {self._files.name}: {self._cause(output)}")
        answers = [
            Answer(tuple(numbers), f"{missing[0]} is not in the warehouse" if missing else None)
            for numbers, missing in map(json.loads, lines[1:])
        ]
        return answers, None if len(answers) == len(counts) else self._cause(output)

    def _cause(self, output: str) -> str:
        secrets = Secrets(self._environment, self._files.variables, read_yaml(self._profiles, repeats=True))
        text = re.split(r"\n[\d: ]*Traceback \(most recent", output.rpartition("Encountered an error:")[2])[0]
        lines = (re.sub(r"^\d\d:\d\d:\d\d\s*", "", line).strip() for line in secrets.masked(text).splitlines())
        telling = [
            line for line in lines if line and not re.match(r"lineage-guard:|\w+ Error( in .*)?$|LINE |\^", line)
        ]
        return " ".join(telling[:3])[:500] or "dbt gave no reason"


def _is_futile(count: Count, found: Mapping[Count, Answer]) -> bool:
    return any(found[need].problem for need in count.needs if need in found)


def _as_data(count: Count) -> object:
    return count.sql, [(table.database or None, table.schema, table.name) for table in count.tables]


def _first_batch(counts: Sequence[Count]) -> Sequence[Count]:
    length = 0
    for index, count in enumerate(counts):
        length += len(json.dumps(_as_data(count))) + 2
        if index and length > _BATCH_LENGTH:
            return counts[:index]
    return counts
