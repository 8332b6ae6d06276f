"""`guard_json` holds every other test's JSON against the schema of its command."""

import re

import pytest
from jsonschema import Draft202012Validator, ValidationError

from dbt_lineage_guard import api
from dbt_lineage_guard.system.yaml_files import parse_yaml
from tests.support import ROOT, guard, guard_json, output_validator, write, write_export


def test_the_configurations_in_the_docs_fit_and_mistakes_do_not():
    validator = Draft202012Validator(api.schema("config"))
    validator.check_schema(validator.schema)
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    assert blocks
    for text in (*blocks, (ROOT / "example_project/lineage_guard.yml").read_text()):
        validator.validate(parse_yaml(text, "a page"))
    for wrong in ({"version": 2}, {"airflow": {"dag": "dags"}}, {"rules": {"hidden-ref": "loud"}}):
        assert not validator.is_valid(wrong)


@pytest.mark.parametrize(
    "command",
    ["check", "jobs", "suggest", "sensors", "baseline", "apply", "plan", "impact a.x", "rebuild a", "relationships"],
)
def test_output_fits_its_own_schema_and_not_without_a_key(command, tmp_path):
    write_export(tmp_path, {"one": "insert into a select 1", "two": "insert into c select * from a join b using (id)"})
    write(tmp_path, {"lineage_guard.yml": "version: 1\nairflow: {export: dags.json}"})
    document = guard_json(tmp_path, *command.split())
    document.popitem()
    with pytest.raises(ValidationError):
        output_validator(command.split()[0]).validate(document)


def test_the_command_prints_a_valid_schema(tmp_path):
    Draft202012Validator.check_schema(api.schema("output"))
    assert '"$defs"' in guard(tmp_path, "schema", "output").stdout
