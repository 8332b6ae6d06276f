import pytest

from dbt_lineage_guard.features.fixes.changes import AddFreshnessGate, Gate
from dbt_lineage_guard.model.dbt import DbtCommand
from tests.features.fixes.edits.test_editing import PATH, edited

GATE = AddFreshnessGate("d", "check", ("a",), (), Gate(("source:v.r",), copy_of="a"))


def gate_for(call, **options):
    traits = {"a": {"dbt_verbs": ("run",), "dbt_command": DbtCommand("run", **options)}}
    new = edited(f"with DAG('d'):\n    a = {call}\n".encode(), {"a": 2}, GATE, traits=traits).get(PATH)
    return new and " ".join(new.decode().partition("check = ")[2].partition("check >>")[0].split())


@pytest.mark.parametrize(
    ("call", "gate"),
    [
        (
            "Pod(task_id='a', image=IMAGE, arguments=['build', '-s', 'x', '--target', T], outlets=[X])",
            """Pod( task_id="check", image=IMAGE, """
            """arguments=["source", "freshness", "--select", "source:v.r", '--target', T], )""",
        ),
        (
            "Bash(task_id='a', bash_command=f'cd {HOME} && dbt run -s {MODELS} -t prod', env=ENV)",
            """Bash( task_id="check", """
            """bash_command=f'cd {HOME} && dbt source freshness --select source:v.r -t prod', env=ENV, )""",
        ),
        ("dbt('a', 'run -s x')", """dbt( "check", 'source freshness --select source:v.r', )"""),
    ],
)
def test_a_gate_is_the_readers_call_with_another_command(call, gate):
    assert gate_for(call) == gate


@pytest.mark.parametrize(
    "command", ["'python load.py && dbt run'", "'dbt run && notify'", "COMMAND", "f'dbt run {FLAGS}'"]
)
def test_a_command_that_does_more_or_hides_its_target_is_not_copied(command):
    assert gate_for(f"Bash(task_id='a', bash_command={command})", target="prod") is None
