"""How one dbt command reads and writes a node's rows: the kind of write, and the days."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access, Days, WriteKind, days_around
from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.stand_in_dates import days_in, offset_of

_BUILT_WHOLE = ("table", "seed", "external", "materialized_view", "dynamic_table")
_REPLACE_A_SLICE = ("insert_overwrite", "microbatch", "replace_where")
_USE_THE_KEY = ("", "default", "merge", "delete+insert")
_DAYS_IN_A_BATCH = {"hour": 1 / 24, "day": 1, "month": 31, "year": 366}


def is_built_whole(node: DbtNode, command: DbtCommand) -> bool:
    if node.materialized != "incremental":
        return node.kind == "seed" or node.materialized in _BUILT_WHOLE
    # The model's own setting outranks the flag.
    own = node.config.get("full_refresh")
    return command.full_refresh if own is None else bool(own)


def write_kind(node: DbtNode, command: DbtCommand, to_itself: Sequence[Access]) -> WriteKind:
    """`to_itself` is what its query and its hooks do to its own table."""
    strategy = str(node.config.get("incremental_strategy") or "")
    if node.kind == "snapshot":
        return "merge"
    if is_built_whole(node, command):
        return "replace"
    if node.materialized != "incremental" or strategy not in (*_REPLACE_A_SLICE, *_USE_THE_KEY, "append"):
        return "unknown"
    if strategy == "insert_overwrite" and not any(map(node.config.get, ("partition_by", "partitioned_by"))):
        return "replace"
    if strategy in _REPLACE_A_SLICE or (node.config.get("unique_key") and strategy != "append"):
        return "merge"
    if any(access.kind == "empty" for access in to_itself):
        return "replace"
    # One that deletes its rows first, or leaves out those that it has, adds nothing when it is run again.
    return "merge" if to_itself else "append"


def days_given(values: Collection[str]) -> Days | None:
    """The run's days that a command's values name. Of two different days, the later is taken to end an interval."""
    days = days_around([found for value in values if (found := days_in(value))])
    if days is None or days.first is None or days.last is None:
        return days
    return Days(days.first, max(days.first, days.last - 1))


def dated(
    node: DbtNode, command: DbtCommand, reads: Sequence[Access], given: Days | None, with_event_time: set[Relation]
) -> tuple[list[Access], Days | None]:
    """Returns the node's reads with their days, and the days that it writes."""
    if node.materialized == "incremental" and is_built_whole(node, command):
        return [replace(read, slice=(), days=None) for read in reads], None
    if node.config.get("incremental_strategy") == "microbatch":
        days = _batch_days(node, command)
        dated_reads = [replace(read, days=days) if read.relation in with_event_time else read for read in reads]
        return dated_reads, days and Days(days.first, days.last or 0)
    filtered = [read.days for read in reads if read.days]
    if not filtered:
        return [replace(read, days=given) for read in reads] if given else list(reads), given
    # It cannot write a later day than it reads.
    last = max((days.last for days in filtered if days.last is not None), default=None)
    if given and given.first is not None and last is not None:
        return list(reads), Days(min(given.first, last), last)
    return list(reads), given


def _batch_days(node: DbtNode, command: DbtCommand) -> Days | None:
    if command.event_time_start or command.event_time_end:
        start, end = offset_of(command.event_time_start or ""), offset_of(command.event_time_end or "")
        if start is None or end is None:
            return None
        return Days(start.days, max(start.days, end.days if end.seconds else end.days - 1))
    # It goes by the clock, up to whatever has arrived.
    lookback = node.config.get("lookback")
    batches = lookback if isinstance(lookback, int) else 1
    return Days(int(-batches * _DAYS_IN_A_BATCH.get(str(node.config.get("batch_size")), 1) // 1), None)
