import ast
import codecs
import textwrap
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import dateutil.tz
import duckdb
import jinja2
import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.dbt_edits import with_ref
from dbt_lineage_guard.features.fixes.edits.editing import edits_for
from dbt_lineage_guard.features.fixes.edits.python_code import Code, Style
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.settings import SensorSettings
from dbt_lineage_guard.model.tables import Freshness, HiddenRef
from dbt_lineage_guard.readers.dbt.manifest import read_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles
from tests.readers.dbt.manifests import manifest, model
from tests.support import DAY, every, job, pipeline, relation

EDGE = changes.AddEdge("d", "a", "b")
PATH = "dags/d.py"


def edited(data, lines, *wanted, **details):
    return edits_for(wanted, repository_with(data, lines, **details)).files


def repository_with(data, lines, *, others=None, traits=None, clock=None, **details):
    """`lines` says where each task is made, and `traits` gives further fields of some."""
    jobs = [job(task, location=Location(PATH, line), **(traits or {}).get(task, {})) for task, line in lines.items()]
    estate = pipeline(*jobs, dags=[Dag(job.dag, Location(PATH), clock) for job in jobs])
    return Repository(estate, {PATH: data, **(others or {})}.get, ["dags"], **details)


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        (
            "with DAG('d'):\n    first = op('a')  # why\n    op('b')\n# the end\n",
            {"a": 2, "b": 3},
            "with DAG('d'):\n    first = op('a')  # why\n    b = op('b')\n\n    first >> b\n# the end\n",
        ),
        (
            "with DAG('d'):\n\top('é') >> [op('a'), op('b')]",
            {"é": 2, "a": 2, "b": 2},
            "with DAG('d'):\n\ta = op('a')\n\tb = op('b')\n\top('é') >> [a, b]\n\n\ta >> b\n",
        ),
        (
            "@dag\ndef d():\n    a()\n    x = b.override(retries=1)()\n    return x\n",
            {"a": 3, "b": 4},
            "@dag\ndef d():\n    a_task = a()\n    x = b.override(retries=1)()\n    a_task >> x\n\n    return x\n",
        ),
        (
            "with DAG('d'):\n    for name in 'ab':\n        t = op(name)\n",
            {"a": 3, "b": 3},
            "with DAG('d') as dag:\n    for name in 'ab':\n        t = op(name)\n\n"
            '    dag.get_task("a") >> dag.get_task("b")\n',
        ),
        ("it = DbtDag('d')\n", {"a": 1, "b": 1}, 'it = DbtDag(\'d\')\n\nit.get_task("a") >> it.get_task("b")\n'),
    ],
)
def test_an_edge_is_written_as_the_author_would(before, lines, after):
    assert edited(before.encode(), lines, EDGE) == {PATH: after.encode()}


@pytest.mark.parametrize(("start", "encoding"), [("# coding: latin-1", "latin-1"), ("# plain", "utf-8-sig")])
def test_encoding_and_line_ends_are_kept(start, encoding):
    text = f"{start}\r\nwith DAG('d', doc='é'):\r\n    x = op('a', 'è'); op('b')\r\n    y = op('b')\r\n"
    new = edited(text.encode(encoding), {"a": 3, "b": 4}, EDGE)[PATH]
    assert new == f"{text}\r\n    x >> y\r\n".encode(encoding)
    assert new.startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")


def test_a_repair_changes_only_the_arguments_that_are_wrong():
    source = """\
        from datetime import datetime

        with DAG('d'):
            Sensor(
                task_id='a',  # keep
                external_task_id='laod',
                execution_date_fn=guess,
            )
        """
    repair = changes.RepairSensor(
        "d",
        "a",
        changes.SensorTarget("w", ("laod",)),
        changes.SensorTarget("w", ("load",), dates=changes.Dates(7200)),
        True,
    )
    expected = textwrap.dedent(source).replace("datetime\n", "datetime, timedelta\n").replace("'laod'", '"load"')
    new = edited(textwrap.dedent(source).encode(), {"a": 4}, repair)[PATH].decode()
    assert new == expected.replace("execution_date_fn=guess", "execution_delta=timedelta(hours=2)")


@pytest.mark.parametrize(
    "call", ["dbt('run', 'run -s run')", "Bash('run', command='dbt run-operation x; dbt run {{ y }}')"]
)
def test_only_the_verb_becomes_build(call):
    new = edited(f"with DAG('d'):\n    {call}\n".encode(), {"run": 2}, changes.UseDbtBuild("d", "run"))[PATH].decode()
    assert call.replace("run -s", "build -s").replace("run {", "build {") in new


def test_sensors_on_one_dag_share_a_date_function():
    weekly = replace(every(7 * DAY), cron=("CronTriggerTimetable", "0 0 * * 3", "UTC"))
    sensors = [
        changes.AddTaskSensor(
            "d", f"wait_{task}", ("a",), changes.SensorTarget("w.1", (task,), dates=changes.Dates(latest_of=weekly))
        )
        for task in "xy"
    ]
    new = edited(b"with DAG('d'):\n    op('a')\n", {"a": 2}, *sensors)[PATH].decode()
    assert (new.count("def "), new.count("execution_date_fn=latest_run_of_w_1,")) == (1, 2)


def test_settings_choose_the_class_the_pool_and_deferral():
    sensor = changes.AddTaskSensor("d", "wait", ("a",), changes.SensorTarget("w", ("load",)))
    settings = SensorSettings(task_class="house.Wait", pool="sensors", deferrable=True, timeout="90m")
    new = edited(b"with DAG('d'):\n    op('a')\n", {"a": 2}, sensor, sensors=settings)[PATH].decode()
    for expected in ("from house import Wait", "wait = Wait(", 'pool="sensors"', "deferrable=True", "timeout=5400"):
        assert expected in new
    assert "execution_timeout=timedelta(hours=1, minutes=30)" in new
    assert "reschedule" not in new


@pytest.mark.parametrize(("major", "minor", "fails_early"), [(2, 11, False), (3, 0, False), (3, 1, True)])
def test_a_deferred_sensor_gets_only_the_arguments_that_work(major, minor, fails_early):
    code = Code(Style(major, SensorSettings(deferrable=True, table_class="house.Table"), minor), Dag("d"), str)
    _, of_task = code.operator_for(changes.AddTaskSensor("d", "wait", (), changes.SensorTarget("w", ("load",))))
    freshness = Freshness("wh", "duckdb", "at", 60)
    _, of_table = code.operator_for(changes.AddTableSensor("d", "wait", (), Relation("d", "s", "t"), freshness))
    assert ("failed_states" in of_task, "poll_interval" in of_task) == (fails_early, major == 2)
    assert "poke_interval" in of_table


@pytest.mark.parametrize("name", ["a'b\"c", "a\nb", "{{ 7 * 7 }}{% raw %}{#", 'x"; drop table y; --', "é\\"])
def test_odd_names_stay_names_through_python_jinja_and_sql(name):
    sensor = changes.AddTableSensor(
        "d", "wait", ("a",), Relation("memory", "main", name), Freshness(name, "duckdb", f"at {name}.", 3600)
    )
    tree = ast.parse(edited(b"with DAG('d'):\n    op('a')\n", {"a": 2}, sensor)[PATH])
    given = {
        node.arg: ast.literal_eval(node.value)
        for node in ast.walk(tree)
        if getattr(node, "arg", "") in ("sql", "conn_id")
    }
    now = datetime.now(timezone(timedelta(hours=-5)))
    context = {"data_interval_end": now, "macros": SimpleNamespace(timedelta=timedelta, dateutil=dateutil)}
    assert jinja2.Template(given["conn_id"]).render() == name
    quoted, database = name.replace('"', '""'), duckdb.connect()
    for minutes, expected in ((61, 0), (59, 1)):
        database.execute(
            f'create or replace table "{quoted}" as select now() - interval {minutes} minute as "at {quoted}."'
        )
        assert database.sql(jinja2.Template(given["sql"]).render(context)).fetchall() == [(expected,)]


HINT = "{% if not execute %}{% do ref('a') %}{% endif %}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('select a.x from "db".S.a join s.ab -- from s.a', "select a.x from {{ ref('a') }} join s.ab -- from s.a"),
        ("with a as (from s.a) select 'from s.a' from a", "with a as (from {{ ref('a') }}) select 'from s.a' from a"),
        ("with a (x) as (from s.a) select x as a from a", "with a (x) as (from {{ ref('a') }}) select x as a from a"),
        (
            "select extract(day from a), s.b.a from s.b, s.a",
            "select extract(day from a), s.b.a from s.b, {{ ref('a') }}",
        ),
        ("select 1\r\nfrom {{ table_a() }}", f"select 1\r\nfrom {{{{ table_a() }}}}\r\n{HINT}\r\n"),
        (
            "{% if is_incremental() %}from s.a{% endif %}\n",
            f"{{% if is_incremental() %}}from s.a{{% endif %}}\n{HINT}\n",
        ),
    ],
)
def test_a_hidden_read_becomes_a_ref_or_a_hint(before, after):
    project = read_manifest(manifest(model("a", "select 1"), model("b", before)).encode(), "m", ProjectFiles())
    ref = HiddenRef(
        "model.p.b", "b", Relation("db", "s", "a"), "a", "model.p.a", "model.p.b", False, False, Location("b.sql")
    )
    assert with_ref(before.encode(), ref, project, {}).decode() == after


def test_an_import_of_the_standard_library_goes_where_isort_would_put_it():
    sensor = changes.AddTaskSensor("d", "wait", ("a",), changes.SensorTarget("w", dates=changes.Dates(60)))
    new = edited(b"import os\nfrom pathlib import Path\nwith DAG('d'):\n    op('a')\n", {"a": 4}, sensor)[PATH]
    assert new.startswith(b"import os\nfrom datetime import timedelta\nfrom pathlib import Path\n")


@pytest.mark.parametrize(
    ("url", "environment", "expected"),
    [
        ("gs://lake/{{ ds }}.csv", {"RAW_BUCKET": "gs://lake"}, 'bucket=os.environ["RAW_BUCKET"].split("://")[1]'),
        ("s3://lake/{{ ds }}.csv", {"RAW_BUCKET": "lake"}, 'bucket_name=os.environ["RAW_BUCKET"]'),
        ("gs://lake/{{ ds }}.csv", {"DATABASE": "lake"}, 'bucket="lake"'),
    ],
)
def test_a_file_sensor_takes_its_bucket_from_the_variable_that_names_it(url, environment, expected):
    sensor = changes.AddFileSensor("d", "wait", ("a",), relation("t"), url)
    new = edited(b"with DAG('d'):\n    op('a')\n", {"a": 2}, sensor, airflow_environment=environment)[PATH].decode()
    assert expected in new
    assert ("import os\n" in new) == ("os." in expected)
