"""The entity graph as a Mermaid or DBML diagram, and as context for an agent."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from dbt_lineage_guard.features.relationships.entities.declarations import Link
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.system.json_output import SCHEMA_VERSION
from dbt_lineage_guard.system.mermaid import label

_CROWS_FEET = {"many-to-one": ("}o", "||"), "one-to-one": ("|o", "||")}
_DBML_SIGNS = {"many-to-one": ">", "one-to-one": "-"}
_SHORT_CARDINALITIES = {"many-to-one": "N:1", "one-to-one": "1:1", "many-to-many": "N:N", "unknown": "?"}


def mermaid(links: Sequence[Link]) -> str:
    """An implicit relationship is dashed. Users' names never become ids."""
    names = _short_names(links)
    ids = {relation: f"t{index}" for index, relation in enumerate(names)}
    lines = ["erDiagram", *(f'  {ids[relation]}["{label(name)}"]' for relation, name in names.items())]
    for left, right, described in links:
        start, end = _CROWS_FEET.get(described.cardinality, ("}o", "o{"))
        line = ".." if described.status == "implicit" else "--"
        columns = " to ".join(dict.fromkeys(", ".join(side.key.columns) for side in (left, right)))
        text = label(columns + (" (cardinality unknown)" if described.cardinality == "unknown" else ""))
        lines.append(f'  {ids[left.key.relation]} {start}{line}{end} {ids[right.key.relation]} : "{text}"')
    return "\n".join(lines)


def dbml(links: Sequence[Link]) -> str:
    """Only the key columns are listed. DBML insists on a type, and we know none."""
    names = _short_names(links)
    columns: dict[Relation, dict[str, bool]] = {relation: {} for relation in names}
    references = []
    for left, right, described in links:
        ends = []
        for side, end in ((left, described.left), (right, described.right)):
            for name in side.key.columns:
                known = columns[side.key.relation]
                known[name] = known.get(name, False) or (bool(end.unique) and len(end.columns) == 1)
            listed = ", ".join(map(_dbml_name, side.key.columns))
            ends.append(f"{_dbml_name(names[side.key.relation])}.{listed if len(end.columns) == 1 else f'({listed})'}")
        sign = _DBML_SIGNS.get(described.cardinality, "<>")
        # In a one-to-one reference, DBML takes the second column for the foreign key.
        first, second = reversed(ends) if sign == "-" else ends
        references.append(f"Ref: {first} {sign} {second} // {described.cardinality}, {described.status}")
    lines = []
    for relation, found in columns.items():
        fields = (f"  {_dbml_name(name)} unknown{' [unique]' if unique else ''}" for name, unique in found.items())
        lines += [f"Table {_dbml_name(names[relation])} {{", *fields, "}", ""]
    return "\n".join([*lines, *references])


def agent_context(links: Sequence[Link]) -> str:
    """One line of JSON, with no evidence. Each table's full name comes once."""
    names = _short_names(links)
    document = {
        "schema_version": SCHEMA_VERSION,
        "about": "Keys that tables are joined on. N:1 has many rows on the left; ? means that uniqueness is not known.",
        "tables": {name: str(relation) for relation, name in names.items()},
        "fields": ["left", "left_columns", "right", "right_columns", "cardinality", "status", "uses", "warnings"],
        "joins": [
            [
                *(names[left.key.relation], left.key.columns, names[right.key.relation], right.key.columns),
                *(_SHORT_CARDINALITIES[described.cardinality], described.status, described.joins),
                sorted({doubt.kind for doubt in described.warnings}),
            ]
            for left, right, described in links
        ],
    }
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False)


def _short_names(links: Sequence[Link]) -> dict[Relation, str]:
    """The shortest ending of each table's name that no other has."""
    relations = sorted({side.key.relation for link in links for side in (link.left, link.right)})
    endings = {relation: (relation.name, f"{relation.schema}.{relation.name}".lstrip(".")) for relation in relations}
    uses = Counter(ending for found in endings.values() for ending in set(found))
    return {
        relation: next((ending for ending in endings[relation] if uses[ending] == 1), str(relation))
        for relation in relations
    }


def _dbml_name(name: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", "".join(character if character.isprintable() else " " for character in name))
    return f'"{escaped}"'
