"""Relationships, for people."""

from collections.abc import Iterator, Sequence

from click import style

from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.relationships.results import (
    JoinPath,
    Measurement,
    References,
    Relationship,
    RelationshipEnd,
    RelationshipsResult,
)
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

_MOST_EVIDENCE = 3
_ARROWS = {"many-to-one": "->", "one-to-one": "->"}
_HOW = {
    "joined": "joined to",
    "declared": "declared against",
    "copied": "selected from",
    "source": "selected into",
    "derived": "made from",
}


def relationships_text(result: RelationshipsResult) -> str:
    lines = [line for relationship in result.relationships for line in (*_relationship(relationship), "")]
    return "\n".join([*lines, *failure_lines(result.coverage.failed_files), *_summary(result)])


def _relationship(relationship: Relationship) -> Iterator[str]:
    title = printable(f"{relationship.left} {_ARROWS.get(relationship.cardinality, '--')} {relationship.right}")
    yield f"{style(title, bold=True)}  {relationship.cardinality}, {relationship.status}"
    yield from wrapped(relationship.reason, "  ")
    shown = (
        relationship.evidence
        if len(relationship.evidence) <= _MOST_EVIDENCE + 1
        else relationship.evidence[:_MOST_EVIDENCE]
    )
    yield from (printable(f"  {seen.place}  {seen.text}") for seen in shown)
    if len(shown) < len(relationship.evidence):
        yield f"  and {len(relationship.evidence) - len(shown):,} more places, which --format json lists"
    if relationship.measured:
        yield from wrapped(_measurement(relationship.measured), "  ")
    yield from (f"  {style('warning', fg='yellow')}: {printable(doubt.message)}" for doubt in relationship.warnings)


def _measurement(found: Measurement) -> str:
    if found.problem:
        return f"not measured: {found.problem}"
    rows = f"{counted(found.orphans or 0, 'orphan')} in {counted(found.left_rows or 0, 'row')}"
    return f"measured: {found.cardinality or 'a table is empty'}, {rows}"


def _summary(result: RelationshipsResult) -> Iterator[str]:
    found, coverage = result.relationships, result.coverage
    statuses: list[str] = [relationship.status for relationship in found]
    kinds = ", ".join(f"{statuses.count(status):,} {status}" for status in ("enforced", "declared", "implicit"))
    warnings = counted(sum(len(relationship.warnings) for relationship in found), "warning")
    yield (
        f"{counted(len(found), 'relationship')} ({kinds}), {warnings}. "
        f"{counted(coverage.statements, 'statement')} read, {len(coverage.skipped):,} skipped."
    )
    if not found and not coverage.statements:
        yield "There was no SQL to read. Name files or notebooks with --queries."


def references_text(references: References) -> str:
    keys = " and ".join(str(RelationshipEnd(references.relation, columns)) for columns in references.keys)
    tables = {holder.relation for holder in references.holders}
    lines = [f"{style(printable(keys), bold=True)} is held by {counted(len(tables), 'table')}"]
    lines += _holder_details(references.personal, references.query)
    for holder in references.holders:
        lines.append(
            printable(f"  {RelationshipEnd(holder.relation, holder.columns)}  {_HOW[holder.how]} {holder.through}")
        )
        query = holder.query or (references.query and "no query: the key cannot be looked up in this form")
        lines += _holder_details(holder.personal, query)
    return "\n".join([*lines, *(line for limit in references.limits for line in wrapped(limit, ""))])


def _holder_details(personal: Sequence[str], query: str | None) -> Iterator[str]:
    yield from wrapped(f"personal: {', '.join(personal)}", "      ") if personal else ()
    yield from [printable(f"      {query}")] if query else ()


def path_text(path: JoinPath) -> str:
    """It is valid SQL as a whole, so that it can be piped."""
    comments = (f"-- warning: {printable(' '.join(warning.split()))}" for warning in path.warnings)
    return "\n".join([*comments, printable(path.sql)])


def queries_text(result: RelationshipsResult) -> str:
    left_out = (
        f"-- not measured: {relationship.left} and {relationship.right}: {relationship.measured.problem}"
        for relationship in result.relationships
        if relationship.measured
    )
    queries = (f"{query};" for query in result.queries or ())
    return printable("\n".join([*(" ".join(line.split()) for line in left_out), *queries]))
