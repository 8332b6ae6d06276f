"""Finds the line of a user's file that a line of rendered SQL came from."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import chain

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_text, relative, walk

_WORD = re.compile(r"\w+")
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{\w*\}")
_MACRO_CALL = re.compile(r"^[^{]*\{\{-?\s*(?!(?:config|ref|source|var)\b)[\w.]+\s*\(")
_MOST_WORDS = 0.75
_RAREST = 4
_LONGEST_ENTRY = 50_000


def original_line(rendered: str, line: int, template: str) -> int:
    """Text that a macro made is put where the macro is called."""
    made, written = _lines(rendered), _lines(template)
    wanted = made[min(line, len(made)) - 1]
    if written.count(wanted) == 1:
        return written.index(wanted) + 1
    for kind, start, end, first, last in _differences(rendered, template):
        if start < line <= end:
            expected = first + line - 1 - start
            if kind == "equal":
                return expected + 1
            nearest_first = sorted(
                range(len(written)), key=lambda index: (not first <= index < last, abs(index - expected))
            )
            return _likeliest(wanted, written, nearest_first) + 1
    return 1


@lru_cache(maxsize=8)
def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


@lru_cache(maxsize=2)
def _differences(rendered: str, template: str) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, _lines(rendered), _lines(template)).get_opcodes()


def _likeliest(wanted: str, lines: Sequence[str], indexes: Sequence[int]) -> int:
    """The first line that has most of its words, else a call of a macro."""
    words = set(_WORD.findall(wanted))

    def share(index: int) -> float:
        own = set(_WORD.findall(_TAG.sub(" ", lines[index])))
        return len(own & words) / len(own) if len(own) > 1 else 0

    alike = (index for index in indexes if share(index) > _MOST_WORDS)
    calls = (
        index for index in indexes if _MACRO_CALL.search("\n".join(lines[index : index + 2])) and "{{" in lines[index]
    )
    return next(chain(alike, calls, indexes))


class SourceFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # By path, each file that has been asked for.
        self.texts: dict[str, str] = {}
        self._names: dict[str, dict[str, int]] = {}

    def text(self, path: str) -> str:
        """Empty if the file is not there, as beside a manifest or an export from another machine."""
        if path not in self.texts:
            try:
                self.texts[path] = read_text(self._workspace.root / path)
            except InputError:
                self.texts[path] = ""
        return self.texts[path]

    def line_in_yaml(self, path: str, words: Sequence[str]) -> int:
        """The line that is reached by starting at the entry named by the first word, and passing each other word."""
        text = self.text(path)
        if path not in self._names:
            # A model's entry is indented less than a column's of the same name.
            entries = re.finditer(r"""^([ -]*)name:\s*["']?(\w+)""", text, re.MULTILINE)
            ordered = sorted(entries, key=lambda entry: (len(entry[1]), entry.start()), reverse=True)
            self._names[path] = {entry[2]: entry.end() for entry in ordered}
        position = self._names[path].get(words[0], 0)
        for word in words[1:]:
            pattern = rf"""(?:name:\s*|type:\s*|[-.{{\[]\s*|^\s*)["']?{re.escape(word)}\b"""
            found = re.compile(pattern, re.IGNORECASE | re.MULTILINE).search(text, position, position + _LONGEST_ENTRY)
            position = found.end() if found else position
        return text.count("\n", 0, position) + 1

    def task_line(self, sql: str, line: int, task: Location) -> Location:
        """In the DAG's own file, else in a file of SQL or Python below the DAG folders, else where the task is."""
        lines = _lines(sql)
        wanted = lines[min(line, len(lines)) - 1]
        holding = [index + 1 for index, text in enumerate(_lines(self.text(task.path))) if wanted and wanted in text]
        if holding:
            return Location(task.path, min(holding, key=lambda number: abs(number - task.line)))
        distinct = set(filter(None, lines))
        known = sorted(filter(None, map(self._files_by_line.get, sorted(distinct))), key=len)
        # Lines such as `select` are in every file, so only the rarest choose the candidates.
        candidates = sorted({path for paths in known[:_RAREST] for path in paths[:_RAREST]})
        shared = {path: len(distinct.intersection(_lines(self.text(path)))) for path in candidates}
        best = max(shared, key=shared.__getitem__, default=None)
        if best and shared[best] * 2 > len(distinct):
            return Location(best, original_line(sql, line, self.text(best)))
        return task

    @cached_property
    def _files_by_line(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for top in as_tuple(self._workspace.settings.airflow.dags):
            for folder, _, names in walk(self._workspace.path(top)):
                for name in (name for name in names if name.lower().endswith((".sql", ".py"))):
                    path = relative(folder / name, self._workspace.root)
                    for text in set(_lines(self.text(path))):
                        found.setdefault(text, []).append(path)
        return found
