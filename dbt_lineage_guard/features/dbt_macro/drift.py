"""What the snapshot keeps of each dbt node, so that the macro can tell how the node has changed since."""

import re
from collections.abc import Iterator
from hashlib import md5
from typing import Any

from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.reconciler.needs import Graphs

# Applied in turn to a node's code in lower case, here and by the macro. What is left can name a table literally.
_REWRITES = (
    (r"(?s)\{#.*?#\}|--[^\n]*|/\*.*?\*/|[\"`]", ""),
    (r"(?s)\{\{-?\s*(?:(?:ref|source)\s*\((?:(?!\}\}).)*|this\s*-?)\}\}", "()"),
    (r"(?s)\{\{.*?\}\}", "jinja"),
    (r"\bdistinct\s+from\b|\bextract\s*\(\s*\w+\s+from\b", ""),
)


def name_patterns(graphs: Graphs) -> dict[str, Any]:
    """How the macro finds what may be a table's name. It cannot parse SQL, so a new one asks for a new export."""
    relations = {*graphs.pipeline.tables, *(name for job in graphs.pipeline.jobs.values() for name in job.writes)}
    schemas = sorted({re.escape(relation.schema.lower()) for relation in relations if relation.schema})
    after_a_comma = rf"|,\s*(?=(?:[\w-]+\.)?(?:{'|'.join(schemas)})\.\w)" if schemas else ""
    return {
        "rewrites": _REWRITES,
        "table": rf"(?:\b(?:from|join)\s+{after_a_comma})([\w.$*-]+)(?![\w.$*(-])",
        "common_table": r"(\w+)\s+as\s*(?:not\s+)?(?:materialized\s*)?\(",
    }


def node_entries(lineage: DbtLineage, patterns: dict[str, Any], graphs: Graphs) -> Iterator[tuple[str, dict[str, Any]]]:
    builders: dict[str, list[str]] = {}
    for job in graphs.pipeline.jobs.values():
        for node_id in job.dbt_nodes:
            builders.setdefault(node_id, []).append(job.id)
    nodes = lineage.project.nodes
    built = {lineage.relations[key] for key, node in nodes.items() if node.is_built_here and node.kind != "seed"}
    for key, relation in lineage.relations.items():
        node = nodes[key]
        notable = {
            "parents_decide": key in lineage.selector.parents_decide,
            "children_decide": key in lineage.selector.children_decide,
            "is_a_model": node.kind == "source" and relation in built,
            "place": _place(node),
            "names": _literal_names(node.raw_code, patterns) if node.is_built_here else (),
        }
        entry: dict[str, Any] = {"relation": str(relation), **{name: value for name, value in notable.items() if value}}
        if node.is_built_here:
            shape = [node.materialized, ".".join(node.fqn), ",".join(sorted(node.tags)), node.config.get("group") or ""]
            entry |= {
                "code": _code_digest(node),
                "shape": "|".join(shape),
                "parents": node.parents,
                "team": lineage.team_of(node) or "",
                "jobs": builders.get(key, []),
            }
        yield key, entry


def _place(node: DbtNode) -> list[str]:
    """A source's database, schema and name; or those of them that a model's configuration sets."""
    if node.kind == "source" and node.relation:
        return [part.lower() for part in (node.relation.database, node.relation.schema, node.relation.name)]
    configured = [str(node.config.get(key) or "").lower() for key in ("database", "schema", "alias")]
    return configured if any(configured) else []


def _code_digest(node: DbtNode) -> str:
    """dbt's own checksum differs between its versions."""
    return md5(node.raw_code.replace("\r\n", "\n").strip().encode(), usedforsecurity=False).hexdigest()[:10]


def _literal_names(code: str, patterns: dict[str, Any]) -> list[str]:
    text = code.lower()
    for pattern, replacement in patterns["rewrites"]:
        text = re.sub(pattern, replacement, text)
    return sorted(set(re.findall(patterns["table"], text)) - set(re.findall(patterns["common_table"], text)))
