from dbt_lineage_guard.features.fixes.edits.formatting import Formatter
from tests.support import write

RUFF = {"pyproject.toml": "[tool.ruff.format]\nquote-style = 'single'\n", ".git/HEAD": ""}


def test_new_lines_take_the_repositorys_form(tmp_path):
    old, new = b"import sys\n\na = 'x'\n", b"import sys\nimport os\n\na = 'x'\nb = op(\"y\")\n"
    formatted = Formatter(write(tmp_path, RUFF)).formatted("dags/d.py", old, new)
    assert formatted == b"import os\nimport sys\n\na = 'x'\nb = op('y')\n"


def test_lines_that_were_not_edited_stay_as_they_are(tmp_path):
    old = b'a  =  "x"\nb = 1\n'
    assert Formatter(write(tmp_path, RUFF)).formatted("d.py", old, old + b'c = "y"\n') == old + b"c = 'y'\n"


def test_a_formatter_that_is_not_installed_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    formatter = Formatter(write(tmp_path, {".pre-commit-config.yaml": "- id: black\n", ".git/HEAD": ""}))
    assert (formatter.formatted("d.py", b"", b"a  = 1\n"), formatter.missing) == (b"a  = 1\n", {"black"})
