"""The example project, with real Airflow and dbt."""

import ast
import json
import os
import subprocess
import sys

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.support import ROOT, copy_project, edit, guard, snapshot

pytestmark = pytest.mark.slow

FINDINGS = [
    ("undeclared-cross-team-read", "daily_report:job_report", "shop.crm.customers"),
    ("hidden-ref", "finance_mart:build_mart", "shop.main.revenue_by_currency"),
    ("unguarded-external", "finance_mart:build_mart", "shop.vendor.rates"),
    ("order-only-edge", "daily_report:clean_up", None),
    ("unknown-lineage", "newsletter:pick_audience", None),
]


@pytest.fixture
def example(tmp_path):
    return copy_project(ROOT / "example_project", tmp_path / "an example")


def findings(folder, **options):
    return [(finding.rule, finding.job, finding.relation) for finding in api.check(folder, **options).findings]


@pytest.mark.extra
def test_the_report_finishes_green_without_a_late_customer_and_check_names_that(example, tmp_path):
    database = example / "warehouse/shop.duckdb"
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(example / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "duckdb", "host": str(database)}),
    }

    def airflow(*arguments):
        done = subprocess.run(["airflow", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def reported():
        with duckdb.connect(database) as warehouse:
            return {name for (name,) in warehouse.sql("select customer from report_daily").fetchall()}

    airflow("db", "migrate")
    airflow("dags", "test", "crm_sync", "2025-03-02")
    with (
        (example / "landing/customers.csv").open("a") as customers,
        (example / "landing/orders.csv").open("a") as orders,
    ):
        customers.write("4,Late Arrival\n")
        orders.write("5,4,2025-03-03,99.00,EUR\n")

    # Both DAGs start at 02:00 and nothing orders them, so the scheduler may finish the report first.
    airflow("dags", "test", "daily_report", "2025-03-03")
    airflow("dags", "test", "crm_sync", "2025-03-03")
    assert "success" in airflow("dags", "state", "daily_report", "2025-03-03").splitlines()[-1]
    assert reported() == {"Corner Bakery", "Harbour Books", "Hilltop Garage"}

    # In the other order, the same tasks on the same files do show the customer.
    airflow("dags", "test", "daily_report", "2025-03-04")
    assert "Late Arrival" in reported()
    gap = api.check(example).findings[0]
    assert (gap.rule, gap.job, gap.relation) == FINDINGS[0]
    assert (gap.via, gap.writers) == (("shop.main.v_customer_orders",), ("crm_sync:load_customers",))


def test_the_readme_shows_the_real_output_and_nothing_is_changed(example, airflow_python):
    before = snapshot(example)
    done = guard(example, "check", "--airflow-python", airflow_python)
    assert done.returncode == 1
    assert done.stdout in (ROOT / "README.md").read_text()
    assert snapshot(example) == before


def test_a_built_project_is_read_as_it_is_until_it_changes(example):
    subprocess.run([sys.executable, example / "build.py"], check=True)
    before, said = snapshot(example / "warehouse/target"), []
    assert findings(example, progress=said.append) == FINDINGS
    assert not any("dbt parse" in line for line in said)

    edit(
        example / "warehouse/models/mart/finance_summary.sql",
        "main.revenue_by_currency",
        "{{ ref('revenue_by_currency') }}",
    )
    edit(example / "dags/daily_report.py", "import DAG, DEFAULTS,", "import DAG, DEFAULTS, ExternalTaskSensor,")
    with (example / "dags/daily_report.py").open("a") as file:
        file.write("    ExternalTaskSensor(task_id='wait', external_dag_id='crm_sync') >> job_report\n")
    # Now that it waits for the customers, it could wait for their test too.
    ungated = ("ungated-test", "daily_report:job_report", "shop.crm.customers")
    assert findings(example) == [*FINDINGS[2:4], ungated, FINDINGS[4]]
    assert snapshot(example / "warehouse/target") == before

    edit(
        example / "lineage_guard.yml",
        "project: warehouse",
        "{project: warehouse, manifest: warehouse/target/manifest.json}",
    )
    result = api.check(example)
    assert ("finance_summary.sql" in result.coverage.not_production[0], result.exit_status()) == (True, 3)


def test_a_project_that_dbt_cannot_parse_is_explained(example):
    edit(example / "warehouse/profiles.yml", "shop.duckdb", "\"{{ env_var('SHOP_FILE') }}\"")
    done = guard(example, "check")
    assert done.returncode == 2
    assert "dbt_project.yml: `dbt parse` failed" in done.stderr
    assert "Give SHOP_FILE a value" in done.stderr


def test_the_sensor_on_the_vendors_file_is_the_one_that_apply_writes(example):
    def statements():
        return ast.dump(ast.parse((example / "dags/price_list.py").read_text()).body[-1])

    wanted, text = statements(), (example / "dags/price_list.py").read_text()
    (example / "dags/price_list.py").write_text(text.partition("\n    # As")[0])
    [suggestion] = api.suggest(example, dags=["price_list"]).suggestions
    api.accept([suggestion.id], folder=example, by="me")
    api.apply(example)
    assert statements() == wanted
