"""Finds and reads lineage_guard.yml."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.spellings import keep_as_typed, with_lists_split
from dbt_lineage_guard.config.validation import KeyPath, problems_in
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import CONFIG_NAME, CONFIG_VERSION, Settings, Workspace
from dbt_lineage_guard.system.files import read_text, shown
from dbt_lineage_guard.system.yaml_files import MAX_YAML_BYTES, parse_yaml


def load_workspace(folder: Path, rule_names: Collection[str] | None = None) -> Workspace:
    """The settings for a folder. Without `rule_names`, the names under `rules` are not checked."""
    root = workspace_root(folder)
    path = find_config(root)
    return with_discovered(Workspace(root, read_settings(path, rule_names=rule_names) if path else Settings()))


def workspace_root(folder: Path) -> Path:
    """The folder itself, or the nearest above it, in the same repository, whose configuration is meant for it."""
    start = folder.resolve()
    if not start.is_dir():
        raise InputError(f"{folder}: is not a folder")
    for candidate in (start, *start.parents):
        # A folder such as /tmp, in which anyone can put a file, may not decide which code is run.
        if candidate != start and (not os.access(candidate, os.R_OK) or candidate.stat().st_mode & stat.S_ISVTX):
            break
        if path := find_config(candidate):
            return candidate if candidate == start or _is_meant_for(start, path) else start
        if (candidate / ".git").exists():
            break
    return start


def _is_meant_for(folder: Path, config: Path) -> bool:
    """Not so if the folder has DAGs or dbt projects of its own, none of which the configuration names."""
    above = with_discovered(Workspace(config.parent, read_settings(config, check_paths=False)))
    named = _projects_of(above)
    is_related = any(path.is_relative_to(folder) or folder.is_relative_to(path) for path in named)
    return is_related or not _projects_of(with_discovered(Workspace(folder, Settings())))


def _projects_of(workspace: Workspace) -> list[Path]:
    settings = workspace.settings
    written = [*as_tuple(settings.airflow.dags), *(entry.project for entry in settings.dbt or () if entry.project)]
    return [workspace.path(path).resolve() for path in written]


def find_config(root: Path) -> Path | None:
    """A near miss of the name counts too, since ignoring it would silently check something else."""
    spellings = re.compile(r"lineage[_-]guard\.ya?ml", re.IGNORECASE)
    found = sorted(path for path in root.iterdir() if spellings.fullmatch(path.name))
    if len(found) > 1:
        raise InputError(f"{shown(found[0])}: {found[1].name} is beside it; keep one, named {CONFIG_NAME}")
    return found[0] if found else None


def read_settings(path: Path, *, check_paths: bool = True, rule_names: Collection[str] | None = None) -> Settings:
    return settings_in(read_text(path, MAX_YAML_BYTES), path, check_paths=check_paths, rule_names=rule_names)


def settings_in(
    text: str, path: Path, *, check_paths: bool = True, rule_names: Collection[str] | None = None
) -> Settings:
    """What a configuration at this path says, or would say."""
    document = parse_yaml(text, shown(path), positions=True, prepare=keep_as_typed)

    def error(keys: KeyPath, cause: str) -> InputError:
        return InputError(f"{shown(path)}:{_line_of(document, keys)}: {cause}")

    data = _plain(document, keeps_blanks=True) or {}
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > CONFIG_VERSION:
        raise error(("version",), f"version {version} is newer than this release reads; upgrade dbt-lineage-guard")
    for keys, cause in _shape_problems(data, inspect.type_info(Settings), ()):
        raise error(keys, cause)
    settings = msgspec.convert(_plain(data), Settings)
    try:
        for keys, cause in problems_in(settings, path.parent if check_paths else None, rule_names):
            raise error(keys, cause)
    except (OSError, RuntimeError) as cause:  # Such as a name that is too long, or `~nobody/`.
        raise InputError(f"{shown(path)}: a path in it cannot be looked up: {str(cause)[:200]}") from cause
    return with_lists_split(settings)


def _plain(value: Any, *, keeps_blanks: bool = False) -> Any:
    """Built-in types only. A key with nothing after it is left out, like one that is commented out."""
    if isinstance(value, dict):
        kept = ((key, item) for key, item in value.items() if item is not None or keeps_blanks)
        return {str(key): _plain(item, keeps_blanks=keeps_blanks) for key, item in kept}
    if isinstance(value, list):
        return [_plain(item, keeps_blanks=keeps_blanks) for item in value]
    if isinstance(value, date):
        return str(value)
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)


def _shape_problems(value: Any, expected: inspect.Type, keys: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """msgspec would stop at the first of these without saying which key it was under."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    kind = next((option for option in options if _fits(value, option)), None)
    where = ".".join(key for key in keys if isinstance(key, str)) or "the file"
    if kind is None:
        wanted = " or ".join(dict.fromkeys(filter(None, map(_in_words, options))))
        may_be_secret = isinstance(value, (dict, list)) or {"env", "variables", "vars"}.intersection(keys)
        yield keys, f"{where} must be {wanted}" + ("" if may_be_secret else f", not {str(value)[:40]!r}")
    elif isinstance(kind, inspect.StructType):
        fields = {field.name: field for field in kind.fields}
        for key, item in value.items():
            if item is None:
                # `{relations: raw.*, crm.*}` is one pattern and a key with no value.
                if key not in fields and _is_after_a_text(key, value):
                    yield (*keys, key), f"{key!r} in {where} is not a key. Put a list in [square brackets]."
            elif key not in fields:
                advice = did_you_mean(key, fields) or f" The keys are {', '.join(fields)}."
                yield (*keys, key), f"unknown key {key!r} in {where}.{advice}"
            else:
                yield from _shape_problems(item, fields[key].type, (*keys, key))
        needed = [name for name, field in fields.items() if field.required and value.get(name) is None]
        yield from ((keys, f"{where} needs {name!r}") for name in needed)
    elif isinstance(kind, inspect.DictType):
        for key, item in value.items():
            yield from () if item is None else _shape_problems(item, kind.value_type, (*keys, key))
    elif isinstance(kind, inspect.VarTupleType):
        for index, item in enumerate(value):
            yield from _shape_problems(item, kind.item_type, (*keys, index))


def _is_after_a_text(key: str, mapping: dict[str, Any]) -> bool:
    earlier = list(mapping.values())[: list(mapping).index(key)]
    return bool(earlier) and isinstance(earlier[-1], str)


_KINDS: dict[type[inspect.Type], tuple[tuple[type, ...], str]] = {
    inspect.StructType: ((dict,), "a mapping"),
    inspect.DictType: ((dict,), "a mapping"),
    inspect.VarTupleType: ((list,), "a list"),
    inspect.StrType: ((str,), "text"),
    inspect.IntType: ((int,), "a number"),
    inspect.FloatType: ((int, float), "a number"),
    inspect.BoolType: ((bool,), "true or false"),
    inspect.NoneType: ((), ""),
}


def _fits(value: Any, kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.LiteralType):
        return value in kind.values
    return isinstance(kind, inspect.AnyType) or type(value) in _KINDS[type(kind)][0]


def _in_words(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.LiteralType):
        return f"one of {', '.join(map(str, kind.values))}"
    return _KINDS[type(kind)][1]


def _line_of(document: Any, keys: KeyPath) -> int:
    line = 0
    for key in keys:
        try:
            line = (document.lc.item(key) if isinstance(key, int) else document.lc.key(key))[0]
            document = document[key]
        except (AttributeError, KeyError, TypeError):
            break
    return line + 1
