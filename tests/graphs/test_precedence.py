"""Holds "surely before" against every run that a scheduler could make of small random DAGs."""

import random

from dbt_lineage_guard.graphs.schedule import schedule_of
from tests.support import job, pipeline

RULES = [
    *["all_success"] * 6,
    *["all_done", "none_failed", "none_failed_min_one_success"] * 2,
    *("all_done_min_one_success", "all_failed", "all_skipped", "always", "none_skipped"),
    *("one_done", "one_failed", "one_success"),
]
FINAL = ("success", "failed", "upstream_failed", "skipped")


def decision(rule, states):
    """What Airflow's TriggerRuleDep does with a waiting task: run it, give it a final state, or nothing yet."""
    if rule == "always" or not states:
        return "running"
    succeeded, skipped, failed_itself = (states.count(state) for state in ("success", "skipped", "failed"))
    failed = failed_itself + states.count("upstream_failed")
    done = succeeded + skipped + failed == len(states)
    outcomes = {
        "all_success": [(failed, "upstream_failed"), (skipped, "skipped"), (done, "running")],
        "all_failed": [(succeeded or skipped, "skipped"), (done, "running")],
        "all_skipped": [(succeeded or failed, "skipped"), (done, "running")],
        "all_done": [(done, "running")],
        "all_done_min_one_success": [(skipped, "skipped"), (done and succeeded, "running"), (done, "upstream_failed")],
        "none_failed": [(failed, "upstream_failed"), (done, "running")],
        "none_failed_min_one_success": [
            (failed, "upstream_failed"),
            (done and succeeded, "running"),
            (done, "skipped"),
        ],
        "none_skipped": [(skipped, "skipped"), (done, "running")],
        "one_success": [(succeeded, "running"), (done and failed, "upstream_failed"), (done, "skipped")],
        "one_failed": [(failed, "running"), (done, "skipped")],
        "one_done": [(succeeded or failed_itself, "running"), (done, "skipped")],
    }
    return next((outcome for holds, outcome in outcomes[rule] if holds), None)


def simulate(jobs):
    """For each job that can start: the jobs that are over, and those that succeeded, in every run where it does."""
    parents = [[int(parent) for parent in job.parents] for job in jobs]
    over, succeeded = {}, {}
    seen, pending = set(), [("waiting",) * len(jobs)]
    while pending:
        states = pending.pop()
        if states in seen:
            continue
        seen.add(states)
        for index, state in enumerate(states):
            moves = ["success", "failed", "skipped"] if state == "running" else []
            if state == "waiting":
                moves = list(filter(None, [decision(jobs[index].trigger_rule, [states[p] for p in parents[index]])]))
                if any(jobs[p].skips_children and states[p] == "success" for p in parents[index]):
                    moves.append("skipped")
            if "running" in moves:
                for known, wanted in ((over, FINAL), (succeeded, ("success",))):
                    now = {other for other, state in enumerate(states) if state in wanted}
                    known[index] = known.get(index, now) & now
            pending += [(*states[:index], move, *states[index + 1 :]) for move in moves]
    return over, succeeded


def random_dag(chance):
    return [
        job(
            str(index),
            after=" ".join(str(parent) for parent in range(index) if chance.random() < 0.45),
            writes=f"t{index}",
            trigger_rule=chance.choice(RULES),
            skips_children=chance.random() < 0.15,
        )
        for index in range(chance.randint(3, 6))
    ]


def test_surely_before_is_never_unsound_and_seldom_too_cautious():
    chance, true_pairs, missed = random.Random(7), 0, 0
    for _ in range(1500):
        jobs = random_dag(chance)
        precedence = schedule_of(pipeline(*jobs)).precedence
        over, succeeded = simulate(jobs)
        for later in over:
            claimed = {index for index, job in enumerate(jobs) if precedence.is_over_before(job.id, jobs[later].id)}
            passed = {index for index, job in enumerate(jobs) if precedence.succeeded_before(job.id, jobs[later].id)}
            assert claimed <= over[later], (jobs, later)
            assert passed <= succeeded[later], (jobs, later)
            true_pairs += len(over[later])
            missed += len(over[later] - claimed)
    assert true_pairs > 5000
    assert missed / true_pairs < 0.03
