import shlex

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes.planner.guards import gates_for
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.access import Days
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.storage import location_at
from dbt_lineage_guard.model.tables import CheckedSource, Table
from tests.features.fixes.planner.test_planning import plan
from tests.support import job, pipeline, relation

SOURCE = CheckedSource("source:vendor.rates", "dbt/shop", ("shop",))


def running(name, project, operator="BashOperator", **options):
    nodes = frozenset([f"model.{project}.m"])
    return job(name, dbt_nodes=nodes, dbt_command=DbtCommand("run", **options), operator=operator)


def gates(reader, *others, source=SOURCE):
    return list(gates_for(source, reader, Schedule(pipeline(reader, *others))))


@pytest.mark.parametrize(
    ("options", "folder", "copied"),
    [
        ({"project_dir": "/opt/shop", "target": "prod", "vars": "a: 1"}, "/opt/shop", "--target prod --vars 'a: 1'"),
        ({"project_dir": "./dbt/shop", "profiles_dir": "./dbt/shop"}, "./dbt/shop", "--profiles-dir ."),
        ({"project_dir": "/__unknown__/shop", "profiles_dir": "/etc/dbt"}, "./dbt/shop", "--profiles-dir /etc/dbt"),
    ],
)
def test_it_runs_dbt_as_the_reader_does(options, folder, copied):
    copy, in_a_shell = gates(running("read", "shop", **options))
    assert (copy.copy_of, in_a_shell.folder, shlex.join(in_a_shell.options)) == ("read", folder, copied)


@pytest.mark.parametrize(
    "options", [{"profiles_dir": "./profiles"}, {"target": "__unknown__"}, {"operator": "KubernetesPodOperator"}]
)
def test_a_call_that_a_shell_cannot_repeat_is_only_copied(options):
    assert [gate.copy_of for gate in gates(running("read", "shop", **options))] == ["read"]


def test_a_reader_without_dbt_borrows_from_a_job_of_the_sources_project():
    others = running("a", "crm", project_dir="/opt/crm"), running("e:b", "shop", project_dir="/opt/shop")
    assert [gate.folder for gate in gates(job("read"), *others)] == ["/opt/shop"]
    assert gates(job("read"), others[0]) == []


@pytest.mark.parametrize("lack", [{"only_warns": True}, {"is_measurable": False}])
def test_no_gate_is_offered_that_stops_nothing_or_everything(lack):
    assert gates(running("read", "shop"), source=replace(SOURCE, **lack)) == []


@pytest.mark.parametrize(
    ("location", "days", "url"),
    [
        ("s3://lake/rates/", None, "s3://lake/rates/*{{ ds }}*"),
        ("gs://lake/rates/*.csv", None, "gs://lake/rates/*{{ ds }}*.csv"),
        ("s3://lake/rates/dt=2001-02-03", Days(-1, -1), "s3://lake/rates/dt={{ macros.ds_add(ds, -1) }}/*"),
        ("s3://lake/rates.csv", None, None),
        ("az://lake/rates", None, None),
    ],
)
def test_a_table_over_files_gets_a_sensor_only_on_the_runs_date(location, days, url):
    tables = {relation("t"): Table(expects_freshness=True, locations=(location_at(location),))}
    assert [sensor.url for _, sensor in plan(job("read", reads="t", days=days), tables=tables)] == [url] * bool(url)
