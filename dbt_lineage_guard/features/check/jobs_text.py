"""Jobs, SQL files and written files, for people."""

from collections.abc import Iterator, Mapping, Sequence

from click import style

from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines
from dbt_lineage_guard.features.check.overview import unknowns_overview
from dbt_lineage_guard.features.check.record_phrases import length, sighting
from dbt_lineage_guard.features.check.results import JobsResult, SqlResult
from dbt_lineage_guard.model.findings import Disagreement
from dbt_lineage_guard.system.terminal import printable, wrapped


def jobs_text(result: JobsResult) -> str:
    lines = []
    for job in result.jobs:
        lines.append(f"{style(printable(job.job), bold=True)}  {job.lineage}  {printable(str(job.location))}")
        lists = {"reads": job.reads, "writes": job.writes, "defines": job.views_defined, "guards": job.guards}
        seen = [f"{edge.access} of {edge.relation} {sighting(edge)}" for edge in job.edges if edge.last_seen]
        usual = [f"usually {length(job.seconds)}"] if job.seconds is not None else []
        lines += _details({**lists, "takes": usual}, job.unknown)
        lines += (line for edge in seen for line in _details({"seen": [edge]}, ()))
    nothing = [f"Nothing to check: {printable(why)}"] if (why := result.coverage.nothing_to_check) else []
    return "\n".join(
        [
            *lines,
            "",
            *unknowns_overview(result.jobs),
            *disagreement_lines(result.disagreements),
            *failure_lines(result.coverage.failed_files),
            *nothing,
            coverage_line(result.coverage),
        ]
    )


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
