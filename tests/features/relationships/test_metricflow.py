"""Real MetricFlow answers a query through each exported entity as hand-written SQL does."""

import json
import subprocess

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.system.yaml_files import parse_yaml
from tests.support import ROOT, write

pytestmark = pytest.mark.slow

PROGRAMS = ROOT / ".venvs/dbt112/bin"
PROJECT = {
    "dbt_project.yml": "{name: p, profile: p, models: {+materialized: table}}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
    "lineage_guard.yml": f"dbt: [{{project: ., executable: {PROGRAMS}/dbt}}]",
    "models/days.sql": "select date '2025-03-01' as date_day",
    "models/regions.sql": "from (values (1, 'north'), (2, 'south')) as t(id, name)",
    "models/crops.sql": "from (values (1, 'fig'), (2, 'pear'), (3, 'plum')) as t(id, name)",
    "models/growers.sql": "from (values (1, 'hill', 2), (2, 'lake', 1), (3, 'moor', 1)) as t(id, name, region_id)",
    "models/harvests.sql": """
        select n as id, 1 + n % 3 as grower_id, 1 + n % 2 as buyer_id, cast(1 + n // 4 as text) as crop_id,
            2 ** n as kilos, date '2025-03-01' as picked
        from range(11) as t(n)
    """,
    "models/report.sql": """
        select h.id, g.name as grown_by, b.name as bought_by, c.name as crop, r.name as region
        from {{ ref('harvests') }} h
        join {{ ref('growers') }} g on g.id = h.grower_id
        join {{ ref('growers') }} b on b.id = h.buyer_id
        join {{ ref('crops') }} c on c.id = cast(h.crop_id as int)
        join {{ ref('regions') }} r on r.id = g.region_id
    """,
    "models/keys.yml": """
        models:
          - {name: growers, columns: [{name: id, data_tests: [unique]}]}
          - {name: crops, columns: [{name: id, data_tests: [unique]}]}
          - {name: regions, columns: [{name: id, data_tests: [unique]}]}
          - name: days
            time_spine: {standard_granularity_column: date_day}
            columns: [{name: date_day, granularity: day}]
    """,
}
JOINS = {
    "grower__name": "growers t on t.id = h.grower_id",
    "buyer__name": "growers t on t.id = h.buyer_id",
    "crop__name": "crops t on t.id = cast(h.crop_id as int)",
    "grower__region__name": "growers g on g.id = h.grower_id join regions t on t.id = g.region_id",
    "buyer__region__name": "growers g on g.id = h.buyer_id join regions t on t.id = g.region_id",
}
# Its engine is used directly, since the `mf` command asks a server for updates.
ASK = """
import json, sys
from dbt_metricflow.cli.cli_configuration import CLIConfiguration
from metricflow.engine.metricflow_engine import MetricFlowQueryRequest

project, answers = CLIConfiguration(), {}
project.setup()
for group, join in json.loads(sys.argv[1]).items():
    request = MetricFlowQueryRequest.create(metric_names=["kilos"], group_by_names=[group])
    by_hand = project.sql_client.query(f"select t.name, sum(kilos) from harvests h join {join} group by 1")
    answers[group] = [sorted(table.rows) for table in (project.mf.query(request).result_df, by_hand)]
print(json.dumps(answers))
"""


def with_measures(exported):
    """As a team would complete it."""
    for model in exported["semantic_models"]:
        if model["name"] == "harvests":
            model["primary_entity"] = "harvest"
            model["dimensions"] = [{"name": "picked", "type": "time", "type_params": {"time_granularity": "day"}}]
            model["measures"] = [{"name": "kilos", "agg": "sum", "agg_time_dimension": "picked", "create_metric": True}]
        else:
            model["dimensions"] = [{"name": "name", "type": "categorical"}]
    return exported


def test_each_entity_gives_the_totals_of_its_join(tmp_path):
    exported = parse_yaml(api.relationships(write(tmp_path, PROJECT), export="metricflow").export, "export")
    entities = {entity["name"] for model in exported["semantic_models"] for entity in model["entities"]}
    assert entities == {"buyer", "crop", "grower", "region"}
    write(tmp_path, {"models/semantic.yml": json.dumps(with_measures(exported))})
    subprocess.run([PROGRAMS / "dbt", "-q", "run"], cwd=tmp_path, check=True)

    printed = subprocess.check_output([PROGRAMS / "python", "-c", ASK, json.dumps(JOINS)], cwd=tmp_path, text=True)
    answers = json.loads(printed.splitlines()[-1])
    assert [group for group, (asked, by_hand) in answers.items() if asked != by_hand] == []
    assert len({str(asked) for asked, _ in answers.values()}) == len(JOINS)
