"""What Airflow does with a task, given the states of its parents."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

# "pending" has not ended and may never; "not_started" is in a DAG that got no run.
State = Literal["success", "failed", "upstream_failed", "skipped", "pending", "not_started"]


def state_after(rule: str, parents: Sequence[State], setups: Sequence[State] = ()) -> State:
    """A task that gets to run is taken to succeed. `setups` are those of the parents that are setup tasks."""
    if rule == "always" or not parents:
        return "success"
    count = Counter(parents)
    succeeded, skipped, failed = count["success"], count["skipped"], count["failed"] + count["upstream_failed"]
    done = not count["pending"]
    # The first line that holds decides.
    decisions: dict[str, list[tuple[object, State]]] = {
        "all_success": [(failed, "upstream_failed"), (skipped, "skipped"), (done, "success")],
        "all_failed": [(succeeded or skipped, "skipped"), (done, "success")],
        "all_skipped": [(succeeded or failed, "skipped"), (done, "success")],
        "all_done_min_one_success": [(skipped, "skipped"), (done and succeeded, "success"), (done, "upstream_failed")],
        "all_done_setup_success": [
            (done and setups and set(setups) == {"skipped"}, "skipped"),
            (done and setups and "success" not in setups, "upstream_failed"),
            (done, "success"),
        ],
        "none_failed": [(failed, "upstream_failed"), (done, "success")],
        "none_failed_min_one_success": [
            (failed, "upstream_failed"),
            (done and succeeded, "success"),
            (done, "skipped"),
        ],
        "none_skipped": [(skipped, "skipped"), (done, "success")],
        "one_success": [(succeeded, "success"), (done and failed, "upstream_failed"), (done, "skipped")],
        "one_failed": [(failed, "success"), (done, "skipped")],
        "one_done": [(succeeded or count["failed"], "success"), (done, "skipped")],
    }
    return next((state for holds, state in decisions.get(rule, [(done, "success")]) if holds), "pending")
