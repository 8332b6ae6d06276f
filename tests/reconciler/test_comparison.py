"""The merge gate on random pipelines. LINEAGE_GUARD_PIPELINES sets how many."""

import os
import random

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.check.base import introduced_by
from dbt_lineage_guard.features.check.results import CheckResult, Comparison
from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.decisions import Adopted
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.schedule import Dag, Wait
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.reconciler.writes import writer
from tests.support import DAILY, DAY, HOUR, every, job, pipeline

SEEDS = range(int(os.environ.get("LINEAGE_GUARD_PIPELINES", "25")))


def status(before, after, baseline=()):
    before, after = graphs_of(before), graphs_of(after)
    entries = {found.id: Adopted(found.id, found.rule, found.job, found.relation, "error") for found in baseline}
    change = introduced_by(reconcile(after, {}), reconcile(before, {}), entries, before, after)
    comparison = Comparison("main", "", (), 0, (), change.regressions)
    return CheckResult(change.findings, Coverage(1, 1, 1, 0, 0, 0, 0, 1, ()), base=comparison).exit_status()


def random_pipeline(chance):
    """A tree of jobs, each of which reads its parent's table, so that each wait is the only way to its reader.

    Returns it with the ways to remove one edge, sensor, asset or writer.
    """
    jobs, dags, removals = {"d0:t0": writer("d0:t0", "replace", table="t0")}, {"d0": Dag("d0", clock=DAILY)}, []
    work = ["d0:t0"]
    for number in range(1, chance.randint(4, 12)):
        parent, task = jobs[chance.choice(work)], f"t{number}"
        way = chance.choice(["edge", "asset", "sensor"] if dags[parent.dag].clock else ["edge", "asset"])
        dag = parent.dag if way == "edge" else f"d{number}"
        after = {"edge": parent.task, "sensor": "wait", "asset": ""}[way]
        kind = chance.choice(["replace", "merge", "append", "unknown"])
        reader = writer(f"{dag}:{task}", kind, after, task, reads=parent.task)
        if way == "sensor":
            dags[dag] = Dag(dag, clock=dags[parent.dag].clock)
            jobs[f"{dag}:wait"] = job(f"{dag}:wait", role="sensor", waits=(Wait(parent.dag, (parent.task,)),))
            removals.append(("sensor", f"{dag}:wait", None))
        elif way == "asset":
            asset = Asset(f"{chance.getrandbits(48):x}")
            dags[dag] = Dag(dag, condition=AssetCondition("asset", asset))
            jobs[parent.id] = replace(parent, outlets=(*parent.outlets, asset))
            removals.append(("asset", parent.id, asset))
        removals += [("edge", reader.id, None)] * bool(after) + [("writer", parent.id, None)]
        jobs[reader.id] = reader
        work.append(reader.id)
    # Gaps that are there on both sides.
    jobs["old:read"] = job("old:read", reads="t0 outside")
    dags["old"] = Dag("old", clock=chance.choice([DAILY, every(HOUR), every(DAY, 9 * HOUR)]))
    return pipeline(*jobs.values(), dags=dags.values()), list(dict.fromkeys(removals))


def without(whole, what, key, asset):
    jobs, old = dict(whole.jobs), whole.jobs[key]
    if what == "edge":
        jobs[key] = replace(old, parents=())
    elif what == "asset":
        jobs[key] = replace(old, outlets=tuple(outlet for outlet in old.outlets if outlet != asset))
    else:
        del jobs[key]
        jobs |= {name: replace(child, parents=()) for name, child in jobs.items() if key in child.parent_ids}
    return replace(whole, jobs=jobs)


@pytest.mark.parametrize("seed", SEEDS)
def test_removing_what_a_need_relies_on_fails_whatever_the_baseline_lists(seed):
    whole, removals = random_pipeline(random.Random(seed))
    for removal in removals:
        broken = without(whole, *removal)
        everything = reconcile(graphs_of(broken), {})
        assert (status(whole, broken), status(whole, broken, everything)) == (1, 1), removal


@pytest.mark.parametrize("seed", SEEDS)
def test_harmless_edits_pass(seed):
    chance = random.Random(seed)
    whole, _ = random_pipeline(chance)
    some = chance.choice([known for known in whole.jobs.values() if known.writes])
    added = [
        [job(f"{some.dag}:notify", some.task)],
        [job(f"{some.dag}:report", some.task, some.task, "report")],
        [replace(some, owner_team="others")],
        [job(f"{some.dag}:step", " ".join(some.parents)), replace(some, parents=("step",))],
        [job("manual:look", reads=some.task)],
    ]
    for jobs in added:
        edited = replace(
            whole, jobs=whole.jobs | {new.id: new for new in jobs}, dags={"manual": Dag("manual"), **whole.dags}
        )
        assert status(whole, edited) == 0, jobs
    unread = {key: known for key, known in whole.jobs.items() if key != "old:read"}
    assert status(whole, replace(whole, jobs=unread)) == 0


def test_a_reader_that_runs_only_on_demand_may_lose_its_wait():
    def estate(after):
        return pipeline(job("load", writes="t"), job("read", after, "t"), dags=[Dag("d")])

    assert status(estate("load"), estate("")) == 0


def test_losing_the_wait_for_one_of_two_loaders_fails():
    def estate(after):
        return pipeline(writer("web", "append"), writer("store", "append"), job("read", after, "t"))

    assert status(estate("web store"), estate("web")) == 1
    assert status(estate(""), estate("web")) == 0


def test_a_job_that_stops_filling_what_it_reads_fails():
    assert status(pipeline(job("a", reads="t", writes="t u")), pipeline(job("a", reads="t", writes="u"))) == 1
