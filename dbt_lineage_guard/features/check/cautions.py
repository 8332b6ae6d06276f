"""The end of an answer: what could be missing from it."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.system.terminal import wrapped


def closing_lines(cautions: Iterable[str], coverage: Coverage) -> Iterator[str]:
    yield from (line for caution in cautions for line in wrapped(caution, ""))
    yield from failure_lines(coverage.failed_files)
    yield from wrapped(f"Incomplete: {coverage.nothing_to_check}", "") if coverage.nothing_to_check else ()
    yield from (line for why in coverage.not_production for line in wrapped(f"Incomplete: {why}", ""))
    yield coverage_line(coverage)
