"""Passes an edited Python file through the formatters that the repository is set up for."""

import ast
import re
import subprocess
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from dbt_lineage_guard.system.files import decoded
from dbt_lineage_guard.system.programs import find_program

_SECONDS_FOR_A_FILE = 60
_SETTINGS_FILES = (".pre-commit-config.yaml", "pyproject.toml", "setup.cfg", ".isort.cfg")
_RUFF_FILES = ("ruff.toml", ".ruff.toml")
# Each reads the file from standard input, and looks for its settings from the path that follows.
_RUFF_FORMAT = ("ruff", "format", "--no-cache", "--force-exclude", "-", "--stdin-filename")
_RUFF_IMPORTS = ("ruff", "check", "--no-cache", "--quiet", "--select=I001", "--fix-only", "-", "--stdin-filename")
_BLACK = ("black", "--quiet", "-", "--stdin-filename")
_ISORT = ("isort", "--quiet", "-", "--filename")


class Formatter:
    def __init__(self, root: Path) -> None:
        self._root = root
        # The programs that the repository asks for and that are not installed.
        self.missing: set[str] = set()
        self._known: dict[tuple[str, bytes], bytes] = {}

    def formatted(self, path: str, old: bytes | None, new: bytes) -> bytes:
        """Lines that the edit did not touch stay as they are."""
        if path.endswith(".py") and (path, new) not in self._known:
            result = new
            for command in self._commands_for(path):
                result = self._through(command, path, old or b"", result)
            self._known[path, new] = result
        return self._known.get((path, new), new)

    def _commands_for(self, path: str) -> Iterator[tuple[str, ...]]:
        folders = list(_folders_up_to_the_top((self._root / path).parent))
        files = (folder / name for folder in folders for name in _SETTINGS_FILES)
        text = "\n".join(decoded(file.read_bytes()) for file in files if file.is_file())
        has_ruff = "[tool.ruff" in text or any((folder / name).is_file() for folder in folders for name in _RUFF_FILES)
        if re.search(r"id: *isort\b|^\[(tool[.:])?isort\]", text, re.MULTILINE):
            yield _ISORT
        elif has_ruff or re.search(r"id: *ruff", text):
            yield _RUFF_IMPORTS
        if re.search(r"id: *ruff-format\b", text):
            yield _RUFF_FORMAT
        elif re.search(r"id: *black\b|^\[tool\.black\]", text, re.MULTILINE):
            yield _BLACK
        elif has_ruff:
            yield _RUFF_FORMAT

    def _through(self, command: tuple[str, ...], path: str, old: bytes, new: bytes) -> bytes:
        result = self._run(command, path, new)
        if result == new or not old or self._run(command, path, old) == old:
            return result
        # The file was not in that form before. Sorting moves lines, so it cannot be done for some of them only.
        return new if command in (_ISORT, _RUFF_IMPORTS) else _only_where_edited(old, new, result)

    def _run(self, command: tuple[str, ...], path: str, data: bytes) -> bytes:
        name, *arguments = command
        program = find_program(f".venv/bin/{name}", self._root) or find_program(name, self._root)
        if program is None:
            self.missing.add(name)
            return data
        try:
            done = subprocess.run(
                [program, *arguments, str(self._root / path)],
                input=data,
                capture_output=True,
                cwd=self._root,
                timeout=_SECONDS_FOR_A_FILE,
            )
        except (OSError, subprocess.TimeoutExpired):
            done = None
        if done is None or done.returncode:
            self.missing.add(name)
            return data
        return done.stdout or data


def _folders_up_to_the_top(folder: Path) -> Iterator[Path]:
    for current in (folder, *folder.parents):
        yield current
        if (current / ".git").exists():
            return


def _only_where_edited(old: bytes, new: bytes, formatted: bytes) -> bytes:
    before, lines, after = (data.splitlines(keepends=True) for data in (old, new, formatted))
    steps = SequenceMatcher(None, before, lines, autojunk=False).get_opcodes()
    edited = {index for kind, _, _, start, end in steps if kind != "equal" for index in range(start, end)}
    result: list[bytes] = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, lines, after, autojunk=False).get_opcodes():
        is_ours = edited.issuperset(range(start, max(end, start + 1)))
        result += after[new_start:new_end] if is_ours else lines[start:end]
    try:
        is_the_same_code = ast.dump(ast.parse(b"".join(result))) == ast.dump(ast.parse(new))
    except SyntaxError:
        is_the_same_code = False
    return b"".join(result) if is_the_same_code else new
