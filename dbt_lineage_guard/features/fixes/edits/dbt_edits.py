"""Turns a hidden read into a ref(), or failing that adds a hint that renders nothing."""

import re
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.tables import HiddenRef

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


def with_ref(data: bytes, ref: HiddenRef, project: DbtProject) -> bytes:
    # Bytes that are not UTF-8 pass through unchanged.
    text, node, call = data.decode("utf-8", "surrogateescape"), project.nodes[ref.written_in_id], ref_call(ref, project)
    # A unit test names its inputs as the model does, so those must stay as they are.
    has_unit_tests = any(other.kind == "unit_test" and node.id in other.parents for other in project.nodes.values())
    edited = text if has_unit_tests else _replaced(text, node, ref, project, call)
    if edited == text:
        edited = _hinted(text, node, call)
    return edited.encode("utf-8", "surrogateescape")


def _replaced(text: str, node: DbtNode, ref: HiddenRef, project: DbtProject, call: str) -> str:
    relation = project.nodes[ref.target_id].relation
    assert relation is not None
    for source in (project.nodes[key] for key in node.parents if key.startswith("source.")):
        if source.relation == relation:
            arguments = r"\s*,\s*".join(
                f"""['"]{re.escape(name or "")}['"]""" for name in (source.source_name, source.name)
            )
            text = re.sub(rf"\bsource\(\s*{arguments}\s*\)", lambda _: call, text)
    if node.language != "sql":
        return text
    database, schema, name = (
        rf"[\"`\[]?{re.escape(part)}[\"`\]]?" for part in (relation.database, relation.schema, relation.name)
    )
    # A bare name could also be a common table expression of that name.
    is_shadowed = re.search(rf"(?<![\w.]){name}\s+as\s*\(", text, re.IGNORECASE)
    qualifier = rf"(?:(?:{database}\.)?{schema}\.){'' if is_shadowed else '?'}"
    pattern = rf"{_NOT_CODE}|(?P<before>\b(?:from|join)\s+){qualifier}{name}(?![\w.(\"`])"
    # In an incremental branch dbt would not see the ref() while it parses.
    if "is_incremental" in text or "execute" in text:
        return _hinted(_names_replaced(pattern, text, call), node, call)
    return _names_replaced(pattern, text, call)


def _names_replaced(pattern: str, text: str, call: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        return f"{match['before']}{{{{ {call} }}}}" if match["before"] else match[0]

    return re.sub(pattern, replacement, text, flags=re.IGNORECASE | re.DOTALL)


def _hinted(text: str, node: DbtNode, call: str) -> str:
    """A `-- depends_on:` comment would break unit tests, and can comment out the SQL after it."""
    if node.language != "sql" or text.count("endsnapshot") > 1:
        raise NoSafeEditError(f"{node.name} has no safe place for a hint")
    newline = "\r\n" if "\r\n" in text else "\n"
    end = match.start() if (match := re.search(r"\{%-?\s*endsnapshot", text)) else len(text)
    separator = "" if text[:end].endswith("\n") else newline
    return f"{text[:end]}{separator}{{% if not execute %}}{{% do {call} %}}{{% endif %}}{newline}{text[end:]}"
