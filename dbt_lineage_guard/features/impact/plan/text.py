"""`plan`, for people."""

from collections.abc import Iterator
from datetime import timedelta

from click import style

from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.impact.plan.results import EdgeChange, PlanResult
from dbt_lineage_guard.system.terminal import aligned, counted, printable, shortened, wrapped

_MOST_LEVELS = 15


def plan_text(result: PlanResult, *, in_full: bool = False) -> str:
    noun = "job" if result.graph == "jobs" else "node"
    if not result.nodes:
        return "\n".join([*failure_lines(result.failed_files), f"There is no {noun} to plan."])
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
    clocks = " Start times of DAGs are left out." if result.graph == "jobs" else ""
    if result.unit == "steps":
        return f"No run_results.json or run record gives durations, so this counts steps.{clocks}"
    guessed = sum(not node.measured and node.duration > 0 for node in result.nodes)
    return f"Durations are from recorded runs{f'; {guessed:,} marked ~ take the median' if guessed else ''}.{clocks}"


def _time(amount: float, result: PlanResult) -> str:
    if result.unit == "steps":
        return counted(round(amount), "step")
    return f"{amount:.2f} s" if amount < 60 else str(timedelta(seconds=round(amount)))
