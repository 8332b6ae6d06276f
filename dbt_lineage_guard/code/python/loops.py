"""Runs loops: item by item where the items are known, and otherwise until another round would show nothing new."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from dbt_lineage_guard.code.conditions import new_ways
from dbt_lineage_guard.code.python import branches, classes, containers
from dbt_lineage_guard.code.python.state import Jump, Loop, Snapshot, State
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    SCALARS,
    Class,
    Instance,
    Locals,
    Opaque,
    Stretch,
    identity_of,
    may_be_absent,
    one_of,
    options_of,
)
from dbt_lineage_guard.model.names import UNKNOWN

# From this round on, whatever still changes is unknown.
_LAST_EXACT_ROUND = 3
# Longer text that only grows is a statement, to which rows are added.
_LONGEST_NAME = 20
Visit = Callable[[Any], Any]


def items_of(state: State, value: Any) -> list[Any]:
    """What a loop over one value sees. An iterator cannot be read twice."""
    if isinstance(value, (Class, Instance)):
        value = classes.iterated(state, value)
    items = containers.items_of(value)
    if type(value) is containers.Iterator:
        items = items[:]
        branches.refill(state, value, [containers.UNKNOWN_ITEMS])
    return items


def for_each_item(state: State, value: Any, visit: Visit) -> None:
    branches.for_each_option(state, value, lambda option: _visit_all(state, items_of(state, option), visit))


def _visit_all(state: State, items: list[Any], visit: Visit) -> None:
    for item in items:
        state.spend()
        if type(item) is not Stretch:
            visit(item)
        elif item.repeats:
            repeat(state, partial(for_each_item, state, item.items, visit))
        else:
            for_each_item(state, item.items, visit)


def run_loop(state: State, rounds: Callable[[], Any], otherwise: Callable[[], Any]) -> None:
    """Runs a `for` or `while` statement with its `else`, and goes on from each `break` too."""
    loop, frame, ends, is_error = Loop(), state.flow.frames[-1], [], False
    try:
        frame.loops.append(loop)
        try:
            rounds()
        finally:
            frame.loops.pop()
        otherwise()
        ends.append(branches.take_snapshot(state))
    except Jump as jump:
        is_error = jump.is_error
    branches.join(state, [*loop.breaks, *ends], is_error=is_error)


def run_round(state: State, body: Callable[[], Any]) -> None:
    """Runs a loop's body once, and goes on from each `continue` too."""
    loop, is_error = state.flow.frames[-1].loops[-1], False
    try:
        body()
        if not loop.continues:
            return
        loop.continues.append(branches.take_snapshot(state))
    except Jump as jump:
        is_error = jump.is_error
    ends, loop.continues = loop.continues, []
    branches.join(state, ends, is_error=is_error)


def repeat(state: State, one_round: Callable[[], Any]) -> None:
    """Runs a round any number of times, or never."""
    for count in range(1, _LAST_EXACT_ROUND + 2):
        start = branches.take_snapshot(state)
        skipped, taken = new_ways(2)
        branches.either(state, [(skipped, lambda: None), (taken, one_round)])
        branches.release(state, start)
        if not _generalize(state, start, count):
            return


def _generalize(state: State, start: Snapshot, count: int) -> bool:
    """Makes what one round changed stand for any number of rounds. True if the next round could differ."""
    differs = False
    for container, before in list(start.saved.values()):
        if isinstance(container, list):
            _generalize_list(state, container, list(before))
            continue
        for key, value in list(container.items()):
            earlier = before.get(key, ABSENT) if isinstance(before, dict) else ABSENT
            if value is not earlier and earlier is not ABSENT:
                general = _generalized(earlier, value, gives_up=count >= _LAST_EXACT_ROUND)
                state.store(container, key, general)
                was_read = type(container) is not Locals or state.flow.reads.get((key, id(earlier)), 0) >= start.time
                differs |= was_read and _may_steer(earlier, general, count)
    return differs


def _generalize_list(state: State, items: list[Any], before: list[Any]) -> None:
    shared = branches.shared_start([items, before])
    if shared < len(before):  # It lost items or had them replaced, and so may lose or replace others.
        kept = list(containers.possible_items(items))
        branches.refill(state, items, [Stretch([one_of([*kept, DATA])], repeats=True)])
    elif shared < len(items):
        runs = [run for item in items[shared:] for run in options_of(item.items if type(item) is Stretch else [item])]
        added = Stretch(one_of([run for run in runs if run] or [[]]), repeats=True)
        branches.refill(state, items, branches.with_stretch(before, added))


def _new_options(before: Any, after: Any) -> list[Any]:
    earlier = set(map(identity_of, options_of(before)))
    return [option for option in options_of(after) if identity_of(option) not in earlier]


def _generalized(before: Any, after: Any, *, gives_up: bool) -> Any:
    if containers.compacted(Stretch([after])) is containers.UNKNOWN_ITEMS and _new_options(before, after):
        return one_of([DATA, ABSENT]) if may_be_absent(after) else DATA  # Rows, in whatever shape.
    added = _new_options(before, after)
    if not added:
        return before
    if all(isinstance(option, SCALARS) and not isinstance(option, (str, bool, type(None))) for option in added):
        return DATA  # A counter, or a date that moves on.
    if isinstance(before, str) and all(isinstance(option, str) and option.startswith(before) for option in added):
        # More rows or statements name no other tables, but more letters make another name.
        return one_of([text + UNKNOWN * bool(re.fullmatch(r"\w+", text[len(before) :])) for text in added])
    return one_of([after, ANYTHING]) if gives_up and any(isinstance(option, str) for option in added) else after


def _may_steer(before: Any, after: Any, count: int) -> bool:
    """Whether code that was run with the one value could do something else with the other."""
    if isinstance(before, str) and len(before) > _LONGEST_NAME:
        return not all(isinstance(text, str) and text.startswith(before) for text in options_of(after))
    was_unknown = any(isinstance(option, Opaque) for option in options_of(before))

    def steers(option: Any) -> bool:
        if isinstance(option, Opaque):
            return not was_unknown or (option.place is not None and count == 1)
        # Each round makes its own lists and objects, which are alike after the first.
        return count == 1 or isinstance(option, SCALARS)

    return any(map(steers, _new_options(before, after)))
