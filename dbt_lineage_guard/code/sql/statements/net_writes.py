"""What a job's changes to one table come to: a TRUNCATE and then an INSERT replace it."""

from collections.abc import Iterable

from dbt_lineage_guard.code.sql.statements.effects import Write
from dbt_lineage_guard.model.access import Days, days_around, slice_around, slices_may_overlap

_MOST_KEPT_APART = 20


def net_writes(writes: Iterable[Write]) -> list[Write]:
    """`writes` are all to one table, in order."""
    net: list[Write] = []
    for write in writes:
        if write.kind == "replace" and not write.slice:
            net = [write]
        elif write.kind == "empty":
            net.append(write)
        elif write.kind == "amend":
            is_own_rows = any(earlier.kind == "replace" and not earlier.slice for earlier in net)
            net += [] if is_own_rows else [write]
        else:
            net = _with_rows_added(net, write)
        net = _joined(net)
    return net


def _with_rows_added(net: list[Write], write: Write) -> list[Write]:
    cleared = [earlier for earlier in net if _makes_room(earlier, write)]
    if not cleared:
        return [*net, write]
    # The rows that come in are taken to be like those that went, unless they are seen to be of a wider slice.
    slices = [earlier.slice for earlier in cleared]
    rows = slice_around([*slices, tuple((dict(slices[0]) | dict(write.slice)).items())])
    if any(earlier.kind in ("empty", "replace") for earlier in cleared):
        days = days_around([write.days, *(earlier.days for earlier in cleared if earlier.kind == "replace")])
        refill = Write(write.name, "replace", ("DELETE", "INSERT"), rows, days)
    else:
        days = days_around([earlier.days or write.days for earlier in cleared])
        refill = Write(write.name, "merge", ("DELETE", "INSERT"), rows, days)
    return [*(earlier for earlier in net if earlier not in cleared), refill]


def _makes_room(earlier: Write, write: Write) -> bool:
    """Whether it removed the rows that an earlier try of `write` would have left."""
    removes = earlier.kind in ("empty", "replace") or earlier.verbs in (("DELETE",), ("DELETE", "INSERT"))
    is_other_days = earlier.kind != "replace" and _are_apart(earlier.days, write.days)
    return removes and slices_may_overlap(earlier.slice, write.slice) and not is_other_days


def _are_apart(first: Days | None, second: Days | None) -> bool:
    pairs = ((first, second), (second, first)) if first and second else ()
    return any(a.last is not None and b.first is not None and a.last < b.first for a, b in pairs)


def _joined(net: list[Write]) -> list[Write]:
    """Joins the last with an earlier one that is alike, so that a long script stays short."""
    *earlier, last = net
    for index, other in enumerate(earlier):
        is_alike = (other.kind, other.verbs) == (last.kind, last.verbs)
        if is_alike and (other.slice == last.slice or len(net) > _MOST_KEPT_APART):
            joined = last._replace(
                slice=slice_around([other.slice, last.slice]),
                days=days_around([other.days, last.days]),
                commits_early=other.commits_early or last.commits_early,
            )
            return [*earlier[:index], *earlier[index + 1 :], joined]
    return net
