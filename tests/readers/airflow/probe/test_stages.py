import pytest

from dbt_lineage_guard.readers.airflow.probe.stages import production_value


@pytest.mark.parametrize(
    ("source", "name", "default", "expected"),
    [
        ("on = os.getenv('MODE') == 'prod'", "MODE", None, "prod"),
        ("mode = os.getenv('MODE', '')\nif mode.upper() not in ('LIVE', 'PRD'): ...", "MODE", "", "PRD"),
        ("env = Variable.get('env', 'dev')\nnames = {'production': 1}", "env", "dev", "production"),
        ("env = os.getenv('ENV', 'prod')\nif env == 'prod': ...", "ENV", "prod", None),
        ("local = os.getenv('LOCAL_ENV')\nif stage == 'prod': ...", "LOCAL_ENV", None, None),
        ("folder = os.getenv('FOLDER', 'test')", "FOLDER", "test", None),
    ],
)
def test_only_a_variable_that_chooses_production_counts(tmp_path, source, name, default, expected):
    (tmp_path / "dag.py").write_text(source)
    assert production_value(name, default, str(tmp_path / "dag.py"), 1) == expected
