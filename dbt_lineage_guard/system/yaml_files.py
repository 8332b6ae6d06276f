"""YAML, with errors that name the file and line."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_text, shown

MAX_YAML_BYTES = 20_000_000
MAX_DEPTH = 100
# With every alias written out.
MAX_VALUES = 1_000_000


def parse_yaml(
    text: str,
    origin: str,
    *,
    positions: bool = False,
    repeats: bool = False,
    prepare: Callable[[Any], None] | None = None,
) -> Any:
    """With `positions`, mappings and lists know their lines. `repeats` lets a key come twice, as dbt does.

    `prepare` may change the nodes before they become values.
    """
    yaml = YAML(typ="rt" if positions else "safe", pure=True)
    yaml.allow_duplicate_keys = repeats
    if repeats:  # ruamel would keep the first, and dbt keeps the last.
        yaml.constructor.check_mapping_key = lambda *_: True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They quote the file's lines, which may hold a password.
            top = yaml.compose(text)
            _refuse_excess(top, len(text), origin)
            if prepare:
                prepare(top)
            return None if top is None else yaml.constructor.construct_document(top)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = (getattr(error, "problem", None) or str(error).splitlines()[0]).partition(" with value ")[0]
        raise InputError(f"{origin}{f':{mark.line + 1}' if mark else ''}: is not valid YAML: {cause}") from error
    except RecursionError as error:
        raise InputError(f"{origin}: is nested more than {MAX_DEPTH} levels deep") from error
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{origin}: is not valid YAML: a key, a tag or a value in it cannot be read") from error


def _refuse_excess(top: Any, length: int, origin: str) -> None:
    """A few lines of aliases can stand for more values than any memory holds."""
    sizes: dict[int, int] = {}

    def size(node: Any, depth: int = 0) -> int:
        if not isinstance(getattr(node, "value", None), list):
            return 1
        if depth > MAX_DEPTH:
            raise RecursionError
        if id(node) not in sizes:
            sizes[id(node)] = 0
            parts = (part for item in node.value for part in (item if isinstance(item, tuple) else [item]))
            sizes[id(node)] = 1 + sum(size(part, depth + 1) for part in parts)
        if not sizes[id(node)]:
            raise InputError(f"{origin}:{node.start_mark.line + 1}: an alias refers to itself")
        return sizes[id(node)]

    if size(top) > max(MAX_VALUES, length):
        raise InputError(f"{origin}: its aliases stand for more than {MAX_VALUES:,} values")


def read_yaml(path: Path, *, positions: bool = False, repeats: bool = False) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), shown(path), positions=positions, repeats=repeats)
