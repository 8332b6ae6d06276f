"""`audit`, `observe` and `runs pull`, for people."""

from collections.abc import Iterator

from click import style

from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines
from dbt_lineage_guard.features.check.jobs_text import disagreement_lines
from dbt_lineage_guard.features.check.record_phrases import margins, outcome
from dbt_lineage_guard.features.runs.results import AuditedNeed, AuditResult, ObserveResult, PullResult
from dbt_lineage_guard.model.evidence import StaleRead
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.runs import Intake
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

_STALE_READS_SHOWN, _NEEDS_LISTED, _EXAMPLES_SHOWN = 10, 10, 3
_ODDITIES = {
    "cut-off": "cut off or damaged, and left out",
    "duplicate": "duplicate, and counted once",
    "out-of-order": "out of order, and put in order",
    "unknown-job": "of unknown jobs",
    "unfinished": "with no recorded end, which proves no write",
    "left-over": "repeated from an earlier task by dag.test(), and left out",
    "unreadable-sql": "with SQL that does not show all its tables",
    "unattributed": "with no job's tag",
    "not-a-table": "naming a dataset that is no table",
    "expired": "more than 90 days behind the newest, and left out",
}


def audit_text(result: AuditResult, *, everything: bool = False) -> str:
    calm = [need for need in result.needs if not need.record.stale_count and not need.record.is_close]
    folded = [] if everything else calm[_NEEDS_LISTED:]
    shown = result.needs[: len(result.needs) - len(folded)]
    lines = [line for need in shown for line in _need(need, everything=everything)]
    lines += [f"{len(folded):,} more with no stale read and wider margins; --all shows them.", ""] if folded else []
    return "\n".join(
        [
            *lines,
            *_unrecorded(result, everything=everything),
            *intake_lines(result.intake),
            *failure_lines(result.coverage.failed_files),
            _totals(result),
            coverage_line(result.coverage),
        ]
    )


def _need(need: AuditedNeed, *, everything: bool) -> Iterator[str]:
    record = need.record
    label, colour = (
        ("stale", "red") if record.stale_count else ("close", "yellow") if record.is_close else ("fresh", "green")
    )
    yield f"{style(label, fg=colour, bold=True)}  {printable(f'{need.job} reads {need.relation}  {need.location}')}"
    if need.writers:
        yield from wrapped(f"written by {listed(need.writers, 2)}", "  ")
    unjudged = f"{record.unjudged:,} more could not be judged" if record.unjudged else ""
    yield from wrapped("; ".join(filter(None, (outcome(record), margins(record), unjudged))), "  ")
    stale = record.stale if everything else record.stale[-_STALE_READS_SHOWN:]
    if earlier := record.stale_count - len(stale):
        yield f"    {earlier:,} earlier{'; --all shows them' if len(stale) < len(record.stale) else ''}"
    yield from (printable(f"    {read.started}  {_cause(read)}  {read.run_id or ''}".rstrip()) for read in stale)
    if need.finding and label != "fresh":
        yield f"  next: lineage-guard review {need.finding}"
    yield ""


def _cause(read: StaleRead) -> str:
    if read.cause == "old":
        return f"it was last loaded at {read.landed or 'no time'}"
    if read.cause == "failed":
        return f"{read.writer} had failed"
    return f"{read.writer} finished at {read.landed}" if read.landed else f"{read.writer} had not finished"


def _unrecorded(result: AuditResult, *, everything: bool) -> Iterator[str]:
    if not result.unrecorded or (result.nothing_to_audit and not result.intake.newest):
        return
    yield style("Not audited", bold=True)
    shown = result.unrecorded if everything else result.unrecorded[:_NEEDS_LISTED]
    for need in shown:
        why = (
            "no good run of it is on record" if need.lacks == "reader" else "no matching load of the table is on record"
        )
        yield printable(f"  {need.job} reads {need.relation}: {why}")
    if len(shown) < len(result.unrecorded):
        yield f"  and {len(result.unrecorded) - len(shown):,} more; --all shows them"
    yield ""


def _totals(result: AuditResult) -> str:
    if result.nothing_to_audit:
        return f"{style('Nothing to audit', fg='red', bold=True)}: {printable(result.nothing_to_audit)}"
    stale, new = (
        sum(need.record.stale_count for need in result.needs),
        sum(other_need.new for other_need in result.needs),
    )
    total = len(result.needs) + len(result.unrecorded)
    sentences = (
        f"{counted(stale, 'stale read')}, {new:,} new.",
        f"{len(result.needs):,} of {counted(total, 'unmet need')} audited.",
        f"Not shown: {result.rejected:,} rejected." if result.rejected else "",
    )
    return " ".join(filter(None, sentences))


def intake_lines(intake: Intake) -> Iterator[str]:
    if intake.newest or intake.files:
        read = f"{counted(intake.records, 'record')} in {counted(intake.files, 'file')}"
        newest = f"; the newest is of {intake.newest}" if intake.newest else ""
        yield f"Read {read if intake.files else 'only the observed file'}{newest}."
    for oddity in intake.oddities:
        examples = oddity.examples[:_EXAMPLES_SHOWN]
        more = ", ..." if len(oddity.examples) > len(examples) else ""
        first, *rest = wrapped(f"{oddity.count:,} {_ODDITIES[oddity.kind]}: {', '.join(examples)}{more}", "    ")
        yield from (first[2:], *rest)


def observe_text(result: ObserveResult) -> str:
    entries = ", ".join(f"{count:,} {name}" for name, count in result.entries.items() if count) or "nothing"
    done = f"Wrote {result.path} ({entries}); commit it." if result.changed else f"{result.path} is up to date."
    return "\n".join(
        [
            *disagreement_lines(result.disagreements),
            *intake_lines(result.intake),
            *failure_lines(result.coverage.failed_files),
            printable(f"Nothing was written: {result.incomplete}" if result.incomplete else done),
            coverage_line(result.coverage),
        ]
    )


def pull_text(result: PullResult) -> str:
    pulled = f"Pulled {counted(result.pulled, 'task run')} from Airflow {result.airflow_version}"
    return printable(f"{pulled}; {result.path} now has {result.kept:,}.\nNext: lineage-guard audit")
