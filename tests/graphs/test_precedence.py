"""Holds "surely before" against every run that Airflow's own dependency code allows of small random DAGs."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.graphs.schedule import schedule_of
from tests.support import with_compat

pytestmark = pytest.mark.slow

DAG_COUNT = int(os.environ.get("RANDOM_DAGS", "150"))
SEED = int(os.environ.get("RANDOM_SEED", "7"))
RULES = [
    *["all_success"] * 6,
    *["all_done", "none_failed", "none_failed_min_one_success"] * 2,
    *("all_failed", "all_skipped", "always", "none_skipped", "one_done", "one_failed", "one_success"),
]
KINDS = [*["plain"] * 8, "skips", "skips", "branch", "branch", "mapped", "mapped_skips", "circuit", "gate"]
HEAD = """
from airflow.exceptions import AirflowSkipException
from airflow_compat import BASE, DAG, Asset, PythonOperator

try:
    from airflow.providers.standard.operators.python import BranchPythonOperator, ShortCircuitOperator
except ImportError:
    from airflow.operators.python import BranchPythonOperator, ShortCircuitOperator

DAGS = []

def plain():
    return False

def skips():
    raise AirflowSkipException
"""


def random_dag(name, rules, chance):
    """Its source. Each task's name ends in its kind."""
    kinds = [chance.choice(KINDS) for _ in range(chance.randint(3, 6))]
    if len(kinds) > 3 and chance.random() < 0.25:
        kinds[chance.randint(0, 1)], kinds[-chance.randint(1, 2)] = "setup", "teardown"
    names = [f"t{index}_{kind}" for index, kind in enumerate(kinds)]
    parents = {task: [other for other in names[:at] if chance.random() < 0.45] for at, task in enumerate(names)}
    functions, tasks = [], []
    for task, kind in zip(names, kinds, strict=True):
        # Airflow allows no other rule after a setup.
        follows_a_setup = any(parent.endswith("setup") for parent in parents[task])
        rule = "all_success" if follows_a_setup or kind == "teardown" else chance.choice(rules)
        if kind.startswith("mapped") and rule == "always":
            rule = "all_done"
        function = "skips" if kind.endswith("skips") else "plain"
        if kind == "branch":
            children = [child for child in names if task in parents[child]]
            first, second, third = ([child for child in children if chance.random() < 0.5] for _ in range(3))
            function = f"{name}_{task}"
            functions.append(
                f"def {function}(way=0):\n    return {first} if way == 0 else {second} if way == 1 else {third}"
            )
        arguments = f"task_id={task!r}, python_callable={function}, trigger_rule={rule!r}"
        arguments += f", outlets=[Asset('postgres://h/db/{name}/{task}')]"
        made = {
            "branch": f"BranchPythonOperator({arguments})",
            "circuit": f"ShortCircuitOperator({arguments})",
            "gate": f"ShortCircuitOperator({arguments}, ignore_downstream_trigger_rules=False)",
            "mapped": f"PythonOperator.partial({arguments}).expand(op_args=[[], []])",
            "setup": f"PythonOperator({arguments}).as_setup()",
            "teardown": f"PythonOperator({arguments}).as_teardown()",
        }.get(kind.removesuffix("_skips"), f"PythonOperator({arguments})")
        tasks += [f"    {task} = {made}", f"    {task}.set_upstream([{', '.join(parents[task])}])"]
    return "\n".join([*functions, f"with DAG({name!r}, schedule='@daily', **BASE) as dag:", *tasks, "DAGS.append(dag)"])


def write_dags(folder, count, rules):
    chance = random.Random(SEED)
    dags = [random_dag(f"d{number}", rules, chance) for number in range(count)]
    files = {f"dags/random_{at}.py": "\n".join([HEAD, *dags[at : at + 100]]) for at in range(0, count, 100)}
    files["dags/all.txt"] = "\n".join([HEAD, *dags])
    return with_compat(folder, {**files, "lineage_guard.yml": "dbt: []\nairflow: {dags: [dags], timeout: 300}"})


@pytest.mark.extra("airflow2")
def test_surely_before_is_never_unsound_and_seldom_too_cautious(airflow_python, tmp_path):
    newer_rules = ["all_done_min_one_success"] if airflow_python == sys.executable else []
    write_dags(tmp_path, DAG_COUNT, [*RULES, *newer_rules])
    command = [airflow_python, Path(__file__).with_name("airflow_runs.py"), tmp_path / "dags/all.txt"]
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path / "home")}
    played = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    truth = json.loads(played.splitlines()[-1])

    schedule = schedule_of(load_folder(tmp_path, airflow_python, False, lambda *_: None).assembled.pipeline)
    assert len(schedule.tasks) == len(truth) == DAG_COUNT
    precedence, true, missed = schedule.precedence, Counter(), Counter()
    claims = {
        "over": precedence.is_over_before,
        "unfailed": precedence.unfailed_before,
        "succeeded": precedence.succeeded_before,
    }
    for dag, sure in truth.items():
        for earlier, later in permutations(schedule.tasks[dag], 2):
            if later.task not in sure:
                continue
            for fact, is_claimed in claims.items():
                claimed, holds = is_claimed(earlier.id, later.id), earlier.task in sure[later.task][fact]
                assert holds or not claimed, f"{earlier.id} is not surely {fact} before {later.id}"
                true[fact] += holds and schedule.paths.leads(earlier.id, later.id)
                missed[fact] += holds and schedule.paths.leads(earlier.id, later.id) and not claimed
            if earlier.task in sure and not schedule.may_overlap(earlier.id, later.id):
                is_apart = earlier.task in sure[later.task]["over"] or later.task in sure[earlier.task]["over"]
                assert is_apart, f"{earlier.id} may overlap {later.id}"
    print({fact: f"{missed[fact]} of {true[fact]} too cautious" for fact in claims})
    for fact in ("over", "succeeded"):
        assert true[fact] > DAG_COUNT
        assert missed[fact] / true[fact] < 0.01
