"""Takes every way that the code may go, and merges what the ways leave behind."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from dbt_lineage_guard.code.conditions import Condition, any_of, both, new_ways, ways_for
from dbt_lineage_guard.code.python.containers import UNKNOWN_ITEMS, compacted
from dbt_lineage_guard.code.python.state import Container, Jump, Raised, Snapshot, State
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    Fails,
    OneOf,
    Stretch,
    choices_of,
    is_same,
    keeping,
    one_of,
    options_of,
    truth,
)

Way = Callable[[], Any]
_MAX_FAILURES = 6


def take_snapshot(state: State) -> Snapshot:
    flow = state.flow
    flow.time += 1
    snapshot = Snapshot(flow.time, flow.assumed)
    flow.snapshots[snapshot] = None
    return snapshot


def copy_of(state: State, snapshot: Snapshot) -> Snapshot:
    copied = Snapshot(snapshot.time, snapshot.assumed, dict(snapshot.saved))
    ordered = sorted([*state.flow.snapshots, copied], key=lambda other: other.time)
    state.flow.snapshots = dict.fromkeys(ordered)
    return copied


def release(state: State, snapshot: Snapshot) -> None:
    state.flow.snapshots.pop(snapshot, None)


def restore(state: State, snapshot: Snapshot) -> None:
    for container, content in list(snapshot.saved.values()):
        refill(state, container, content)
    state.flow.assumed = snapshot.assumed


def refill(state: State, container: Container, content: Any) -> None:
    state.touch(container)
    if isinstance(container, list):
        container[:] = content
    else:
        container.clear()
        container.update(content)


def renew(state: State, snapshot: Snapshot) -> None:
    """Makes it a snapshot of the present, on the ways that it had taken."""
    release(state, snapshot)
    state.flow.time += 1
    snapshot.time, snapshot.saved = state.flow.time, {}
    state.flow.snapshots[snapshot] = None


def join(state: State, ends: Sequence[Snapshot], *, is_error: bool = False) -> None:
    """Goes on from all of these moments at once, of which a run has passed just one. With none, nothing goes on."""
    if len(ends) > 1:
        for end, way in zip(ends, new_ways(len(ends)), strict=True):
            end.assumed = end.assumed | way
    _merge(state, ends, is_error=is_error)


def _merge(state: State, ends: Sequence[Snapshot], *, is_error: bool) -> None:
    if not ends:
        raise Jump(is_error=is_error)
    changed = {key: container for end in ends for key, (container, _) in end.saved.items()}
    merged = []
    for key, container in changed.items():
        born, _ = state.flow.births.get(key, (-1, None))
        having = [end for end in ends if end.time > born or key in end.saved]
        contents = [end.saved[key][1] if key in end.saved else container for end in having]
        merge = _merged_list if isinstance(container, list) else _merged_mapping
        merged.append((container, merge(state, contents, [end.assumed for end in having])))
    for end in ends:
        release(state, end)
    for container, content in merged:
        refill(state, container, content)
    state.flow.assumed = any_of([end.assumed for end in ends])


def _merged_value(state: State, values: list[Any], conditions: list[Condition]) -> Any:
    if all(value is values[0] for value in values):
        return values[0]
    for value in values:
        state.spend_on(value)
    return one_of(values, conditions)


def _merged_mapping(state: State, contents: list[Any], conditions: list[Condition]) -> dict[Any, Any]:
    merged = dict(contents[0])
    for content in contents[1:]:
        for key in [key for key, value in content.items() if merged.get(key, ABSENT) is not value]:
            merged[key] = NotImplemented
        merged.update(dict.fromkeys(merged.keys() - content.keys(), NotImplemented))
    for key, value in merged.items():
        if value is NotImplemented:
            merged[key] = _merged_value(state, [content.get(key, ABSENT) for content in contents], conditions)
    return merged


def _merged_list(state: State, contents: list[Any], conditions: list[Condition]) -> list[Any]:
    shared = shared_start(contents)
    rests = [content[shared:] for content in contents]
    if len({len(rest) for rest in rests}) == 1 and not any(type(item) is Stretch for rest in rests for item in rest):
        differing = [_merged_value(state, [*items], conditions) for items in zip(*rests, strict=True)]
        return [*contents[0][:shared], *differing]
    nothing: list[Any] = []
    return with_stretch(contents[0][:shared], Stretch(one_of([rest or nothing for rest in rests], conditions)))


def with_stretch(items: list[Any], stretch: Stretch) -> list[Any]:
    stretch = compacted(stretch)
    return items if stretch is UNKNOWN_ITEMS and items[-1:] == [stretch] else [*items, stretch]


def shared_start(lists: Sequence[list[Any]]) -> int:
    """How many items the lists have in common at their start."""
    shared = min(map(len, lists))
    for other in lists[1:]:
        shared = next((at for at in range(shared) if not is_same(lists[0][at], other[at])), shared)
    return shared


def either(state: State, ways: Sequence[tuple[Condition, Way]]) -> Any:
    """Takes each way from the same start, and gives what any of them gives."""
    start, ends, values, is_error = take_snapshot(state), [], [], True
    for condition, way in ways:
        if (assumed := both(start.assumed, condition)) is None:
            continue
        restore(state, start)
        state.flow.assumed = assumed
        try:
            values.append(way())
            ends.append(take_snapshot(state))
        except Jump as jump:
            is_error &= jump.is_error
    release(state, start)
    _merge(state, ends, is_error=is_error)
    return one_of(values, [end.assumed for end in ends])


def branch(state: State, test: Any, if_true: Way, if_false: Way = lambda: None) -> Any:
    holds = truth(test := possible(state, test))
    if holds is not None:
        return if_true() if holds else if_false()
    choices = list(choices_of(test))
    reasons = [[way for option, way in choices if truth(option) in (answer, None)] for answer in (True, False)]
    conditions = [known | own for known, own in zip(ways_for(reasons), new_ways(2), strict=True)]
    return either(state, list(zip(conditions, (if_true, if_false), strict=True)))


def for_each_option(state: State, value: Any, act: Callable[[Any], Any]) -> Any:
    """Like `for_each_choice`, for an action that may change something."""
    if type(value := possible(state, value)) is not OneOf:
        return act(value)
    return either(state, [(condition, partial(act, option)) for option, condition in choices_of(value)])


def possible(state: State, value: Any) -> Any:
    """Without the options that the ways taken so far rule out."""
    assumed = state.flow.assumed
    if type(value) is not OneOf or not assumed:
        return value
    return keeping(value, lambda _, condition: both(assumed, condition) is not None, value)


def fail(state: State, classes: tuple[str, ...] | None) -> NoReturn:
    """Raises an exception in the code that is read."""
    state.raised_in = state.flow.frames[-1].function
    if state.flow.attempts:
        note_raised(state, Raised(take_snapshot(state), classes))
    raise Jump(is_error=True)


def may_fail(state: State) -> None:
    """Notes that anything could be raised here, as by any library call."""
    if not state.flow.attempts:
        return
    for last, classes in state.flow.attempts[-1].raised[-1:]:
        if classes is None and not last.saved and last.assumed == state.flow.assumed:
            return
    note_raised(state, Raised(take_snapshot(state), None))


def note_raised(state: State, raised: Raised) -> None:
    """Hands an exception to the innermost `try`. Of many that are alike, it keeps the first few and the last."""
    noted = state.flow.attempts[-1].raised
    alike = [index for index, other in enumerate(noted) if other.classes == raised.classes]
    if len(alike) >= _MAX_FAILURES:
        release(state, noted.pop(alike[-1]).snapshot)
    noted.append(raised)


def unless_it_fails(state: State, value: Any) -> Any:
    """Raises where an operation surely fails and the code expects that. Otherwise we may be wrong, and say unknown."""
    if type(value) not in (OneOf, Fails) or not any(type(option) is Fails for option in options_of(value)):
        return value

    def outcome(option: Any) -> Any:
        if type(option) is not Fails:
            return option
        classes = tuple(kind.__name__ for kind in option.exception.__mro__)
        if any(not attempt.catches.isdisjoint(classes) for attempt in state.flow.attempts):
            fail(state, classes)
        return ANYTHING

    return for_each_option(state, value, outcome)
