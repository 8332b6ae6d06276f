import pytest

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.model.errors import InputError
from tests.support import write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("airflow:\n  dag: [x]", r":2: unknown key 'dag' in airflow. Did you mean 'dags'\?"),
        ("external:\n  - relation: a\n  - relation: b\n    statik: true", r":4: .* Did you mean 'static'"),
        ("conections: {}", r":1: .* Did you mean 'connections'"),
        ("external:\n  - owner: x", ":2: external needs 'relation'"),
        ("dbt: warehouse", ":1: dbt must be a list"),
        ("dbt:\n  - target: prod", ":2: a dbt entry needs `project` or `manifest`"),
        ("dbt:\n  - project: nowhere", ":2: nowhere/dbt_project.yml does not exist"),
        ("airflow:\n  dags: [nowhere]", ":2: nowhere does not exist"),
        ("connections:\n  wh: {dialect: postgress}", ":2: .* Did you mean 'postgres'"),
        ("rules:\n  hiden-ref: 'off'", ":2: .* Did you mean 'hidden-ref'"),
        ("rules:\n  hidden-ref: loud", ":2: rules.hidden-ref must be one of"),
        ("rename: {a: b}", ":1: both sides"),
        ("external: [{relation: a, fresh_within: soon}]", ":1: fresh_within is a duration"),
        ("version: 2", ":1: version 2 is newer"),
        ("teams: {}\nteams: {}", ":2: is not valid YAML"),
        ("a: [", ":\\d: is not valid YAML"),
        ("- a", ":1: the file must be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, expected):
    with pytest.raises(InputError, match=f"lineage_guard.yml{expected}"):
        load_workspace(write(tmp_path, {"lineage_guard.yml": text}), ["hidden-ref"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_editors_encoding_and_line_ends_will_do(tmp_path, encoding):
    (tmp_path / "lineage_guard.yml").write_bytes(
        "teams:\r\n  équipe: {dags: a}\r\nrules:\r\n  hidden-ref: off\r\njobs:\r\n".encode(encoding)
    )
    settings = load_workspace(tmp_path).settings
    assert (list(settings.teams), settings.rules) == (["équipe"], {"hidden-ref": "off"})


def test_projects_and_dag_folders_are_discovered(tmp_path):
    paths = (
        *("wh/dbt_project.yml", "wh/dbt_packages/p/dbt_project.yml", "tests/dbt_project.yml", "tests/dags/a.py"),
        *("airflow/dags/a.py", "airflow/dags/team/dags/b.py", "env/pyvenv.cfg", "env/dags/a.py", "docs/dags/a.md"),
    )
    settings = load_workspace(write(tmp_path, dict.fromkeys(paths, ""))).settings
    assert ([entry.project for entry in settings.dbt], settings.airflow.dags) == (["wh"], ("airflow/dags",))


def test_dags_are_found_by_content_when_no_folder_has_that_name(tmp_path):
    files = {"flows/a.py": "from airflow import DAG\ndag = DAG('a')", "tools/b.py": "import airflow"}
    assert load_workspace(write(tmp_path, files)).settings.airflow.dags == ("flows",)
