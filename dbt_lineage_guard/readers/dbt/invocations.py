"""The target, vars and environment with which a command runs dbt, and which of them decide the project's tables."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import DbtSettings
from dbt_lineage_guard.readers.dbt.project_files import NAMING_KEYS, as_mapping
from dbt_lineage_guard.readers.dbt.project_texts import PROFILES
from dbt_lineage_guard.system.yaml_files import parse_yaml

# The settings of a node that decide which table it is, how that is written, and which selections take it.
SHAPING_SETTINGS = (
    *("alias", "schema", "database", "target_schema", "target_database", "location"),
    *("enabled", "tags", "materialized", "incremental_strategy"),
)
_SHAPING_KEYS = {*SHAPING_SETTINGS, *NAMING_KEYS, "target", "name", "identifier", "external_location", "value"}
_LOOKUP = re.compile(r"""\b(env_)?var\s*\(\s*["'](\w+)["']""")
_NAMES = ("alias", "schema", "database", "identifier")
# A tag that gives a variable as it is. Its default may be any expression.
_PASTED = re.compile(r"\{\{\s*(?:env_)?var\((?:[^(){}]|\((?:[^(){}]|\([^(){}]*\))*\))*\)\s*\}\}")
_SWITCH = re.compile(r"\b(?:enabled|tags)\s*=.*")
_NAMING_MACRO = re.compile(r"(\w+__)?generate_(alias|schema|database)_name")


class Invocation(Struct, frozen=True):
    """What a command adds to its project's entry in the settings. No target means the entry's, or the profile's."""

    target: str | None = None
    vars: dict[str, Any] = {}
    env: dict[str, str] = {}
    profile: str | None = None
    # A folder of the workspace.
    profiles_dir: str | None = None

    def applied_to(self, entry: DbtSettings) -> DbtSettings:
        return replace(
            entry,
            target=self.target or entry.target,
            profile=self.profile or entry.profile,
            profiles_dir=self.profiles_dir or entry.profiles_dir,
            vars=entry.vars | self.vars,
            env=entry.env | self.env,
        )

    def limited_to(self, names: "Names") -> "Invocation":
        return replace(
            self,
            vars={name: value for name, value in sorted(self.vars.items()) if name in names.vars},
            env={name: value for name, value in sorted(self.env.items()) if name in names.env},
        )


class Names(NamedTuple):
    vars: frozenset[str] = frozenset()
    env: frozenset[str] = frozenset()
    # Of the vars, those that YAML only pastes into names.
    only_in_names: frozenset[str] = frozenset()

    def joined(self, other: "Names") -> "Names":
        return Names(self.vars | other.vars, self.env | other.env)


def parse_vars(text: str) -> dict[str, Any] | None:
    """The value of `--vars` as JSON's data, or None if it is no mapping."""
    try:
        found = parse_yaml(text, "--vars", repeats=True)
        return json.loads(json.dumps(found or {}, default=str)) if isinstance(found or {}, dict) else None
    except (InputError, TypeError):
        return None


def shaping_names(project: DbtProject, texts: Mapping[str, str]) -> Names:
    """Those that YAML files, naming macros and switches ask for. Only a new parse shows what another value does."""
    shaping, names = list(_naming_macros(project)), list[str]()
    for path, text in texts.items():
        if "var(" not in text.replace(" ", ""):
            continue
        if path == PROFILES or path.lower().endswith((".yml", ".yaml")):
            for key, value in _shaping_values(_document(text)):
                (names if key in _NAMES and "{" not in _PASTED.sub("", value) else shaping).append(value)
        else:
            shaping += _SWITCH.findall(text)
    pasted, others = (set(_LOOKUP.findall("\n".join(texts))) for texts in (names, shaping))
    return Names(
        frozenset(name for is_env, name in pasted | others if not is_env),
        frozenset(name for is_env, name in pasted | others if is_env),
        frozenset(name for is_env, name in pasted - others if not is_env),
    )


def _document(text: str) -> dict[str, Any]:
    try:
        return as_mapping(parse_yaml(text, "", repeats=True))
    except InputError:  # dbt says so itself, if it reads the file at all.
        return {}


def _shaping_values(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        yield from (pair for item in value for pair in _shaping_values(item))
    for key, item in as_mapping(value).items():
        if (name := str(key).lstrip("+")) in _SHAPING_KEYS and not isinstance(item, dict):
            yield from ((name, str(text)) for text in (item if isinstance(item, list) else [item]))
        elif key not in ("columns", "tests", "data_tests", "unit_tests", "vars"):
            yield from _shaping_values(item)


def _naming_macros(project: DbtProject) -> Iterator[str]:
    """The source of the project's `generate_*_name` macros, and of its macros that these call."""
    own = {macro.name: macro.source for macro in project.macros if macro.package == project.name}
    pending = [name for name in own if _NAMING_MACRO.fullmatch(name)]
    while pending:
        source = own.pop(pending.pop(), "")
        pending += own.keys() & re.findall(r"\w+", source)
        yield source
