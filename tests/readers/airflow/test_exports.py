"""An export is judged by the content of the files beside it."""

import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.readers.airflow.exports import source_digest
from tests.support import write, write_export

FILES = {"dags/d.py": "one\ntwo\n", "dags/tables.yml": "a", "dags/ignored.py": ""}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({}, None),
        ({"dags/d.py": "one\r\ntwo\r\n", "dags/ignored.py": "edited", "README.md": ""}, None),
        ({"dags/d.py": None, "dags/tables.yml": "another repository's"}, None),
        ({"dags/d.py": "one\n"}, "dags/d.py"),
        ({"dags/tables.yml": "b"}, "dags/tables.yml"),
        ({"dags/new.py": ""}, "dags/new.py"),
    ],
)
def test_only_a_change_to_what_it_was_made_from_counts(tmp_path, changes, named):
    write(tmp_path, {**FILES, "lineage_guard.yml": "airflow: {export: dags.json}"})
    write_export(tmp_path, {"a": "insert into a select * from b"})
    digests = {path: source_digest(tmp_path / path) for path in FILES} | {"dags/ignored.py": ""}
    export = json.loads((tmp_path / "dags.json").read_text()) | {"folders": ["dags"], "digests": digests}
    (tmp_path / "dags.json").write_text(json.dumps(export))
    assert api.check(tmp_path).exit_status() == 0

    for path, text in changes.items():
        (tmp_path / path).unlink() if text is None else (tmp_path / path).write_bytes(text.encode())
    result = api.check(tmp_path)
    assert result.exit_status() == (3 if named else 0)
    assert [named in reason for reason in result.coverage.not_production] == ([True] if named else [])
