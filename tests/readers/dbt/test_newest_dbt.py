"""What only dbt 1.12 has, with that dbt making the manifest and the tables."""

import subprocess

import duckdb
import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.features.impact.steps import impact
from dbt_lineage_guard.system.programs import quiet
from tests.support import ROOT, write, write_export

pytestmark = pytest.mark.slow

DBT = ROOT / ".venvs/dbt112/bin/dbt"
PROJECT = {
    "dbt_project.yml": "{name: p, profile: p, models: {+materialized: table}}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
    "vars.yml": "vars: {site: north}",
    "selectors.yml": "selectors: [{name: nightly, definition: {method: fqn, value: harvests, children: true}}]",
    "lineage_guard.yml": f"dbt: [{{project: ., executable: {DBT}}}]\nairflow: {{export: dags.json}}",
    "models/days.sql": "select date '2025-03-01' as date_day",
    "models/harvests.sql": "select 1 as id, 2 as kilos, 3 as price, 'fig' as crop, date '2025-03-01' as picked",
    "models/totals.sql": "{{ config(alias='totals_' ~ var('site')) }} select 1 as n from {{ ref('harvests') }}",
    "models/sales_v1.sql": "select 1 as n from {{ ref('harvests') }}",
    "models/models.yml": """
        models:
          - name: days
            time_spine: {standard_granularity_column: date_day}
            columns: [{name: date_day, granularity: day}]
          - {name: sales, latest_version: 1, versions: [{v: 1}], config: {latest_version_pointer: {enabled: true}}}
          - name: harvests
            semantic_model: {enabled: true}
            agg_time_dimension: picked
            columns:
              - {name: id, entity: {type: primary, name: harvest}}
              - {name: picked, granularity: day, dimension: {type: time}}
              - {name: crop, dimension: {type: categorical}}
            metrics:
              - {name: weight, type: simple, agg: sum, expr: kilos}
              - {name: price, type: simple, agg: sum}
        metrics:
          - {name: per_kilo, type: ratio, numerator: price, denominator: weight}
    """,
}
COMMAND = "run --select selector:nightly"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("newest"), PROJECT)
    write_export(folder, {"t": f"dbt {COMMAND}"})
    return load_folder(folder, None, False, quiet)


def test_a_job_has_the_tables_that_dbt_makes(loaded):
    folder, job = loaded.workspace.root, loaded.assembled.pipeline.jobs["d:t"]
    subprocess.run([DBT, "-q", *COMMAND.split()], cwd=folder, check=True)
    with duckdb.connect(folder / "db.duckdb") as database:
        made = {name for (name,) in database.sql("show tables").fetchall()}
    assert made == {"harvests", "sales", "sales_v1", "totals_north"}
    assert ({relation.name for relation in (*job.writes, *job.defines)}, job.unknowns) == (made, ())


@pytest.mark.parametrize(
    ("column", "metrics"),
    [
        ("kilos", {"weight", "per_kilo"}),
        ("price", {"price", "per_kilo"}),
        ("picked", {"weight", "price", "per_kilo"}),
        ("crop", set()),
    ],
)
def test_a_models_own_metrics_fail_with_their_columns(loaded, column, metrics):
    failing = impact(loaded, f"harvests.{column}", "changed").data.would_fail
    assert {dependent.name for dependent in failing if dependent.kind == "metric"} == metrics
