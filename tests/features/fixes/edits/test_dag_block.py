import pytest
from msgspec.structs import replace

from tests.features.fixes.edits.test_editing import EDGE, PATH, edited


def test_an_edge_comes_before_the_block_that_tests_the_dag():
    start, end = "dag = DAG('d')\na = op('a')\nb = op('b')\n", '\nif __name__ == "__main__":\n    dag.test()\n'
    assert edited((start + end).encode(), {"a": 2, "b": 3}, EDGE) == {PATH: f"{start}\na >> b\n{end}".encode()}


def test_variables_assigned_together_are_used():
    text = "with DAG('d'):\n    x, y = op('a'), op('b')\n"
    assert edited(text.encode(), {"a": 2, "b": 2}, EDGE) == {PATH: f"{text}\n    x >> y\n".encode()}


LOOP = b"for name in 'de':\n    with DAG(name):\n        op('a'); op('b')\n"
IN_BOTH = {"a": 3, "b": 3, "e:a": 3, "e:b": 3}
BY_ID = 'dag.get_task("a") >> dag.get_task("b")\n'


def test_one_of_the_dags_of_a_loop_is_changed_under_a_condition():
    new = edited(LOOP, IN_BOTH, EDGE)[PATH].decode()
    assert new.endswith(f"as dag:\n        op('a'); op('b')\n\n        if dag.dag_id == \"d\":\n            {BY_ID}")


def test_a_change_to_all_the_dags_of_a_loop_is_written_once():
    new = edited(LOOP, IN_BOTH, EDGE, replace(EDGE, dag="e"))[PATH].decode()
    assert (new.count(BY_ID), "if " in new) == (1, False)


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("from f import make\nmake('d')\n", 2, f"from f import make\ndag = make('d')\n\n{BY_ID}"),
        (
            "@dag\ndef d():\n    for n in 'ab':\n        op(n)\nd()\n",
            4,
            f"@dag\ndef d():\n    for n in 'ab':\n        op(n)\nthis_dag = d()\n\n{BY_ID.replace('dag', 'this_dag')}",
        ),
    ],
)
def test_a_dag_that_a_call_gives_back_gets_a_variable(before, line, after):
    factory = {"dags/f.py": b"def make(name):\n    return DAG(name)\n"}
    assert edited(before.encode(), {"a": line, "b": line}, EDGE, others=factory) == {PATH: after.encode()}


def test_only_a_dag_that_is_put_into_the_globals_gets_a_module():
    module, source = "dags/lineage_guard_waits_d.py", b"load_yaml(globals())\n"
    files = edited(source, {"a": 1, "b": 1}, EDGE)
    assert files[PATH].endswith(b"attach_waits(globals())\n")
    assert files[module].decode().endswith(f'    if dag := dags.get("d"):\n        {BY_ID}')
    assert edited(b"load_yaml()\n", {"a": 1, "b": 1}, EDGE) == {}
    # After an undo that leaves the module behind, it is written afresh, or deleted if it is no longer needed.
    left = {module: files[module]}
    assert edited(source, {"a": 1, "b": 1}, EDGE, others=left) == files
    assert edited(LOOP, IN_BOTH, EDGE, others=left)[module] is None


def test_an_edge_within_a_task_group_is_written_there():
    start, end = "@dag\ndef d():\n    @task_group\n    def g():\n        x = a()\n        y = b()\n", "    g()\nd()\n"
    assert edited((start + end).encode(), {"a": 5, "b": 6}, EDGE) == {PATH: f"{start}\n        x >> y\n{end}".encode()}
