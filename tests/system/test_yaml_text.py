import pytest
import yaml

from dbt_lineage_guard.system.yaml_files import parse_yaml
from dbt_lineage_guard.system.yaml_text import yaml_text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No",
        "on",
        "null",
        "1e3",
        "2025-03-01",
        "a: b",
        "a, b",
        "# c",
        "*x",
        "é",
        "📦\t",
        "a\nb",
        "\x85\u2028",
        "\"\\'",
    ],
)
def test_both_versions_of_yaml_read_it_back(text):
    document = f"[{yaml_text(text)}]"
    assert parse_yaml(document, "test") == yaml.safe_load(document) == [text]


def test_a_plain_name_or_path_gets_no_quotes():
    assert yaml_text("airflow/dags-2.x") == "airflow/dags-2.x"
