# Sensors are held against both timetables, over 13 months.
# expect: broken-sensor waits_typo:wait - error
# expect: broken-sensor waits_group_typo:wait - error
# expect: broken-sensor waits_elsewhere:wait - warning
# expect: broken-sensor waits_older:wait - warning
# expect: broken-sensor waits_mapped:wait - error
# expect: broken-sensor waits_summer_time:wait - error
# expect: broken-sensor waits_weekly:wait - error
# expect: broken-sensor waits_for_itself:wait - error
# expect: broken-sensor waits_for_triggered:wait - error
# expect-2: broken-sensor waits_weekdays:wait - warning
# expect-2: broken-sensor waits_hourly:wait - warning
# expect: unknown-lineage waits_database:wait -
# expect: unknown-lineage waits_fallback:wait -
# expect: unknown-lineage waits_variable:wait -
# expect: broken-sensor waits_subclass:with_defaults - error
# expect: unknown-lineage waits_subclass:with_own_poke -
# expect: weak-dependency waits_softly:read waits.t warning
# expect: missing-dependency waits_marker:read waits.t error
from datetime import timedelta

import pendulum
from airflow_compat import (
    BASE,
    DAG,
    EmptyOperator,
    ExternalTaskMarker,
    ExternalTaskSensor,
    TaskGroup,
    Variable,
    sql,
    task,
)

THREE_HOURS = {"execution_delta": timedelta(hours=3)}


def waiter(name, schedule="0 5 * * *", target="waits_load", table="waits.t", start=BASE, rule="all_success", **options):
    options = {"external_task_id": "load", **options}
    with DAG(name, schedule=schedule, **start) as dag:
        sensor = ExternalTaskSensor(task_id="wait", external_dag_id=target, **options)
        sensor >> sql("read", f"select * from {table}", trigger_rule=rule)
    globals()[name] = dag


def from_the_database(logical_date):
    raise RuntimeError("this would query Airflow's database")


def with_a_fallback(logical_date):
    try:
        return from_the_database(logical_date)
    except RuntimeError:
        return logical_date


@task
def each(number):
    return number


with DAG("waits_load", schedule="0 2 * * *", **BASE):
    with TaskGroup("steps"):
        inner = EmptyOperator(task_id="inner")
    load = sql("load", "insert into waits.t values (1)")
    load >> inner >> each.expand(number=[1, 2])
    load >> ExternalTaskMarker(task_id="mark", external_dag_id="waits_marker", external_task_id="read")

for name, schedule in (("weekly", "0 2 * * 1"), ("hourly", "0 * * * *"), ("manual", None)):
    with DAG(f"waits_load_{name}", schedule=schedule, **BASE):
        sql("load", f"insert into waits.{name} values (1)")


class WithDefaults(ExternalTaskSensor):
    def __init__(self, **options):
        super().__init__(external_dag_id="waits_load", external_task_id="load", **options)


class WithOwnPoke(WithDefaults):
    def poke(self, context):
        return True


with DAG("waits_subclass", schedule="0 5 * * *", **BASE):
    WithDefaults(task_id="with_defaults")
    WithOwnPoke(task_id="with_own_poke")

with DAG("waits_marker", schedule="0 5 * * *", **BASE):
    sql("read", "select * from waits.t")

with DAG("waits_for_itself", schedule="0 5 * * *", **BASE):
    sensor = ExternalTaskSensor(task_id="wait", external_dag_id="waits_for_itself", external_task_id="last")
    sensor >> EmptyOperator(task_id="last")

waiter("waits_whole_dag", external_task_id=None, **THREE_HOURS)
waiter("waits_group", external_task_id=None, external_task_group_id="steps", **THREE_HOURS)
waiter("waits_function", execution_date_fn=lambda date: date.replace(hour=2))
waiter(
    "waits_context", execution_date_fn=lambda date, data_interval_start=None, **_: data_interval_start.replace(hour=2)
)
waiter("waits_database", execution_date_fn=from_the_database)
waiter("waits_fallback", execution_date_fn=with_a_fallback)
waiter("waits_variable", execution_date_fn=lambda date: date.subtract(hours=int(Variable.get("lag_hours"))))
waiter("waits_own_past", target="waits_own_past", table="ref.x", external_task_id="read", execution_delta=timedelta(1))
waiter("waits_typo", external_task_id="laod", **THREE_HOURS)
waiter("waits_group_typo", external_task_id=None, external_task_group_id="stpes", **THREE_HOURS)
waiter("waits_elsewhere", target="another_deployment", table="ref.x")
waiter("waits_older", execution_delta=timedelta(hours=27))
waiter("waits_mapped", external_task_id="each", **THREE_HOURS)
waiter("waits_softly", rule="all_done", soft_fail=True, **THREE_HOURS)
waiter("waits_weekdays", "0 5 * * 1-5", **THREE_HOURS)
waiter("waits_weekly", target="waits_load_weekly", table="waits.weekly", **THREE_HOURS)
waiter("waits_hourly", "30 5 * * *", "waits_load_hourly", "waits.hourly", execution_delta=timedelta(minutes=30))
waiter("waits_for_triggered", target="waits_load_manual", table="waits.manual")
NEW_YORK = {"start_date": pendulum.datetime(2025, 1, 1, tz="America/New_York")}
waiter("waits_summer_time", start=NEW_YORK, execution_delta=timedelta(hours=8))
