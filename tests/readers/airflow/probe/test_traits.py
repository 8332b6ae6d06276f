"""What the probe learns about when tasks run, from one project that real Airflow loads."""

import sys

import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.graphs.schedule import schedule_of
from dbt_lineage_guard.model.airflow import RunQuery
from tests.support import with_compat

FILES = {
    "lineage_guard.yml": "dbt: []\nairflow: {dags: [dags]}",
    "dags/helpers.py": """
        from airflow.exceptions import AirflowSkipException as Skip

        class NothingNew(Skip):
            pass

        def stop():
            raise NothingNew

        def go_on():
            return 1
    """,
    "dags/late_helpers.py": "def stop():\n    raise AirflowSkipException",
    "dags/stops.sh": "test -f new || exit 99",
    "dags/skipping.py": """
        import helpers
        from airflow_compat import BASE, DAG, BashOperator, BaseOperator, EmptyOperator, PythonOperator, task

        def late():
            from late_helpers import stop
            stop()

        class Careful(BaseOperator):
            def execute(self, context):
                helpers.stop()

        with DAG("skipping", schedule="@daily", **BASE):
            PythonOperator(task_id="by_helper", python_callable=lambda: helpers.stop())
            PythonOperator(task_id="by_late_import", python_callable=late)
            BashOperator(task_id="by_hook", bash_command="true", pre_execute=lambda context: helpers.stop())
            BashOperator(task_id="by_exit", bash_command="exit 99")
            BashOperator(task_id="by_script", bash_command="bash dags/stops.sh now")
            BashOperator(task_id="by_code", bash_command="load", skip_on_exit_code=3)
            Careful(task_id="by_class")
            task.skip_if(lambda context: True)(task(task_id="by_condition")(helpers.go_on))()
            PythonOperator(task_id="plain", python_callable=lambda: helpers.go_on())
            BashOperator(task_id="plain_shell", bash_command="head -99 file", retries=2)

        with DAG("branching", schedule="@daily", **BASE):
            @task.branch
            def literal(ds):
                if ds:
                    return ["a", "b"]
                return "c"

            @task.branch
            def computed(ds):
                return f"{ds}"

            @task.branch
            def collected(ds):
                chosen = [name for name in "abc" if name in ds]
                return chosen

            @task.branch
            def by_kind_of_run(**context):
                run_id = context["dag_run"].run_id
                if run_id.startswith("scheduled__"):
                    return "b" if context["dag_run"].run_type == "manual" else "a"
                return "c"

            for child in "abc":
                EmptyOperator(task_id=child)
            for choose in (literal(), computed(), collected(), by_kind_of_run()):
                choose >> [choose.operator.dag.get_task(child) for child in "abc"]
    """,
    "profiles.yml": "shop: {outputs: {prod: {type: postgres, host: warehouse, port: 5432}}}",
    "dags/building.py": """
        from pathlib import Path
        from airflow_compat import BASE, DAG
        from cosmos import DbtRunLocalOperator, ProfileConfig

        profile = ProfileConfig("shop", "prod", profiles_yml_filepath=Path(__file__).parents[1] / "profiles.yml")
        with DAG("building", schedule="@daily", **BASE):
            for name, emits in dict(loud=True, silent=False).items():
                DbtRunLocalOperator(task_id=name, project_dir="shop", profile_config=profile, emit_datasets=emits)
    """,
    "dags/waiting.py": """
        from datetime import datetime, timedelta
        from airflow.models import DagRun
        from airflow_compat import BASE, DAG, EmptyOperator, ExternalTaskSensor

        class TwoHoursBack(ExternalTaskSensor):
            def _get_dttm_filter(self, context):
                return [self.shifted(context["logical_date"])]

            def shifted(self, date):
                return date - timedelta(hours=2)

        def latest(**filters):
            return lambda date: max(run.execution_date for run in DagRun.find(dag_id="often", **filters))

        def latest_until_now(date):
            runs = DagRun.find(dag_id="often", execution_start_date=date - timedelta(days=1), execution_end_date=date)
            return runs[-1].execution_date if runs else date

        def every_six_hours(hour):
            return dict(schedule=timedelta(hours=6), start_date=datetime(2024, 1, 1, hour), catchup=True)

        with DAG("often", **every_six_hours(1)):
            EmptyOperator(task_id="load")
        with DAG("retired", schedule="@daily", start_date=datetime(2023, 1, 1), end_date=datetime(2024, 6, 30)):
            EmptyOperator(task_id="load")
        with DAG("waiting", **every_six_hours(3)):
            ExternalTaskSensor(task_id="right", external_dag_id="often", execution_delta=timedelta(hours=2))
            ExternalTaskSensor(task_id="wrong", external_dag_id="often")
            TwoHoursBack(task_id="subclass", external_dag_id="often")
            ExternalTaskSensor(task_id="too_late", external_dag_id="retired")
        with DAG("asking", schedule="@daily", **BASE):
            functions = dict(latest=latest(), finished=latest(state="success"), bounded=latest_until_now)
            for name, function in functions.items():
                ExternalTaskSensor(task_id=name, external_dag_id="often", execution_date_fn=function)
    """,
}


@pytest.fixture(scope="module")
def schedule(airflow_python, tmp_path_factory):
    folder = with_compat(tmp_path_factory.mktemp("traits"), FILES)
    loaded = load_folder(folder, airflow_python, False, lambda *_: None)
    assert not loaded.export.failures
    return schedule_of(loaded.assembled.pipeline)


@pytest.mark.slow
def test_every_way_for_a_task_to_skip_itself_is_found(schedule):
    skipping = {job.task for job in schedule.tasks["skipping"] if job.traits.skips_itself}
    assert skipping == {job.task for job in schedule.tasks["skipping"]} - {"plain", "plain_shell"}
    assert schedule.pipeline.jobs["skipping:plain_shell"].retries == 2


@pytest.mark.slow
def test_a_branchs_choices_come_from_what_it_returns(schedule):
    choices = {job.task: job.traits.choices for job in schedule.tasks["branching"]}
    assert sorted(choices["literal"]) == [("a", "b"), ("c",)]
    assert choices["computed"] == ((), ("a",), ("b",), ("c",))
    assert choices["by_kind_of_run"] == (("a",),)
    assert choices["collected"] is None


@pytest.mark.slow
def test_sensors_are_judged_on_intervals_and_by_end_dates(schedule):
    verdicts = {verdict.sensor: verdict for verdict in schedule.verdicts}
    for task in ("right", "subclass"):
        assert (verdicts[f"waiting:{task}"].fault, verdicts[f"waiting:{task}"].doubt) == (None, None)
    assert "execution_delta=timedelta(hours=2)" in verdicts["waiting:wrong"].fault.reason
    assert "no runs since its end_date, 2024-06-30" in verdicts["waiting:too_late"].fault.reason


@pytest.mark.slow
def test_a_function_that_queries_runs_is_tried_where_airflow_lets_it(schedule, airflow_python):
    queries = {job.task: job.waits[0].run_query for job in schedule.tasks["asking"]}
    expected = {
        "latest": RunQuery(),
        "finished": RunQuery(only_finished=True),
        "bounded": RunQuery("logical-date", look_back=86_400),
    }
    assert queries == (dict.fromkeys(expected) if airflow_python == sys.executable else expected)


@pytest.mark.slow
def test_cosmos_says_how_it_spells_its_assets(schedule, airflow_python):
    loud, silent = (schedule.pipeline.jobs[f"building:{task}"].traits for task in ("loud", "silent"))
    assert (loud.asset_namespace, silent.asset_namespace) == ("postgres://warehouse:5432", None)
    assert loud.asset_separator == ("/" if airflow_python == sys.executable else ".")
