"""The files that `--queries` names."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dbt_lineage_guard.code.jinja.rendering import render_tags
from dbt_lineage_guard.code.sql.statements.templates import SHELL_STYLE_FIELD
from dbt_lineage_guard.features.relationships.queries.notebooks import Passage, notebook_passages
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.system.files import read_json_bytes, read_text, shown, walk

_SUFFIXES = (".sql", ".ipynb")


def query_files(patterns: Iterable[str | Path], root: Path) -> list[Path]:
    """Each is a file, a folder or a pattern. One that gives no file is an error, since it is likely a slip."""
    files: dict[Path, Path] = {}
    for pattern in patterns:
        path = root / os.path.expanduser(pattern)
        matches = (
            [path]
            if path.exists()
            else [root / match for match in sorted(glob.glob(str(pattern), root_dir=root, recursive=True))]
        )
        found = [path] if path.is_file() else [file for match in matches for file in _below(match)]
        if not found:
            raise InputError(f"{shown(path)}: {'holds no .sql or .ipynb file' if matches else 'does not exist'}")
        files.update((file.resolve(), file) for file in found)
    return sorted(files.values())


def _below(path: Path) -> Iterator[Path]:
    inside = (folder / name for folder, _, names in walk(path) for name in names)
    return (file for file in (inside if path.is_dir() else [path]) if file.suffix.lower() in _SUFFIXES)


def passages_of(path: Path) -> list[Passage]:
    try:
        if path.suffix.lower() == ".ipynb":
            return list(notebook_passages(read_json_bytes(path)))
        return [Passage(read_text(path))]
    except InputError as error:
        place = re.match(rf"{re.escape(shown(path))}(?::(\d+))?: ", str(error))
        line, cause = (int(place[1] or 1), str(error)[place.end() :]) if place else (1, str(error))
        return [Passage("", line, problem=cause)]


def without_templates(text: str, nodes: dict[tuple[str | None, str], str]) -> str:
    """Fills in a query's templates, and keeps every line where it is. `nodes` has each source's or model's SQL name."""
    functions = {
        "config": lambda *_args, **_kwargs: "",
        "ref": lambda *names: nodes.get((None, names[-1])) or names[-1],
        "source": lambda source, table: nodes.get((source, table)) or f"{source}.{table}",
    }
    return render_tags(SHELL_STYLE_FIELD.sub(UNKNOWN, text), functions)
