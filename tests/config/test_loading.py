import pytest

from dbt_lineage_guard.config.environment import read_variables, supplied_environment, unreadable_lines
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


def test_values_of_variables_stay_as_typed(tmp_path):
    env = "{A: 1.10, B: 010, C: True, D: 0x1F, E: 2025-1-2, F: 1_000, G: 1e3}"
    text = f"airflow:\n  env: {env}\n  variables: {{v: 1.10}}\ndbt:\n  - {{manifest: m, env: {{A: 1.10}}}}"
    settings = load_workspace(write(tmp_path, {"lineage_guard.yml": text, "m": ""})).settings
    assert list(settings.airflow.env.values()) == ["1.10", "010", "True", "0x1F", "2025-1-2", "1_000", "1e3"]
    assert (settings.airflow.variables, settings.dbt[0].env) == ({"v": "1.10"}, {"A": "1.10"})


def test_a_list_without_brackets_is_a_list_or_an_error(tmp_path):
    text = "teams:\n  t:\n    relations: raw.*, crm.*\nexternal:\n  - relation: a.*,b.*\nairflow:\n  paused: x, y"
    settings = load_workspace(write(tmp_path, {"lineage_guard.yml": text})).settings
    assert (settings.teams["t"].relations, settings.airflow.paused) == (("raw.*", "crm.*"), ("x", "y"))
    assert [entry.relation for entry in settings.external] == ["a.*", "b.*"]
    with pytest.raises(InputError, match=r":2: 'crm\.\*' in teams.t is not a key. Put a list in"):
        load_workspace(write(tmp_path, {"lineage_guard.yml": "teams:\n  t: {relations: raw.*, crm.*}"}))


def test_a_line_of_an_env_file_that_cannot_be_read_is_named_and_not_quoted(tmp_path):
    files = {"lineage_guard.yml": "airflow: {env_files: a.env}", "a.env": "A=1\n\nPASSWORD hunter2\nB=${A}2\nC='open"}
    workspace = load_workspace(write(tmp_path, files))
    assert supplied_environment(workspace) == {"A": "1", "B": "12"}
    assert [line.split(" is not")[0] for line in unreadable_lines(workspace)] == ["a.env:3:", "a.env:5:"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"variables": [{"key": "a", "value": "1", "description": null}], "total_entries": 1}', {"a": "1"}),
        ('[{"key": "a", "val": "1"}]', {"a": "1"}),
        ('{"variables": ["a"]}', {"variables": ["a"]}),
        ('{"variables": [{"key": "a", "value": "1"}], "total_entries": 200}', "holds 1 of 200"),
        ('[{"key": "a"}]', "has no value for it"),
    ],
)
def test_variables_as_the_api_lists_them(tmp_path, text, expected):
    path = write(tmp_path, {"v.json": text}) / "v.json"
    if isinstance(expected, dict):
        assert read_variables(path) == expected
    else:
        with pytest.raises(InputError, match=expected):
            read_variables(path)


def test_the_configuration_above_is_used_where_it_is_meant(tmp_path):
    files = ("dags/team/a.py", "docs/a.md", "sample/dags/b.py", "inner/.git/HEAD")
    write(tmp_path, {"lineage_guard.yml": "airflow: {dags: dags}", **dict.fromkeys(files, "")})
    roots = [load_workspace(tmp_path / name).root for name in ("dags/team", "docs", "sample", "inner")]
    assert roots == [tmp_path, tmp_path, tmp_path / "sample", tmp_path / "inner"]
