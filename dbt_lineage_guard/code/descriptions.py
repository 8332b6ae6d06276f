"""Applies an `operators`, `functions` or `jobs` entry to the values that its `{field}`s name."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell.commands import Shell, script_clues
from dbt_lineage_guard.code.values import ANYTHING, Instance, Opaque, as_text, for_each_choice, options_of, truth
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Awaited, Clue, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN, dialect_named, is_unknown, search_path_in
from dbt_lineage_guard.model.setting_values import Texts, as_tuple
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.system.yaml_files import read_yaml

FIELD = re.compile(r"\{([\w.|]+)(\??)\}")
_MAX_EXPANSIONS = 2000
_WRITE_OPTIONS = (
    "write_disposition|if_exists|method|configuration.query.writeDisposition"
    "|configuration.load.writeDisposition|configuration.copy.writeDisposition"
)
_Kind = Literal["name", "sql", "shell", "dbt"]


class Surroundings(NamedTuple):
    environment: Mapping[str, str]
    files: Repository

    def lookup(self, path: str) -> str | None:
        return self.files.text(path)


class _MissingFieldError(Exception):
    pass


@cache
def built_in(section: Literal["operators", "functions"]) -> dict[str, Description]:
    return msgspec.convert(read_yaml(Path(__file__).with_name(f"{section}.yml")), dict[str, Description])


def names_match(key: str, dotted: str) -> bool:
    """`house.Export` matches `house.operators.Export`, since packages re-export their modules' names."""
    if "*" in key:
        return fnmatchcase(dotted, key)
    if not key.endswith(dotted[dotted.rfind(".") + 1 :]):  # Nearly every call ends here.
        return False
    *wanted, name = key.split(".")
    *path, last = dotted.split(".")

    def within(short: list[str], long: list[str]) -> bool:
        remaining = iter(long)
        return all(part in remaining for part in short)

    # A module is also known by a shorter name when its own folder is on Python's path.
    return name == last and (within(wanted, path) or (bool(path) and wanted[-len(path) :] == path))


def entry_for(entries: Mapping[str, Description], names: Iterable[str]) -> Description | None:
    return next((entry for name in names for key, entry in entries.items() if names_match(key, name)), None)


@cache
def built_in_function(name: str) -> Description | None:
    return entry_for(built_in("functions"), [name])


def field_value(fields: Mapping[str, Any], expression: str) -> Any:
    """The first of `a.b|c` that is set, or None."""
    for path in expression.split("|"):
        first, *rest = path.split(".")
        # Under "**" are arguments whose very names are only known at run time.
        value = fields.get(first, ANYTHING if "**" in fields else None)
        for name in rest:
            value = for_each_choice(lambda owner, name=name: _member(owner, name), value)
        if truth(value) is not False:
            return value
    return None


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, Opaque):
        return owner.made_with.get(name, ANYTHING)
    if isinstance(owner, list):
        return owner[int(name)] if name.isdigit() and int(name) < len(owner) else None
    members = owner.attributes if isinstance(owner, Instance) else owner
    return members.get(name) if isinstance(members, dict) else ANYTHING if owner == UNKNOWN else None


def described_clues(
    entry: Description, fields: Mapping[str, Any], around: Surroundings, held: Place | None = None
) -> list[Clue]:
    """`held` is the connection that a call's own arguments hold, for an entry that names none."""
    clues: list[Clue] = []

    def filled(templates: Texts | None, kind: _Kind) -> Iterator[str]:
        for template in as_tuple(templates):
            try:
                yield from _fill(template, fields, kind)
            except _MissingFieldError as missing:
                clues.append(Unknown("run-time", f"its description uses {{{missing}}}, which has no value"))

    def single(template: str | None) -> str | None:
        return next(filled(template, "name"), None)

    if single(entry.unless):
        return []
    held = held or Place()
    dialect = dialect_named(single(entry.dialect) or "") or held.dialect
    connection = single(entry.connection)
    inherited = Place() if connection else held
    options = as_text(field_value(fields, "runtime_parameters|hook_params.options"))
    place = Place(
        connection or held.connection,
        dialect,
        single(entry.database) or inherited.database,
        search_path_in(options) or single(entry.schema) or inherited.schema,
    )
    target = Place(single(entry.writes_connection)) if entry.writes_connection else place
    clues += [SqlUse(text, place) for text in filled(entry.sql, "sql")]
    clues += [SqlUse(text, target) for text in filled(entry.writes_sql, "sql")]
    reads = None if single(entry.reads_unless) else entry.reads
    clues += [TableUse(name, "read", place, entry.exact_names) for name in filled(reads, "name")]
    kind = _write_kind(fields)
    clues += [TableUse(name, "write", target, entry.exact_names, kind) for name in filled(entry.writes, "name")]
    clues += [Awaited(name, place) for name in filled(entry.waits_for, "name")]
    shell = _shell(fields, around)
    commands = [re.sub(r"^\s*(dbt\s)?", "dbt ", line, count=1) for line in filled(entry.dbt, "dbt")]
    scripts = [*commands, *filled(entry.shell, "shell")]
    clues += [clue for script in scripts for clue in script_clues(script, shell)]
    if entry.shell and not scripts and shell.image is not None:
        clues.append(
            Unknown(
                "not-followed", f"it runs the entry point of {shell.image or 'an image'}, whose tables cannot be seen"
            )
        )
    return clues or ([Unknown("not-followed", entry.unknown)] if entry.unknown else [])


def _write_kind(fields: Mapping[str, Any]) -> WriteKind:
    option = as_text(field_value(fields, _WRITE_OPTIONS)).lower()
    return "append" if option in ("append", "write_append") else "unknown"


def _shell(fields: Mapping[str, Any], around: Surroundings) -> Shell:
    given = field_value(fields, "env|env_vars|environment")
    if isinstance(given, list):
        given = {item.get("name"): item.get("value", UNKNOWN) for item in given if isinstance(item, dict)}
    own = {str(name): as_text(value) for name, value in given.items()} if isinstance(given, dict) else {}
    folder = field_value(fields, "cwd|working_dir")
    image = field_value(fields, "image|full_pod_spec.spec.containers.0.image|task_definition|job_definition|job_name")
    is_container = image is not None or any(name in fields for name in ("pod_template_file", "pod_template_dict"))
    return Shell(
        {**around.environment, **own},
        around.lookup,
        folder if isinstance(folder, str) else None,
        (as_text(image) if image else "") if is_container else None,
    )


def _fill(template: str, fields: Mapping[str, Any], kind: _Kind) -> list[str]:
    literal, *rest = FIELD.split(template)
    pieces = [[literal]]
    is_only_a_field = FIELD.fullmatch(template) is not None
    last_is_absent = False
    for expression, optional, literal in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        value = field_value(fields, expression)
        if value is None and not optional and not any(name in fields for name in expression.split("|")):
            raise _MissingFieldError(expression)
        last_is_absent = value is None
        options = [option for option in options_of(value) if option is not None]
        pieces += [[text for o in options for text in _texts(o, kind, alone=is_only_a_field)] or [""], [literal]]
    if last_is_absent and kind in ("name", "sql"):
        return []
    texts = ("".join(choice) for choice in islice(product(*pieces), _MAX_EXPANSIONS))
    if kind == "name":
        texts = (re.sub(r"\.{2,}", ".", text).strip(".") if rest else text for text in texts)
    return [text for text in dict.fromkeys(texts) if text.strip()]


def _texts(value: Any, kind: _Kind, *, alone: bool) -> list[str]:
    if isinstance(value, dict) and kind == "name":
        parts = [value.get(f"{part}Id", value.get(f"{part}_id")) for part in ("project", "dataset", "table")]
        return [".".join(as_text(part) for part in parts if part) or UNKNOWN]
    if not isinstance(value, list):
        return [UNKNOWN if isinstance(value, dict) else as_text(value)]
    if kind == "shell":
        return list(options_of(for_each_choice(lambda *words: shlex.join(map(_argument, words)), *value)))
    if kind == "dbt" and not alone:
        return [" ".join(map(as_text, value))]
    return [text for item in value for option in options_of(item) for text in _texts(option, kind, alone=alone)]


def _argument(value: Any) -> str:
    """Kubernetes fills in $(NAME) by itself."""
    text = as_text(value)
    return text if is_unknown(text) else re.sub(r"\$\([A-Z_][A-Z0-9_]*\)", UNKNOWN, text)
