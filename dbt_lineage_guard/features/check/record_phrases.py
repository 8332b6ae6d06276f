"""What run records say, in words."""

from collections.abc import Iterator

from dbt_lineage_guard.model.evidence import Edge, Record
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.time_spans import length
from dbt_lineage_guard.system.terminal import counted

_SOURCES = {"static": "the code", "openlineage": "OpenLineage events", "query-history": "the query history"}


def recorded_sentences(finding: Finding) -> Iterator[str]:
    if finding.observed and "static" not in finding.observed.sources:
        yield f"the read was seen {sighting(finding.observed)}"
    if loaders := finding.loaded_by:
        yield f"loaded by {listed([loader.name for loader in loaders], 2)}, last on {loaders[0].last_seen}"
    if finding.record and finding.record.runs:
        yield "; ".join(filter(None, (outcome(finding.record), margins(finding.record))))


def sighting(edge: Edge) -> str:
    return f"in {listed([_SOURCES[source] for source in edge.sources], 3)}, last on {edge.last_seen}"


def outcome(record: Record) -> str:
    runs = counted(record.runs, "recorded run")
    if record.stale:
        return f"read stale data in {record.stale_count:,} of {runs}, last on {record.stale[-1].started[:10]}"
    return f"no stale read in {runs}{', but it was close' if record.is_close else ''}"


def margins(record: Record) -> str:
    if record.usual_margin_seconds is None or record.smallest_margin_seconds is None:
        return ""
    return f"usual margin {length(record.usual_margin_seconds)}, smallest {length(record.smallest_margin_seconds)}"
