"""`plan`, for people."""

from collections.abc import Iterator
from datetime import timedelta

from click import style

from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.impact.plan.results import Day, EdgeChange, PlanResult, Readiness, TimedJob
from dbt_lineage_guard.system.terminal import aligned, counted, printable, shortened, wrapped

_MOST_LEVELS = 15


def plan_text(result: PlanResult, *, in_full: bool = False) -> str:
    noun = "job" if result.graph == "jobs" else "node"
    if not result.nodes:
        return "\n".join([*failure_lines(result.failed_files), f"There is no {noun} to plan."])
    if result.readiness:
        changes = _change_lines(result.change, result, in_full) if result.change else ()
        lines = [*_readiness_lines(result.readiness), *changes, *wrapped(_basis(result), "")]
        return "\n".join([*lines, *failure_lines(result.failed_files)])
    size = f"{counted(len(result.nodes), noun)} in {counted(result.depth, 'level')}, at most {result.width:,} wide"
    lines = [
        *_level_lines(result, in_full),
        "",
        style(f"{size}; the longest way takes {_time(result.finish, result)}.", bold=True),
    ]
    lines += wrapped(f"Critical path: {' -> '.join(shortened(result.critical_path, in_full))}", "")
    if workers := result.workers:
        taken = f"With {counted(workers.workers, 'worker')} it takes {_time(workers.finish, result)}."
        lines.append(f"{taken} More than {workers.enough:,} buy nothing.")
    lines += _change_lines(result.change, result, in_full) if result.change else ()
    for cycle in result.cycles:
        lines += wrapped(f"This cycle was opened at its last edge: {' -> '.join((*cycle, cycle[0]))}", "")
    return "\n".join([*lines, *wrapped(_basis(result), ""), *failure_lines(result.failed_files)])


def _readiness_lines(readiness: Readiness) -> Iterator[str]:
    due = f", due by {readiness.by}" if readiness.by else ""
    yield style(printable(f"{readiness.target}{due} (times in {readiness.zone})"), bold=True)
    days = {
        "On a usual day": readiness.usual,
        "On a bad day": readiness.bad,
        "On the day asked for": readiness.recorded,
    }
    for title, day in days.items():
        if day:
            yield from ("", f"{title} it is ready at {day.ready}{_margin(day)}.")
            rows = [[f"{job.start} to {job.end}", job.job, _remark(job)] for job in day.path]
            yield from (f"  {row}" for row in aligned(rows))
    gains = {f"making {job.job} quicker": job.gain_seconds or 0 for job in readiness.usual.path}
    gains[f"starting {readiness.first_dag} earlier"] = readiness.first_dag_gain_seconds or 0
    best = [
        f"{what} (up to {_length(gain)})" for what, gain in sorted(gains.items(), key=lambda pair: -pair[1]) if gain
    ]
    yield from ("", *wrapped(f"The most is gained by {', then '.join(best[:3])}.", "")) if best else ()


def _margin(day: Day) -> str:
    if day.margin_seconds is None:
        return ""
    return f", {_length(abs(day.margin_seconds))} {'late' if day.margin_seconds < 0 else 'early'}"


def _remark(job: TimedJob) -> str:
    delays = {"longer than usual": job.overrun_seconds, "before it was started": job.queued_seconds}
    return ", ".join(f"{_length(seconds)} {what}" for what, seconds in delays.items() if seconds and seconds >= 60)


def _length(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if minutes else f"{seconds:.0f} s"


def _level_lines(result: PlanResult, in_full: bool) -> Iterator[str]:
    """In each level, those with the least slack come first."""
    nodes, critical = {node.node: node for node in result.nodes}, set(result.critical_path)
    for number, level in enumerate(result.levels, 1):
        if number > _MOST_LEVELS and not in_full:
            yield f"and {counted(result.depth - _MOST_LEVELS, 'level')} more; --all shows them"
            return
        yield style(f"Level {number}", bold=True)
        rows = []
        for node in sorted(map(nodes.__getitem__, level), key=lambda node: (node.slack, node.node not in critical)):
            time = f"{'' if node.measured else '~'}{_time(node.duration, result)}" if result.unit == "seconds" else ""
            slack = f"slack {_time(node.slack, result)}" if node.slack else "no slack"
            slack += ", on the critical path" if node.node in critical else ""
            rows.append([node.node, time, slack] if time else [node.node, slack])
        yield from (
            f"  {row}"
            for row in shortened(aligned(rows, right=[1] if result.unit == "seconds" else []), in_full, most=10)
        )


def _change_lines(change: EdgeChange, result: PlanResult, in_full: bool) -> Iterator[str]:
    edges = [
        f"{word} {a} -> {b}" for word, pairs in (("with", change.added), ("without", change.removed)) for a, b in pairs
    ]
    yield from ("", *wrapped(f"That is {' and '.join(edges)}.", ""))
    yield f"  depth   {change.depth_before} -> {result.depth}"
    yield f"  finish  {_time(change.finish_before, result)} -> {_time(result.finish, result)}"
    for word, colour, reads in (("unsafe", "red", change.unsafe_reads), ("safe", "green", change.secured_reads)):
        rows = shortened([f"{read.reader} reading {read.relation}" for read in reads], in_full)
        yield from (f"  {style(f'becomes {word}', fg=colour)}  {printable(row)}" for row in rows)
    yield from () if change.unsafe_reads else ["  No known read becomes unsafe."]
    yield ""


def _basis(result: PlanResult) -> str:
    counts = "count" if result.unit == "seconds" else "are left out"
    clocks = f" Start times of DAGs {counts}." if result.graph == "jobs" else ""
    if result.unit == "steps":
        return f"No run_results.json or run record gives durations, so this counts steps.{clocks}"
    guessed = sum(not node.measured and node.duration > 0 for node in result.nodes)
    return f"Durations are from recorded runs{f'; {guessed:,} marked ~ take the median' if guessed else ''}.{clocks}"


def _time(amount: float, result: PlanResult) -> str:
    if result.unit == "steps":
        return counted(round(amount), "step")
    return f"{amount:.2f} s" if amount < 60 else str(timedelta(seconds=round(amount)))
