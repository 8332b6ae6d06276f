"""YAML, with errors that name the file and line."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_text, shown


def parse_yaml(text: str, origin: str, *, positions: bool = False, repeats: bool = False) -> Any:
    """With `positions`, mappings and lists know their lines. `repeats` lets a key come twice, as dbt does."""
    yaml = YAML(typ="rt" if positions else "safe", pure=True)
    yaml.allow_duplicate_keys = repeats
    try:
        return yaml.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{origin}{f':{mark.line + 1}' if mark else ''}: is not valid YAML: {cause}") from error
    except (RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{origin}: is not valid YAML: {error}") from error


def read_yaml(path: Path, *, positions: bool = False, repeats: bool = False) -> Any:
    return parse_yaml(read_text(path), shown(path), positions=positions, repeats=repeats)
