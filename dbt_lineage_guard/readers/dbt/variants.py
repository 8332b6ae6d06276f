"""A project as the commands that run it see it: with their target, vars and environment."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from dbt_lineage_guard.config.environment import supplied_environment
from dbt_lineage_guard.config.secrets import without_secrets
from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.dbt.command_sql import CommandSql
from dbt_lineage_guard.readers.dbt.invocations import Invocation, Names, parse_vars, shaping_names
from dbt_lineage_guard.readers.dbt.name_templates import NameTemplate, markers_for
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, folder_meant, profiles_folders, read_project_files
from dbt_lineage_guard.readers.dbt.project_sql import with_sql
from dbt_lineage_guard.readers.dbt.project_texts import PROFILES
from dbt_lineage_guard.readers.dbt.projects import OpenedProject
from dbt_lineage_guard.system.cache import Cache, digest
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import Progress

T = TypeVar("T")
# Each costs a `dbt parse`.
MAX_VARIANTS = 12
_DEFAULT = re.compile(r"""var\(\s*["'](\w+)["']\s*,\s*(?:default\s*=\s*)?["']?([^"')]*)""")


class NoVariantError(Exception):
    """The message says why the project cannot be parsed in that way."""


class Variant(NamedTuple):
    project: DbtProject
    environment: Mapping[str, str]
    # Names the `dbt parse` that it comes from. Variants of one parse differ only in the names of tables.
    parse: str


class Variants:
    def __init__(
        self,
        opened: OpenedProject,
        reopen: Callable[[Invocation], OpenedProject],
        workspace: Workspace,
        cache: Cache,
        progress: Progress,
    ) -> None:
        self.opened, self._reopen, self._cache, self._progress = opened, reopen, cache, progress
        self._workspace = workspace
        # The environment that the settings give every task.
        self._supplied = without_secrets(supplied_environment(workspace))
        self._parsed: dict[str, Variant | str] = {}
        self._templates: dict[str, NameTemplate] = {}
        # The names of vars -> their markers. Those of the first command serve all others.
        self._first_markers: dict[tuple[str, ...], dict[str, str]] = {}
        self.command_sql = CommandSql(cache, f"command-sql-{digest(opened.project.name, opened.project.folder)}")
        self._vars: dict[str, dict[str, object] | None] = {}

    @cached_property
    def shaping(self) -> Names:
        project, texts = self.opened.project, self.opened.inputs.texts
        slot, key = f"shaping-{digest(project.folder)}", digest(texts, project.macros)
        names = self._cache.get(slot, key, Names)
        if names is None:
            names = shaping_names(project, texts)
            self._cache.put(slot, key, names)
        return names

    @property
    def has_parsed_others(self) -> bool:
        return bool(self._parsed)

    def vars_of(self, command: DbtCommand) -> dict[str, object] | None:
        """None if not even their names are known."""
        if command.vars and command.vars not in self._vars:
            found = parse_vars(command.vars)
            self._vars[command.vars] = None if found is None or any(map(is_unknown, found)) else found
        return self._vars[command.vars] if command.vars else {}

    def invocation_of(self, command: DbtCommand) -> Invocation:
        """What it changes. Where only a run knows a value, the one that the settings give is taken."""
        entry, given = self.opened.entry, self.vars_of(command) or {}
        variables = {
            name: value
            for name, value in given.items()
            if name not in entry.vars or not (value == entry.vars[name] or is_unknown(str(value)))
        }
        in_profile = self.unknown_in_profile(command)
        environment = {name: value for name, value in self._changes(command).items() if name not in in_profile}
        profile = command.profile if command.profile != self._plain.profile else None
        profiles_dir = self._profiles_dir_of(command)
        if is_unknown(profile or "") and entry.profile:
            profile = None
        # Another profile has targets of its own.
        target = command.target if (profile or profiles_dir) and not is_unknown(command.target or "") else None
        return Invocation(target or self._target_of(command), variables, environment, profile, profiles_dir)

    def _profiles_dir_of(self, command: DbtCommand) -> str | None:
        """None for the usual one, and for one outside the repository, which is taken to be a copy of that."""
        environment, files = dict(command.environment), self._plain
        written = (
            command.profiles_dir or environment.get("DBT_ENGINE_PROFILES_DIR") or environment.get("DBT_PROFILES_DIR")
        )
        if not (written and files.folder) or self.opened.entry.profiles_dir:
            return None
        folder = folder_meant(written, files.folder, self._profiles_folders)
        return relative(folder, self._workspace.root) if folder and folder / "profiles.yml" != files.profiles else None

    @cached_property
    def _profiles_folders(self) -> list[Path]:
        return profiles_folders(self._workspace.root)

    @cached_property
    def _plain(self) -> ProjectFiles:
        """The project as its entry alone gives it."""
        invocation = self.opened.invocation
        is_changed = invocation.profile or invocation.profiles_dir
        return read_project_files(self.opened.entry, self._workspace) if is_changed else self.opened.files

    def _changes(self, command: DbtCommand) -> dict[str, str]:
        given = self.opened.entry.env.keys() | self._supplied.keys()
        return {
            name: value
            for name, value in command.environment
            if self._supplied.get(name) != value and not (is_unknown(value) and name in given)
        }

    def unknown_in_profile(self, command: DbtCommand) -> list[str]:
        """Variables for the profile's names that only a run has, as from a connection. They are alike for every job."""
        profile = self.opened.inputs.texts.get(PROFILES, "")
        unknown = (name for name, value in self._changes(command).items() if is_unknown(value))
        return [
            name for name in unknown if re.search(rf"['\"]{re.escape(name)}['\"]", profile) and name in self.shaping.env
        ]

    def _target_of(self, command: DbtCommand) -> str | None:
        files, usual = self._plain, self.opened.entry.target
        if command.target is None:
            return None
        if command.target not in files.places:
            return None if usual else files.likely_target
        return None if command.target == (usual or files.default_target) else command.target

    def shaping_part(self, invocation: Invocation, also: Names = Names()) -> Invocation:  # noqa: B008
        return invocation.limited_to(self.shaping.joined(also)) if invocation.vars or invocation.env else invocation

    def usual_invocation(self, commands: Sequence[DbtCommand]) -> Invocation:
        """The one that most of the commands share, for which the project is parsed in the first place."""
        entry, likely = self.opened.entry, self._plain.likely_target
        shaping = (_known_part(self.shaping_part(self.invocation_of(command))) for command in commands)
        fitting = [invocation for invocation in shaping if not (entry.target and invocation.target)]
        if not fitting:
            return Invocation(None if entry.target else likely)
        counts = Counter(map(digest, fitting))
        usual = max(fitting, key=lambda invocation: (counts[digest(invocation)], invocation.target == likely))
        if self.opened.dbt:
            return usual
        alike = [invocation for invocation in fitting if invocation.target == usual.target]
        agreed = replace(usual, vars=_agreed([one.vars for one in alike]), env=_agreed([one.env for one in alike]))
        return agreed.limited_to(self._borne_out(agreed))

    def _borne_out(self, invocation: Invocation) -> Names:
        """A ready manifest does not say what it was made with, but a value may be the default, or show in its nodes."""
        project, texts = self.opened.project, self.opened.inputs.texts
        nodes = (f"{node.relation} {node.materialized} {node.tags} {node.locations}" for node in project.nodes.values())
        shown = "\n".join(nodes).lower()
        defaults = {(name, str(value)) for name, value in project.variables.items()}
        defaults |= {pair for text in texts.values() for pair in _DEFAULT.findall(text)}

        def names_in(values: Mapping[str, object]) -> frozenset[str]:
            given = {name: str(value) for name, value in values.items()}
            return frozenset(name for name, text in given.items() if text.lower() in shown or (name, text) in defaults)

        return Names(names_in(invocation.vars), names_in(invocation.env))

    def parsed_for(self, invocation: Invocation, *, by_markers: bool) -> Variant | None:
        """None if the usual project will do. Raises NoVariantError."""
        usual = self.opened.invocation
        if invocation == usual:
            return None
        if unknown := _unknown_names(invocation):
            raise NoVariantError(f"its tables depend on {unknown[0]}, which is only known at run time")
        if not self.opened.dbt:
            agrees = usual.vars | invocation.vars == usual.vars and usual.env | invocation.env == usual.env
            is_same_profile = (invocation.profile, invocation.profiles_dir) == (usual.profile, usual.profiles_dir)
            if agrees and is_same_profile and self._builds_in_usual_place(invocation.target):
                return None
            raise NoVariantError(
                "its target, vars or environment may give other tables than the manifest has. "
                "If that was made with them, give them in its `dbt` entry"
            )
        if by_markers and (markers := markers_for(invocation.vars, self.shaping.only_in_names)):
            markers = self._first_markers.setdefault(tuple(markers), markers)
            marked = self._parsed_once(replace(invocation, vars=invocation.vars | markers))
            if marked.parse not in self._templates:
                self._templates[marked.parse] = NameTemplate(marked.project, markers)
            return marked._replace(project=self._templates[marked.parse].filled(invocation.vars))
        return self._parsed_once(invocation)

    def _parsed_once(self, invocation: Invocation) -> Variant:
        key = digest(invocation)
        if key not in self._parsed:
            self._parsed[key] = self._parse(invocation)
        found = self._parsed[key]
        if isinstance(found, str):
            raise NoVariantError(found)
        return found

    def _builds_in_usual_place(self, target: str | None) -> bool:
        files = self.opened.files
        place = files.places.get(target or self.opened.entry.target or files.default_target)
        return place == files.places.get(files.target.get("name", ""))

    def _parse(self, invocation: Invocation) -> Variant | str:
        if len(self._parsed) >= MAX_VARIANTS:
            return f"the project is parsed for at most {MAX_VARIANTS} other targets and sets of vars"
        try:
            opened = self._reopen(invocation)
        except InputError as error:
            cause = " ".join(str(error).split("\n")[1:3]).strip() or str(error)
            return f"`dbt parse` fails with its target, vars and environment ({cause})"
        environment, name = opened.files.environment, digest(invocation)
        return Variant(with_sql(opened.project, environment, self._cache, self._progress, name), environment, name)


def _agreed(mappings: Sequence[Mapping[str, T]]) -> dict[str, T]:
    last = {name: value for mapping in mappings for name, value in mapping.items()}
    return {
        name: last[name] for name in sorted(last) if all(one.get(name, last[name]) == last[name] for one in mappings)
    }


def _unknown_names(invocation: Invocation) -> list[str]:
    values = invocation.vars | invocation.env | {"--profile": invocation.profile}
    return [name for name, value in values.items() if is_unknown(str(value))]


def _known_part(invocation: Invocation) -> Invocation:
    known = frozenset(invocation.vars | invocation.env).difference(_unknown_names(invocation))
    profile = None if is_unknown(invocation.profile or "") else invocation.profile
    return replace(invocation.limited_to(Names(known, known)), profile=profile)
