from tests.features.fixes.edits.test_editing import EDGE, PATH, edited


def test_an_edge_comes_before_the_block_that_tests_the_dag():
    start, end = "dag = DAG('d')\na = op('a')\nb = op('b')\n", '\nif __name__ == "__main__":\n    dag.test()\n'
    assert edited((start + end).encode(), {"a": 2, "b": 3}, EDGE) == {PATH: f"{start}\na >> b\n{end}".encode()}


def test_variables_assigned_together_are_used():
    text = "with DAG('d'):\n    x, y = op('a'), op('b')\n"
    assert edited(text.encode(), {"a": 2, "b": 2}, EDGE) == {PATH: f"{text}\n    x >> y\n".encode()}
