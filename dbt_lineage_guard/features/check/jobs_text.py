"""Jobs, SQL files and written files, for people."""

from collections.abc import Iterator, Mapping, Sequence

from click import style

from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines, incomplete_sentences
from dbt_lineage_guard.features.check.record_phrases import sighting
from dbt_lineage_guard.features.check.results import JobsResult, SqlResult
from dbt_lineage_guard.model.findings import Disagreement, JobSummary
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.time_spans import length
from dbt_lineage_guard.system.terminal import printable, wrapped

# Up to this many jobs fit on a screen or two, and need no overview.
_FEW_JOBS = 8
_MOST_REASONS = 10


def jobs_text(result: JobsResult) -> str:
    lines = []
    for job in result.jobs:
        lines.append(f"{style(printable(job.job), bold=True)}  {job.lineage}  {printable(str(job.location))}")
        lists = {"reads": job.reads, "writes": job.writes, "defines": job.views_defined, "guards": job.guards}
        seen = [f"{edge.access} of {edge.relation} {sighting(edge)}" for edge in job.edges if edge.last_seen]
        usual = [f"usually {length(job.seconds)}"] if job.seconds is not None else []
        lines += _details({**lists, "takes": usual}, job.unknown)
        lines += (line for edge in seen for line in _details({"seen": [edge]}, ()))
    return "\n".join(
        [
            *lines,
            "",
            *_commonest_unknowns(result.jobs),
            *disagreement_lines(result.disagreements),
            *failure_lines(result.coverage.failed_files),
            *map(printable, incomplete_sentences(result.coverage)),
            coverage_line(result.coverage),
        ]
    )


def _commonest_unknowns(jobs: Sequence[JobSummary]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for job in jobs:
        if job.unknown:
            alike.setdefault(job.unknown[0], []).append(job.job)
    if not alike or len(jobs) <= _FEW_JOBS:
        return
    yield style("Why jobs are not understood", bold=True)
    rows = sorted(((len(names), f"{listed(names)}: {why}") for why, names in alike.items()), key=lambda row: -row[0])
    if len(rows) > _MOST_REASONS + 1:
        rest = rows[_MOST_REASONS:]
        rows[_MOST_REASONS:] = [(sum(count for count, _ in rest), f"with {len(rest)} other reasons")]
    for count, text in rows:
        first, *others = wrapped(text, " " * 8)
        yield from (f"{count:>6}  {first.lstrip()}", *others)
    yield ""


def disagreement_lines(disagreements: Sequence[Disagreement]) -> Iterator[str]:
    if disagreements:
        yield style("The code and the run records disagree", bold=True)
        for disagreement in disagreements:
            where = (
                f"only in the records, last on {disagreement.last_seen}"
                if disagreement.last_seen
                else "only in the code"
            )
            yield printable(f"  {disagreement.job} {disagreement.access}s {disagreement.relation}: {where}")
        yield ""


def sql_text(result: SqlResult) -> str:
    lines = []
    for file in result.files:
        details = list(_details({"reads": file.reads, "writes": file.writes}, file.unknown))
        lines += [style(printable(file.path), bold=True), *(details or ["  no tables"])]
    return "\n".join(lines)


def _details(lists: Mapping[str, Sequence[str]], unknown: Sequence[str]) -> Iterator[str]:
    labelled = [
        *((label, ", ".join(names)) for label, names in lists.items() if names),
        *(("unknown", why) for why in unknown),
    ]
    for label, text in labelled:
        first, *rest = wrapped(text, " " * 11)
        yield from (f"  {label:<9}{first.lstrip()}", *rest)
