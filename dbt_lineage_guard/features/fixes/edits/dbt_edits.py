"""Turns a hidden read into a ref(), or failing that adds a hint that renders nothing."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.comparing import is_the_same_query
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.readers.dbt.node_sql import node_queries

# Text in which a name is not a table's: Jinja, comments and strings.
_NOT_CODE = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'"


def project_of(ref: HiddenRef, projects: Sequence[DbtProject]) -> DbtProject:
    return next(project for project in projects if ref.written_in_id in project.sql and ref.target_id in project.nodes)


def why_no_ref(ref: HiddenRef, project: DbtProject) -> str | None:
    node, target = project.nodes[ref.written_in_id], project.nodes[ref.target_id]
    if node.package != project.name:
        return f"{node.name} belongs to the package {node.package}"
    if target.access == "private" and target.group != node.group:
        return f"{target.name} is private to the group {target.group}, so dbt would refuse a ref() to it"
    return None if node.path.endswith((".sql", ".py")) else f"{node.name} is defined in YAML"


def ref_call(ref: HiddenRef, project: DbtProject) -> str:
    target = project.nodes[ref.target_id]
    names = [target.name] if target.package == project.name else [target.package, target.name]
    version = (
        "" if target.version is None else f", v={target.version if target.version.isdigit() else ascii(target.version)}"
    )
    return f"ref({', '.join(map(ascii, names))}{version})"


def with_ref(data: bytes, ref: HiddenRef, project: DbtProject, environment: Mapping[str, str]) -> bytes:
    # Bytes that are not UTF-8 pass through unchanged.
    text, node, call = data.decode("utf-8", "surrogateescape"), project.nodes[ref.written_in_id], ref_call(ref, project)
    # A unit test names its inputs as the model does, so those must stay as they are.
    if any(other.kind == "unit_test" and node.id in other.parents for other in project.nodes.values()):
        return _hinted(text, node, call).encode("utf-8", "surrogateescape")
    edited = _sources_replaced(text, node, ref, project, call)
    if node.language == "sql":
        with_parent = replace(node, parents=(*node.parents, ref.target_id))
        edited = _names_replaced(edited, with_parent, ref, project, environment)
    # In an incremental branch dbt would not see the ref() while it parses.
    if edited == text or (node.language == "sql" and re.search(r"is_incremental|\bexecute\b", text)):
        edited = _hinted(edited, node, call)
    return edited.encode("utf-8", "surrogateescape")


def _sources_replaced(text: str, node: DbtNode, ref: HiddenRef, project: DbtProject, call: str) -> str:
    for source in (project.nodes[key] for key in node.parents if key.startswith("source.")):
        if source.relation == project.nodes[ref.target_id].relation:
            names = (f"""['"]{re.escape(name or "")}['"]""" for name in (source.source_name, source.name))
            text = re.sub(r"\bsource\(\s*{}\s*,\s*{}\s*\)".format(*names), lambda _: call, text)
    return text


def _names_replaced(
    text: str, node: DbtNode, ref: HiddenRef, project: DbtProject, environment: Mapping[str, str]
) -> str:
    """Replaces the table's name wherever the query's syntax tree stays the same."""
    relation, original = project.nodes[ref.target_id].relation, queries_of(text, node, project, environment)
    assert relation is not None
    current, parts = original, (relation.database, relation.schema, relation.name)
    database, schema, name = (rf"[\"`\[]?{re.escape(part)}[\"`\]]?" for part in parts)
    pattern = rf"{_NOT_CODE}|(?<![\w.\"`])(?P<name>(?:(?:{database}\.)?{schema}\.)?{name})(?![\w.\"`])"
    for found in reversed([found for found in re.finditer(pattern, text, re.IGNORECASE | re.DOTALL) if found["name"]]):
        edited = f"{text[: found.start()]}{{{{ {ref_call(ref, project)} }}}}{text[found.end() :]}"
        queries = queries_of(edited, node, project, environment)
        # A name in a branch that is not rendered changes nothing, and so proves nothing.
        if queries != current and are_the_same(original, queries, project):
            text, current = edited, queries
    return text


def queries_of(text: str, node: DbtNode, project: DbtProject, environment: Mapping[str, str]) -> list[str]:
    """What the node compiles to with that text, in each branch of its template."""
    return [
        query for _, query, _ in node_queries(project, [replace(node, raw_code=text, compiled_code=None)], environment)
    ]


def are_the_same(old: Sequence[str], new: Sequence[str], project: DbtProject) -> bool:
    pairs = zip(old, new, strict=False)
    return len(old) == len(new) and all(is_the_same_query(*pair, project.namespace) for pair in pairs)


def _hinted(text: str, node: DbtNode, call: str) -> str:
    """A `-- depends_on:` comment would break unit tests, and can comment out the SQL after it."""
    if node.language != "sql" or text.count("endsnapshot") > 1:
        raise NoSafeEditError(f"{node.name} has no safe place for a hint")
    newline = "\r\n" if "\r\n" in text else "\n"
    end = match.start() if (match := re.search(r"\{%-?\s*endsnapshot", text)) else len(text)
    separator = "" if text[:end].endswith("\n") else newline
    return f"{text[:end]}{separator}{{% if not execute %}}{{% do {call} %}}{{% endif %}}{newline}{text[end:]}"
