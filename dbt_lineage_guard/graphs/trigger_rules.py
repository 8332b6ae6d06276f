"""The one model of trigger rules: what Airflow does with a task, given the states of its parents."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

# "pending" has not ended and may never; "not_started" is in a DAG that got no run.
State = Literal["success", "failed", "upstream_failed", "skipped", "pending", "not_started"]
States = frozenset[State]

SUCCESS: States = frozenset({"success"})
SKIPPED: States = frozenset({"skipped"})
FAILED: States = frozenset({"failed", "upstream_failed"})
FINAL = SUCCESS | SKIPPED | FAILED

TEARDOWN = "all_done_setup_success"


class When(NamedTuple):
    """Every parent is in one of the states `every`, and at least one is in `some`. No states ask for nothing."""

    every: States = frozenset()
    some: States = frozenset()

    def holds(self, parents: Collection[State]) -> bool:
        has_every = not self.every or self.every.issuperset(parents)
        return has_every and (not self.some or not self.some.isdisjoint(parents))


class TriggerRule(NamedTuple):
    """When a task runs, and when it is given a final state without running. None is never."""

    runs: When
    skipped: When | None = None
    upstream_failed: When | None = None


_RULES = {
    "all_success": TriggerRule(When(every=SUCCESS), When(some=SKIPPED), When(some=FAILED)),
    "all_failed": TriggerRule(When(every=FAILED), When(some=SUCCESS | SKIPPED)),
    "all_skipped": TriggerRule(When(every=SKIPPED), When(some=SUCCESS | FAILED)),
    "all_done": TriggerRule(When(every=FINAL)),
    "all_done_min_one_success": TriggerRule(When(SUCCESS | FAILED, SUCCESS), When(some=SKIPPED), When(every=FAILED)),
    "none_failed": TriggerRule(When(every=SUCCESS | SKIPPED), None, When(some=FAILED)),
    "none_failed_min_one_success": TriggerRule(
        When(SUCCESS | SKIPPED, SUCCESS), When(every=SKIPPED), When(some=FAILED)
    ),
    "none_skipped": TriggerRule(When(every=SUCCESS | FAILED), When(some=SKIPPED)),
    "one_success": TriggerRule(When(some=SUCCESS), When(every=SKIPPED), When(SKIPPED | FAILED, FAILED)),
    "one_failed": TriggerRule(When(some=FAILED), When(every=SUCCESS | SKIPPED)),
    "one_done": TriggerRule(
        When(some=frozenset({"success", "failed"})), When(every=frozenset({"skipped", "upstream_failed"}))
    ),
    "always": TriggerRule(When()),
}
# Once all of a teardown's parents are over, those that are setup tasks decide as for `one_success`.
AMONG_SETUPS = _RULES["one_success"]
# The nearest rule that waits for every parent.
_STRICTER = {"one_success": "none_failed_min_one_success", "one_done": "all_done", "always": "all_done"}


def rule_named(name: str) -> TriggerRule:
    return _RULES.get(name, _RULES["all_done"])


def state_after(name: str, parents: Sequence[State], setups: Sequence[State] = ()) -> State:
    """The state that a task ends in, if it succeeds whenever it runs. `setups` are its setup parents' states."""
    if not parents:
        return "success"
    if name == TEARDOWN and setups and FINAL.issuperset(parents):
        return _decided(AMONG_SETUPS, setups)
    return _decided(rule_named(name), parents)


def _decided(rule: TriggerRule, parents: Sequence[State]) -> State:
    if rule.upstream_failed and rule.upstream_failed.holds(parents):
        return "upstream_failed"
    if rule.skipped and rule.skipped.holds(parents):
        return "skipped"
    return "success" if rule.runs.holds(parents) else "pending"


def waits_for_every_parent(name: str, parent_count: int) -> bool:
    runs = rule_named(name).runs
    return bool(runs.every or (runs.some and parent_count == 1))


def needs_every_success(name: str) -> bool:
    """Whether the task runs only after all of its parents have succeeded."""
    return rule_named(name).runs.every == SUCCESS


def takes_another_parent(name: str) -> bool:
    """Whether one more parent only makes the task later, rather than changing when it is meant to run."""
    return name not in (TEARDOWN, "none_skipped") and "success" in rule_named(name).runs.every


def stricter_rule(name: str) -> str | None:
    """For a rule that does not wait for every parent, the nearest one that does."""
    return _STRICTER.get(name)
