"""The snapshot of the schedule: JSON inside a dbt macro, since that is the only file that Jinja can read."""

import json
import re
from collections.abc import Mapping
from typing import Any

SNAPSHOT_VERSION = 1
_START = """{# Written by `lineage-guard dbt export`. Commit it, and do not edit it. #}
{% macro default__lineage_guard_snapshot() %}
"""


def snapshot_text(project: str, sections: Mapping[str, Any]) -> str:
    """One entry on each line, so that a diff shows what changed."""
    blocks = []
    for name, section in {"format_version": SNAPSHOT_VERSION, "project": project, **sections}.items():
        if isinstance(section, dict) and section:
            entries = ",\n".join(f"  {_json(key)}: {_json(section[key])}" for key in sorted(section))
            blocks.append(f'"{name}": {{\n{entries}\n}}')
        elif isinstance(section, list) and section:
            blocks.append(f'"{name}": [\n' + ",\n".join(f"  {_json(entry)}" for entry in section) + "\n]")
        else:
            blocks.append(f'"{name}": {_json(section)}')
    return _START + "{\n" + ",\n".join(blocks) + "\n}\n{% endmacro %}\n"


def version_of(text: str) -> int | None:
    """None if the text is no snapshot."""
    found = re.search(r'"format_version": (\d+)', text) if "default__lineage_guard_snapshot" in text else None
    return int(found[1]) if found else None


def _json(value: object) -> str:
    """Within strings, whatever could open a Jinja tag is escaped. JSON's own braces never can."""

    def escaped(string: re.Match[str]) -> str:
        return string[0].replace("{", "\\u007b").replace("%", "\\u0025").replace("#", "\\u0023")

    return re.sub(r'"(?:[^"\\]|\\.)*"', escaped, json.dumps(value))
