import pytest

from dbt_lineage_guard.model.airflow import TaskTraits
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.tables import Table
from tests.reconciler.writes import found, rows, writer
from tests.support import DAY, HOUR, every, job, relation

MODEL = frozenset({"model.p.t"})
TABLES = {relation("t"): Table(node="model.p.t", kind="model")}


@pytest.mark.parametrize(
    ("first", "second", "severity"),
    [
        ("empty", "append", "error"),
        ("replace", "merge", "error"),
        ("replace", "replace", "error"),
        ("amend", "append", "warning"),
        ("amend", "replace", "warning"),
        ("append", "append", None),
        ("merge", "merge", None),
        ("empty", "empty", None),
        ("replace", "unknown", None),
    ],
)
def test_the_kinds_decide(first, second, severity):
    assert found(writer("a", first), writer("b", second)) == [("write-race", "d:a", severity)] * bool(severity)


def test_writers_that_cannot_overlap_do_not_race():
    assert found(writer("a", "empty"), writer("b", "append", "a")) == []
    apart = writer("a", "empty"), writer("w:b", "append")
    assert found(*apart) == [("write-race", "d:a", "error")]
    assert found(*apart, dags=[Dag("w")]) == []
    assert found(*apart, dags=[Dag("w", clock=every(DAY, 9 * HOUR))]) == []


def test_the_sides_of_a_branch_with_unknown_choices_are_taken_for_alternatives():
    sides = job("choose", skips_children=True), writer("full", "replace", "choose"), job("wait", "choose")
    assert found(*sides, writer("delta", "append", "wait")) == []
    assert found(*sides, writer("delta", "append")) == [("write-race", "d:full", "error")]


def test_a_daily_job_behind_a_short_circuit_may_make_way_for_a_weekly_one():
    gate = job("gate", skips_children=True, traits=TaskTraits(short_circuits=True))
    weekly, dags = writer("w:full", "replace"), [Dag("w", clock=every(7 * DAY, 2 * HOUR))]
    assert found(gate, writer("daily", "append", "gate"), weekly, dags=dags) == [("write-race", "w:full", "info")]
    assert found(gate, writer("daily", "append"), weekly, dags=dags) == [("write-race", "w:full", "error")]


def test_among_many_slices_only_those_that_meet_race():
    loads = [writer(f"load{number}", "replace", where=rows(kind="x", shop=str(number))) for number in range(300)]
    assert found(*loads) == []
    assert found(*loads, writer("again", "append", where=rows(shop="007"))) == [("write-race", "d:load7", "error")]
    assert found(*loads, writer("wipe", "empty")) == [("write-race", "d:wipe", "error")]


@pytest.mark.parametrize("kind", ["replace", "merge", "append"])
def test_one_dbt_node_built_twice_is_a_warning(kind):
    builders = [writer(f"{dag}:run", kind, dbt_nodes=MODEL) for dag in "ab"]
    assert found(*builders, tables=TABLES) == [("write-race", "a:run", "warning")]


def test_a_job_that_loads_a_model_from_itself_is_taken_for_a_copy_to_another_database():
    build = writer("a:run", "replace", dbt_nodes=MODEL)
    assert found(build, writer("b:load", "append"), tables=TABLES) == [("write-race", "a:run", "error")]
    assert found(build, writer("b:copy", "append", reads="t"), tables=TABLES) == []


def test_mapped_instances_race_only_if_they_share_a_node():
    def mapped(*builds):
        return found(writer("run", "merge", dbt_nodes=MODEL, instance_count=2, dbt_builds=builds), tables=TABLES)

    assert mapped(MODEL, MODEL) == mapped(MODEL) == [("write-race", "d:run", "warning")]
    assert mapped(MODEL, frozenset({"model.p.u"})) == []


def test_a_pattern_may_stand_for_different_tables():
    assert found(writer("a", "replace", table="t_*"), writer("b", "replace", table="t_*"), job("c")) == []
