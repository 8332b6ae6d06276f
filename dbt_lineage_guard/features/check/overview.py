"""What matters in a long list, for the last screen: by then its start has scrolled away."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.findings import Finding, JobSummary
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.rules import unknown_producer
from dbt_lineage_guard.system.terminal import counted, wrapped

# Up to this many fit on a screen or two, and need no overview.
_FEW = 8
_MOST_ROWS = 5


def findings_overview(result: CheckResult) -> Iterator[str]:
    errors, warnings = (
        [finding for finding in result.findings if finding.severity == kind] for kind in ("error", "warning")
    )
    if len(errors) + len(warnings) <= _FEW:
        return
    yield style("In short", bold=True)
    if errors:
        yield f"  Start with the {counted(len(errors), 'error')}:"
        yield from _rows(_causes(errors))
    for sentence in (*_about_warnings(warnings), *_about_coverage(result)):
        yield from wrapped(sentence, "  ")
    yield ""


def unknowns_overview(jobs: Sequence[JobSummary]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for job in jobs:
        if job.unknown:
            alike.setdefault(job.unknown[0], []).append(job.job)
    if alike and len(jobs) > _FEW:
        yield style("Why jobs are not understood", bold=True)
        yield from _rows({f"{listed(names)}: {reason}": len(names) for reason, names in alike.items()}, 2 * _MOST_ROWS)
        yield ""


def _causes(errors: Sequence[Finding]) -> dict[str, int]:
    """One late writer is often behind many errors, so they are counted by the writer's DAG."""
    readers: dict[str, list[str]] = {}
    for error in errors:
        writers = sorted(set(map(dag_of, error.unawaited))) if error.timing else []
        cause = f"no wait for {listed(writers, 2)}" if writers else error.rule
        readers.setdefault(cause, []).append(dag_of(error.job) if error.job else "dbt")
    return {f"{cause}, in {listed(sorted(set(dags)), 2)}": len(dags) for cause, dags in readers.items()}


def _about_warnings(warnings: Sequence[Finding]) -> Iterator[str]:
    if unwritten := [warning.relation for warning in warnings if warning.rule == unknown_producer.RULE.name]:
        yield (
            f"{counted(len(unwritten), 'warning')} for {counted(len(set(unwritten)), 'table')} that no known job "
            "writes. List what is loaded from outside under `external`."
        )
    if slower := sum(warning.timing == "other-cadence" for warning in warnings):
        yield f"{counted(slower, 'warning')} where the reader runs more often than the writer, which is often meant."
    others = Counter(
        warning.rule
        for warning in warnings
        if warning.rule != unknown_producer.RULE.name and warning.timing != "other-cadence"
    )
    if others:
        yield f"Other warnings: {', '.join(f'{count} {rule}' for rule, count in others.most_common())}."


def _about_coverage(result: CheckResult) -> Iterator[str]:
    if doubtful := result.coverage.jobs_partial + result.coverage.jobs_unknown:
        yield f"{counted(doubtful, 'job')} may read or write more than was seen; `lineage-guard jobs` says why."


def _rows(counts: dict[str, int], most: int = _MOST_ROWS) -> Iterator[str]:
    rows = Counter(counts).most_common()
    if len(rows) > most + 1:
        rows[most:] = [(f"with {len(rows) - most} other causes", sum(count for _, count in rows[most:]))]
    for text, count in rows:
        first, *rest = wrapped(text, " " * 8)
        yield from (f"{count:>6}  {first.lstrip()}", *rest)
