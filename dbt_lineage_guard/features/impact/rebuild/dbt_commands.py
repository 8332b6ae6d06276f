"""The command of a step that builds dbt nodes, as their job runs dbt."""

import json
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from dbt_lineage_guard.config.secrets.names import without_secrets
from dbt_lineage_guard.features.impact.rebuild.periods import moved
from dbt_lineage_guard.features.impact.rebuild.results import Period
from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode, DbtProject
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.readers.dbt.invocations import parse_vars

_VERBS = {"model": "run", "seed": "seed", "snapshot": "snapshot"}
_BARE_DAY = re.compile(r"(?<![\d-])(200[01])(-?)([01]\d)\2([0-3]\d)(?![\d-]|[T ]\d)")
# A template also gives these for the start of the run's month and year.
_AMBIGUOUS_DAYS = re.compile(r"2001-?0[12]-?01")
_TOMORROW = """"$(python3 -c 'from datetime import *; print(datetime.now(timezone.utc).date() + timedelta(1))')\""""


def _values(command: DbtCommand) -> list[str]:
    return [command.vars or "", command.target or "", *(value for _, value in command.environment)]


def needs_airflow(command: DbtCommand) -> bool:
    """True if only a real run knows its vars or its target."""
    return is_unknown(command.vars or "") or is_unknown(command.target or "")


def can_be_dated(command: DbtCommand) -> bool:
    """True if all that it takes from its run is whole days, a fixed number from the logical date."""
    values = _values(command)
    return not any(_AMBIGUOUS_DAYS.search(value) or days_in(_BARE_DAY.sub("", value)) for value in values)


def build_line(nodes: Sequence[DbtNode], project: DbtProject, usual: DbtCommand, day: date | None) -> str:
    """Tests run too if they do in the job. `day` stands for the run's logical date."""
    kinds = {node.kind for node in nodes}
    verb = _VERBS[nodes[0].kind] if len(kinds) == 1 and usual.verb != "build" else "build"
    line = dbt_line(verb, nodes, project, usual, day)
    if usual.full_refresh and verb != "snapshot":
        return f"{line} --full-refresh"
    return line


def dbt_line(verb: str, nodes: Sequence[DbtNode], project: DbtProject, usual: DbtCommand, day: date | None) -> str:
    words = ["dbt", verb, "--select", *_selectors(project, nodes)]
    options = {
        "--target": _on_day(usual.target or "", day),
        "--profile": usual.profile,
        "--profiles-dir": usual.profiles_dir,
        "--vars": _vars_on_day(usual.vars or "", day),
    }
    for flag, value in options.items():
        words += [flag, value] if value else []
    # A secret is left to the environment in which the script runs.
    environment = {name: _on_day(value, day) for name, value in without_secrets(dict(usual.environment)).items()}
    assignments = [
        f"{name}={shlex.quote(value)}" for name, value in environment.items() if value and name.isidentifier()
    ]
    return " ".join([*assignments, shlex.join(words)])


def batch_options(days: Period, nodes: Sequence[DbtNode]) -> str:
    first = days.first or min(str(node.config.get("begin"))[:10] for node in nodes)
    end = moved(days.last, 1)  # dbt leaves the end out.
    return f"--event-time-start {shlex.quote(str(first))} --event-time-end {end or _TOMORROW}"


def in_project(lines: Sequence[str], project: DbtProject) -> str:
    if not project.folder or project.folder == ".":
        return " && ".join(lines)
    folder = f"./{project.folder}" if project.folder.startswith("-") else project.folder
    return f"(cd {shlex.quote(folder)} && {' && '.join(lines)})"


def _on_day(value: str, day: date | None) -> str | None:
    """The value in the run of that day, or None if that cannot be said."""
    if is_unknown(value) or days_in(_BARE_DAY.sub("", value) if day else value):
        return None

    def shifted(found: re.Match[str]) -> str:
        if day is None or not days_in(found[0]):
            return found[0]
        offset = date(int(found[1]), int(found[3]), int(found[4])) - date.fromisoformat(STAND_IN_DAY)
        return (day + timedelta(offset.days)).isoformat().replace("-", found[2])

    return _BARE_DAY.sub(shifted, value)


def _vars_on_day(text: str, day: date | None) -> str | None:
    """Without a day, the vars that depend on the run are left out. The nodes do not use them then."""
    if (whole := _on_day(text, day)) is not None:
        return whole
    given = parse_vars(text) or {}
    kept = {name: value for name, value in given.items() if _on_day(str(value), None) is not None}
    return json.dumps(kept, default=str) if kept else None


def _selectors(project: DbtProject, nodes: Sequence[DbtNode]) -> Iterator[str]:
    """A bare name would also select a folder, a package or another node of that name."""
    uses = Counter(part for node in project.nodes.values() if node.kind != "source" for part in set(node.fqn))
    in_tests = Counter(part for node in project.nodes.values() if node.kind == "unit_test" for part in set(node.fqn))
    for node in nodes:
        name = f"{node.name}.v{node.version}" if node.version else node.name
        terms = [name]
        if uses[node.name] - in_tests[node.name] > 1 or not node.name.isidentifier():
            terms = [f"fqn:{name}", f"file:{posixpath.basename(node.path)}", f"package:{node.package}"]
        # dbt splits at spaces and commas, and takes `?` for any one character.
        yield ",".join(re.sub(r"[^\w.:-]", "?", term) for term in terms)
