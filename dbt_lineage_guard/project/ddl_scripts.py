"""Turns files of DDL into scripts: their Jinja is rendered, and numbered migrations run in their order."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.code.sql.statements.effects import Attach, Connect, Effect
from dbt_lineage_guard.code.sql_files import rendered_sql
from dbt_lineage_guard.model.names import Namespace
from dbt_lineage_guard.project.definition_files import DefinitionFile

_NUMBERED = re.compile(r"[VR]?\d", re.IGNORECASE)
_QUOTED_NAME = re.compile(r'"[^"\n]*"')
_DEFINED_NAME = re.compile(
    r"\b(?:view|function|procedure|proc|macro|stream|synonym|stage|table|of|on|into)\s+"
    r"(?=(?:if\s+not\s+exists\s+|only\s+)?((?:\{\{.*?\}\}|[^\s(;])+))",
    re.IGNORECASE,
)
# ClickHouse's materialized view with a target is a trigger on its source.
_FED_BY = re.compile(r"\bview\s[^;(]{0,200}?\sto\s[^;]*?\bfrom\s+([^\s(;]+)", re.IGNORECASE)


class DdlScript:
    """One file, or the migrations of one folder, of which a later replaces what an earlier defined."""

    def __init__(self, files: list[DefinitionFile]) -> None:
        self.files = files
        self.is_listed, self.connection = files[0].is_listed, files[0].connection

    @cached_property
    def words(self) -> set[str]:
        """Among these are the names that it defines, in lower case. Parsing every file to find them would be slow."""
        names = [name for file in self.files for name in _DEFINED_NAME.findall(file.text)]
        names += [name for file in self.files for name in _FED_BY.findall(file.text)]
        return {name.lower().rpartition(".")[2].strip('"`[]') for name in names}

    @cached_property
    def defines_a_server(self) -> bool:
        return any(re.search(r"\bcreate\s+server\b", file.text, re.IGNORECASE) for file in self.files)

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        """Each file's path, with its text once for each branch of its Jinja."""
        return [(file.path, text) for file in self.files for text in _rendered(file)]

    def effects(self, namespace: Namespace, catalog: Catalog) -> Iterator[Effect]:
        for number, (_, text) in enumerate(self.texts):
            yield Connect(number, namespace.schemas, "statement")
            for effect in catalog.effects_of(text, namespace.dialect, False):
                yield effect.partition if isinstance(effect, Attach) else effect

    def path_naming(self, name: str) -> str:
        return next((file.path for file in self.files[::-1] if name.lower() in file.text.lower()), self.files[0].path)


def ddl_scripts(files: Iterable[DefinitionFile]) -> list[DdlScript]:
    groups: dict[tuple[str, bool, str | None], list[DefinitionFile]] = {}
    for file in files:
        folder, name = posixpath.split(file.path)
        key = folder if _NUMBERED.match(name) else file.path
        groups.setdefault((key, file.is_listed, file.connection), []).append(file)
    return [DdlScript(sorted(group, key=_by_number)) for group in groups.values()]


def _by_number(file: DefinitionFile) -> list[tuple[int, str]]:
    pieces = re.findall(r"(\d{1,30})|(\D)", file.path)
    return [(int(number or -1), letter) for number, letter in pieces]


def _rendered(file: DefinitionFile) -> list[str]:
    # In a file that is listed without values for its Jinja, braces in a quoted name belong to the name.
    is_plain = file.is_listed and not file.params
    if not re.search(r"\{[{%#]", _QUOTED_NAME.sub("", file.text) if is_plain else file.text):
        return [file.text]
    return rendered_sql(file.text, {**file.params, "params": file.params})
