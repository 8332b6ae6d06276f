import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.readers.dbt.node_sql import NodeReader
from tests.readers.dbt.manifests import manifest, model
from tests.support import write, write_export


@pytest.mark.usefixtures("cache")
def test_a_node_is_rendered_once_for_each_value_that_it_looks_up_until_it_is_edited(tmp_path, monkeypatch):
    rendered, read = [], NodeReader.read_with_other_values

    def counted(reader, node, given_vars, environment):
        rendered.append(f"{node.name} {given_vars['month']}")
        return read(reader, node, given_vars, environment)

    def rendered_with(**schemas):
        rendered.clear()
        models = (model(name, f"from {schema}.{{{{ var('month', 'now') }}}}") for name, schema in schemas.items())
        api.jobs(write(tmp_path, {"m.json": manifest(*models)}))
        return sorted(rendered)

    monkeypatch.setattr(NodeReader, "read_with_other_values", counted)
    write(tmp_path, {"lineage_guard.yml": "{dbt: [{manifest: m.json}], airflow: {export: dags.json}}"})
    months = {"first": "may", "again": "may", "other": "june"}
    command = "export TASK={0}; dbt run --vars '{{month: {1}, by: {0}}}'"
    write_export(tmp_path, {task: command.format(task, month) for task, month in months.items()})
    assert rendered_with(a="one", b="one") == ["a june", "a may", "b june", "b may"]
    assert rendered_with(a="one", b="two") == ["b june", "b may"]
    assert rendered_with(a="one", b="two") == []
