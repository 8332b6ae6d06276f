"""A Python file that is edited by splicing text, so that everything else in it stays byte for byte."""

import ast
import io
import json
import re
import sys
import tokenize
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import takewhile

# A module and a name from it. For a whole module, the first part is empty.
Import = tuple[str, str]

_MAY_IMPORT = (ast.Import, ast.ImportFrom, ast.Try)


class NoSafeEditError(Exception):
    """The message says why this change cannot be written here."""


def literal(text: str) -> str:
    """In ASCII, so that it fits a file of any encoding."""
    return json.dumps(text) if text.isascii() and ('"' not in text or "'" in text) else ascii(text)


def import_lines(imports: Iterable[Import]) -> Iterator[str]:
    return (f"from {module} import {name}" if module else f"import {name}" for module, name in sorted(imports))


class SourceText:
    def __init__(self, data: bytes) -> None:
        try:
            self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            self.text = data.decode(self._encoding)
        except (SyntaxError, UnicodeDecodeError) as error:
            raise NoSafeEditError("its encoding is not the one that it declares") from error
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", self.text)), "\n")
        self._starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", self.text))]
        self._edits: list[tuple[int, int, str]] = []
        try:
            self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError) as error:
            raise NoSafeEditError("its syntax is newer than the Python that runs lineage-guard") from error

    def unedited(self) -> "SourceText":
        fresh = copy(self)
        fresh._edits = []
        return fresh

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        count = len(self._edits)
        try:
            yield
        except NoSafeEditError:
            del self._edits[count:]
            raise

    def _offset(self, line: int, column: int) -> int:
        start = self._starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode())

    def span(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def text_of(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def line(self, number: int) -> str:
        return self.text[self._starts[number - 1] : self._starts[number]] if number else ""

    def indent_of(self, node: ast.expr | ast.stmt | ast.keyword) -> str | None:
        """None if something else comes before it on its line."""
        before = self.text[self._starts[node.lineno - 1] : self.span(node)[0]]
        return None if before.strip() else before

    def replace(self, start: int, end: int, text: str) -> None:
        if any(start < other_end and other_start < end for other_start, other_end, _ in self._edits):
            raise NoSafeEditError("two changes fall on the same code")
        self._edits.append((start, end, text))

    def insert_lines(self, line: int, lines: Iterable[str], indent: str = "") -> None:
        """Before a line, or after the last."""
        unit = "\t" if "\t" in indent else "    "
        split = (part for line in lines for part in line.split("\n"))
        styled = (re.sub(r"^(    )+", lambda spaces: unit * (len(spaces[0]) // 4), line) for line in split)
        text = "".join((indent + line if line else "") + self._newline for line in styled)
        position = self._starts[line - 1] if line <= len(self._starts) else len(self.text)
        is_unended = position == len(self.text) > 0 and position not in self._starts
        self.replace(position, position, self._newline * is_unended + text)

    def append_lines(self, lines: Iterable[str], indent: str = "") -> None:
        self.insert_lines(len(self._starts) + 1, lines, indent)

    def set_arguments(
        self, call: ast.Call, arguments: Mapping[str, str | None], positional: Sequence[str] = ()
    ) -> None:
        """None removes an argument. `positional` are the names of the callee's first parameters."""
        in_order = dict(zip(positional, call.args, strict=False))
        for key in in_order.keys() & arguments.keys():
            self.replace(*self.span(in_order[key]), arguments[key] or "None")
        given = {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
        new = {key: value for key, value in arguments.items() if value is not None and key not in (*given, *in_order)}
        for key, keyword in given.items():
            if key in arguments and (value := arguments[key]) is not None:
                self.replace(*self.span(keyword.value), value)
            elif key in arguments and new:  # One argument gives way to another.
                name = next(iter(new))
                self.replace(*self.span(keyword), f"{name}={new.pop(name)}")
            elif key in arguments:
                self._remove(keyword)
        if not new:
            return
        written: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        if not written:
            raise NoSafeEditError("the call has no arguments to add to")
        last = max(written, key=self.span)
        start, end = self.span(last)
        indent = self.indent_of(last)
        separator = ", " if indent is None else f",{self._newline}{indent}"
        texts = [f"{key}={value}" for key, value in new.items()]
        if isinstance(last, ast.keyword):  # Before it, so that its comment and any **options stay where they are.
            self.replace(start, start, "".join(text + separator for text in texts))
        else:
            self.replace(end, end, "".join(separator + text for text in texts))

    def _remove(self, keyword: ast.keyword) -> None:
        start, end = self.span(keyword)
        comma = re.compile(r"[ \t]*,[ \t]*").match(self.text, end)
        end = comma.end() if comma else end
        if (indent := self.indent_of(keyword)) is not None and self.text.startswith(self._newline, end):
            start, end = start - len(indent), end + len(self._newline)
        elif not comma and (earlier := re.search(r",[ \t]*$", self.text[:start])):
            start = earlier.start()
        self.replace(start, end, "")

    def add_imports(self, imports: set[Import], before_line: int) -> None:
        """Adds each (module, name) that is not imported yet, where the file's author would have put it."""
        above = [statement for statement in self.tree.body if statement.lineno < before_line]
        present: list[ast.stmt] = [statement for statement in above if _is_import(statement)]
        aliases = (node for statement in above if isinstance(statement, _MAY_IMPORT) for node in ast.walk(statement))
        bound = {alias.asname or alias.name for alias in aliases if isinstance(alias, ast.alias)}
        missing = set()
        for module, name in sorted(imports):
            if name not in bound and not self._extend_import(present, module, name):
                missing.add((module, name))
        after_all = _line_after(present[-1]) if present else before_line
        ordinary = [statement for statement in present if getattr(statement, "module", None) != "__future__"]
        standard = {(module, name) for module, name in missing if (module or name) in sys.stdlib_module_names}
        if standard:
            self._add_standard_imports(standard, ordinary, after_all)
        if missing - standard:
            self.insert_lines(_line_for_airflow(ordinary) or after_all, import_lines(missing - standard))

    def _extend_import(self, present: list[ast.stmt], module: str, name: str) -> bool:
        """Adds the name to a one-line `from module import`, if there is one."""
        for statement in present:
            if isinstance(statement, ast.ImportFrom) and (statement.module, statement.level) == (module, 0):
                if statement.names[-1].name == "*" or statement.lineno != statement.end_lineno:
                    return False
                end = self.span(statement.names[-1])[1]
                self.replace(end, end, f", {name}")
                return True
        return False

    def _add_standard_imports(self, imports: set[Import], present: list[ast.stmt], otherwise: int) -> None:
        standard = list(takewhile(lambda statement: _top_package(statement) in sys.stdlib_module_names, present))
        if not standard:  # They are a group of their own.
            self.insert_lines(present[0].lineno if present else otherwise, [*import_lines(imports), ""])
            return
        for module, name in sorted(imports):
            later = (one.lineno for one in standard if isinstance(one, ast.ImportFrom) and (one.module or "") > module)
            self.insert_lines(next(later, _line_after(standard[-1])), import_lines([(module, name)]))

    def edited(self) -> bytes:
        pieces, position = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self.text[position:start], text]
            position = end
        return "".join([*pieces, self.text[position:]]).encode(self._encoding)


def _top_package(statement: ast.stmt) -> str:
    module = statement.names[0].name if isinstance(statement, ast.Import) else getattr(statement, "module", "") or ""
    return module.partition(".")[0]


def _is_import(statement: ast.stmt) -> bool:
    first = statement.body[0] if isinstance(statement, ast.Try) else statement
    return isinstance(first, (ast.Import, ast.ImportFrom))


def _line_after(statement: ast.stmt) -> int:
    return (statement.end_lineno or 0) + 1


def _line_for_airflow(imports: list[ast.stmt]) -> int | None:
    """After Airflow's other imports, or else before the first that is not of the standard library."""
    if of_airflow := [statement for statement in imports if _top_package(statement) == "airflow"]:
        return _line_after(of_airflow[-1])
    others = (statement for statement in imports if _top_package(statement) not in sys.stdlib_module_names)
    return next((statement.lineno for statement in others), None)
