"""`impact`, for people."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from click import style

from dbt_lineage_guard.features.check.cautions import closing_lines
from dbt_lineage_guard.features.impact.results import AffectedColumn, AffectedRelation, Dependent, ImpactResult
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.terminal import WIDTH, aligned, counted, printable, shortened, wrapped

_HAPPENS = {
    "late": "is late",
    "failed": "fails",
    "skipped": "is skipped",
    "rerun": "is run again",
    "changed": "changes",
}
_MISSED = {
    "rerun": "Missed by the scheduler: trigger these yourself, or they keep the old data",
    "changed": "Missed by the scheduler: these read the changed data, and nothing orders them after it",
    None: "Missed by the scheduler: these write its inputs, and nothing makes it wait for them",
}
_STATES = {"not-built": "stale (not built)", "mixed": "mixed (old and new)"}
_OWN_FATE = {"late": "late", "failed": "fails", "skipped": "skipped: this run is missed", "rerun": "rerun"}
_RUN_GREEN = "Missed by the scheduler: these will run green on stale data"


def impact_text(result: ImpactResult, *, in_full: bool = False) -> str:
    title = f"If {result.target} {_HAPPENS[result.event]}" if result.event else f"Where {result.target} comes from"
    sides = (_data_side(result, in_full), _schedule_side(result, in_full))
    lines = [style(printable(title), bold=True), "", *_side_by_side(*sides), ""]
    missed = result.missed_by_scheduler
    sections = [
        (_MISSED.get(result.event, _RUN_GREEN), missed),
        ("Would fail if it were dropped or renamed", _dependent_rows(result.data.would_fail)),
        ("Would change", _dependent_rows(result.data.would_change)),
        ("Columns", list(_column_lines(result.data.column_details, in_full))),
        ("Skipped by dbt", result.schedule.skipped_nodes),
        ("Run regardless, on other data", [job for job in result.runs_regardless or () if job not in missed]),
        ("Would mix old and new data", result.mixed_outputs or ()),
        (
            "Exposures",
            [
                f"{exposure.name} ({exposure.owner})" if exposure.owner else exposure.name
                for exposure in result.data.exposures
            ],
        ),
        ("Built from each other", [" -> ".join((*cycle, cycle[0])) for cycle in result.data.cycles]),
    ]
    for heading, items in sections:
        if items:
            lines += [style(heading, fg="red" if items is missed else None, bold=True)]
            lines += [*(f"  {printable(item)}" for item in shortened(items, in_full)), ""]
    lines += [] if missed else ["The scheduler misses no job that is known to be involved."]
    lines += wrapped(f"Teams: {', '.join(result.data.teams)}.", "") if result.data.teams else []
    if result.unaffected:
        lines += wrapped(f"Unaffected: {listed(result.unaffected, len(result.unaffected) if in_full else 5)}.", "")
    return "\n".join([*lines, *closing_lines(result.cautions, result.coverage)])


def _dependent_rows(dependents: Sequence[Dependent]) -> list[str]:
    rows = [
        [f"{dependent.kind} {dependent.name}", str(dependent.location), dependent.reason] for dependent in dependents
    ]
    return aligned(rows) if rows else []


def _data_side(result: ImpactResult, in_full: bool) -> list[str]:
    def row(detail: AffectedRelation) -> str:
        notes = (
            _STATES.get(detail.state or "", detail.state),
            detail.kind if detail.kind != "table" else None,
            detail.team,
        )
        return f"{detail.relation}  {', '.join(filter(None, notes))}".rstrip()

    shown = set(result.data.relations)
    rows = [row(detail) for detail in result.data.relation_details if detail.relation in shown]
    return [f"The data: {counted(len(rows), 'relation')}", *shortened(rows or ["nothing"], in_full)]


def _schedule_side(result: ImpactResult, in_full: bool) -> list[str]:
    fate = _OWN_FATE.get(result.event or "", "builds it")
    own = [f"{job}  {fate}" for job in result.schedule.origin]
    rows = [f"{detail.job}  {detail.effect}" for detail in result.schedule.details]
    heading = f"The scheduler: {counted(len(rows), 'other job' if own else 'job')}"
    return [heading, *shortened([*own, *rows] or ["nothing"], in_full)]


def _side_by_side(*sides: Sequence[str]) -> Iterator[str]:
    """Names are never cut, so long ones put one side below the other."""
    left, right = ([printable(side[0]), *(f"  {printable(row)}" for row in side[1:])] for side in sides)
    width = max(map(len, left)) + 4
    if width + max(map(len, right)) > WIDTH:
        yield from (style(left[0], bold=True), *left[1:], "", style(right[0], bold=True), *right[1:])
        return
    rows = aligned(list(zip_longest(left, right, fillvalue="")), spacing=4)
    yield from (style(rows[0], bold=True), *rows[1:])


def _column_lines(columns: Sequence[AffectedColumn], in_full: bool) -> Iterator[str]:
    def kind(column: AffectedColumn) -> str:
        exactly = "as a value" if column.use == "value" else "through filters, joins or grouping"
        return exactly if column.exact else "possibly, as the SQL between was not resolved"

    for relation, own in groupby(columns, lambda column: column.relation):
        for how, same in groupby(sorted(own, key=lambda detail: (not detail.exact, kind(detail))), kind):
            names = [detail.name for detail in same]
            shown = "every column" if "*" in names else listed(names, len(names) if in_full else 4)
            yield f"{relation}: {shown} ({how})"
