"""Plays every run that a scheduler could make of some DAGs, with Airflow's own code deciding what may start.

Run by Airflow's Python: `airflow_runs.py DAG_FILE`. For each task that can start, the last line of output gives the
tasks that are always over by then, those that have not failed, and those that have succeeded.
"""

import json
import logging
import runpy
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from airflow.exceptions import AirflowException
from airflow.models import TaskInstance
from airflow.ti_deps.dep_context import DepContext
from airflow.ti_deps.deps.trigger_rule_dep import TriggerRuleDep
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session

WAITING, RUNNING = "waiting", "running"
ANSWERS = {}
SESSION = Session(create_engine("sqlite://"))
# Airflow counts the instances of mapped tasks in this table.
SESSION.execute(text(f"create table {TaskInstance.__tablename__} (dag_id, run_id, task_id, map_index)"))


class Instance(SimpleNamespace):
    """What the dependency code reads of a task instance, and where it leaves its decision."""

    def __init__(self, task, map_index=-1, state=None):
        ids = {"dag_id": task.dag_id, "task_id": task.task_id, "run_id": "run"}
        super().__init__(task=task, map_index=map_index, state=state, pushed={}, **ids)

    def set_state(self, state, session=None):
        self.state = state.value
        return True

    def get_dagrun(self, session=None):
        return SimpleNamespace(get_task_instance=lambda *_, **__: None, execution_date=None, logical_date=None)

    def xcom_push(self, key, value, session=None):
        self.pushed.update(value)


def decision(instance, others):
    """`running`, a final state, or None while it has to wait."""
    context = DepContext(flag_upstream_failed=True, finished_tis=[other for other in others if other.state])
    statuses = list(TriggerRuleDep()._get_dep_statuses(ti=instance, session=SESSION, dep_context=context))
    return instance.state or (RUNNING if all(status.passed for status in statuses) else None)


def skipped_sets(task):
    """For each way in which the task can succeed, the tasks that it then skips."""
    if task.task_type == "ShortCircuitOperator":
        skipped = []
        object.__setattr__(task, "skip", lambda tasks, **_: skipped.extend(other.task_id for other in tasks))
        task.execute({"task": task, "ti": Instance(task), "dag_run": Instance(task).get_dagrun()})
        return [set(), set(skipped)]
    if task.task_type != "BranchPythonOperator":
        return [set()]
    found = []
    for way in range(3):
        instance = Instance(task)
        with suppress(AirflowException):  # On Airflow 3, that is how it tells the scheduler.
            task.skip_all_except(instance, task.python_callable(way))
        found.append(task.downstream_task_ids - set(instance.pushed.get("followed", ())))
    return found


def tasks_seen_by(task):
    """Those whose states Airflow may look at: its parents and the setups above it, or for a teardown all above it."""
    above = task.get_flat_relatives(upstream=True)
    return task.upstream_task_ids | {other.task_id for other in above if other.is_setup or task.is_teardown}


class Runs:
    def __init__(self, dag):
        self.slots = [
            (task, index) for task in dag.tasks for index in ((0, 1) if hasattr(task, "partial_kwargs") else (-1,))
        ]
        SESSION.execute(text("delete from task_instance"))
        rows = [{"dag": dag.dag_id, "task": task.task_id, "index": index} for task, index in self.slots]
        SESSION.execute(text("insert into task_instance values (:dag, 'run', :task, :index)"), rows)
        skipped = {task.task_id: skipped_sets(task) for task in dag.tasks}
        self.seen_by = [self.slots_of(tasks_seen_by(task)) for task, _ in self.slots]
        self.skipped = {task: list(map(self.slots_of, sets)) for task, sets in skipped.items()}
        self.decision, self.may_still_run = cache(self.decision), cache(self.may_still_run)
        self.sure = {}
        self.may_still_run((WAITING,) * len(self.slots))

    def slots_of(self, tasks):
        return [slot for slot, (task, _) in enumerate(self.slots) if task.task_id in tasks]

    def decision(self, slot, states):
        task = self.slots[slot][0]
        # Far from setups and teardowns, only the rule and the parents' states count, as they do in other DAGs.
        is_plain = not task.is_teardown and not any(self.slots[at][0].is_setup for at in self.seen_by[slot])
        question = (task.trigger_rule, *sorted(map(str, states))) if is_plain else (task.dag_id, slot, states)
        if question not in ANSWERS:
            others = [Instance(*self.slots[at], state) for at, state in zip(self.seen_by[slot], states, strict=True)]
            ANSWERS[question] = decision(Instance(*self.slots[slot]), others)
        return ANSWERS[question]

    def moves(self, states):
        """Each slot that can change next, and all the states after that."""
        for slot, state in enumerate(states):
            task = self.slots[slot][0]
            if state == WAITING:
                seen = tuple(None if states[at] in (WAITING, RUNNING) else states[at] for at in self.seen_by[slot])
                ends = [(new, ()) for new in [self.decision(slot, seen)] if new]
            elif state == RUNNING:
                ends = [("failed", ()), *(("success", slots) for slots in self.skipped[task.task_id])]
                ends += [("skipped", ())] if task.task_id.endswith("skips") else []
            else:
                continue
            for new, skipped in ends:
                after = list(states)
                for at in skipped:
                    after[at] = "skipped" if states[at] == WAITING else states[at]
                after[slot] = new
                yield slot, tuple(after)

    def may_still_run(self, states):
        """The tasks that run now or can run later. Notes on the way what is sure whenever a task starts."""
        active = {self.slots[slot][0].task_id for slot, state in enumerate(states) if state == RUNNING}
        for slot, after in self.moves(states):
            later = self.may_still_run(after)
            active |= later
            if after[slot] == RUNNING:
                self.note_start(self.slots[slot][0].task_id, after, later)
        return frozenset(active)

    def note_start(self, starting, states, active):
        if starting in self.sure and not self.sure[starting]["over"]:
            return
        pairs = [(task.task_id, state) for (task, _), state in zip(self.slots, states, strict=True)]
        over = {task for task, _ in pairs} - active
        now = {
            "over": over,
            "unfailed": over - {task for task, state in pairs if state == "failed"},
            "succeeded": over - {task for task, state in pairs if state != "success"},
        }
        before = self.sure.get(starting, now)
        self.sure[starting] = {fact: before[fact] & tasks for fact, tasks in now.items()}


if __name__ == "__main__":
    logging.disable()
    sys.path.insert(0, str(Path(sys.argv[1]).parent))
    dags = runpy.run_path(sys.argv[1])["DAGS"]
    print(json.dumps({dag.dag_id: Runs(dag).sure for dag in dags}, default=sorted))
