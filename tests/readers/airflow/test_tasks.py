import pytest

from dbt_lineage_guard.model.airflow import Location, ProbedDag, ProbedTask
from dbt_lineage_guard.model.export import DagExport, SourceModule
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import Settings
from tests.project.following import read_task


@pytest.mark.parametrize(
    ("body", "key", "selections"),
    [
        ("return 'a'", "return_value", ["a"]),
        ("ti.xcom_push('k', 'a' if ti.try_number else 'b'); ti.xcom_push(key='other', value='c')", "k", ["a", "b"]),
        ("return open('file').readline()", "return_value", [UNKNOWN]),
        ("return 'a'", "never_pushed", [UNKNOWN]),
    ],
)
def test_a_text_pulled_from_xcom_is_taken_from_the_source_that_pushes_it(body, key, selections):
    place, function = Location("d.py"), {"$": "function", "path": "d.py", "line": 1, "name": "work"}
    fields = {"python_callable": function | {"closure": {}, "defaults": {}}}
    pushing = ProbedTask("push", ("airflow.x.PythonOperator",), place, instances=(fields,))
    command = {"bash_command": f"dbt run -s {UNKNOWN}xcom0_"}
    pulling = ProbedTask("pull", ("airflow.x.BashOperator",), place, instances=(command,), pulls=(("push", key),))
    export = DagExport(
        dags=(ProbedDag("d", place, tasks=(pushing, pulling)),),
        modules={"d.py": SourceModule("d", f"def work(ti):\n    {body}")},
    )
    clues = read_task(export, Settings(), "d:pull", pulling).clues
    assert [name for command in clues for name in command.select] == selections


@pytest.mark.parametrize(("step", "is_understood"), [("self.log.info('x')", True), ("vendor.load()", False)])
def test_a_subclass_changes_its_command_and_may_do_more(step, is_understood):
    source = f"""
import vendor
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
class Pod(KubernetesPodOperator):
    def execute(self, context):
        {step}
        self.cmds = ["dbt", "run", "-s", self.model]
        return super().execute(context)
"""
    fields = {"__class__": {"$": "class", "path": "d.py", "name": "Pod"}, "model": "a", "image": "tools"}
    task = ProbedTask("t", ("d.Pod", "airflow.x.KubernetesPodOperator"), Location("d.py"), instances=(fields,))
    *unknowns, command = read_task(
        DagExport(modules={"d.py": SourceModule("d", source)}), Settings(), "d:t", task
    ).clues
    assert (command.select, not unknowns) == (("a",), is_understood)
