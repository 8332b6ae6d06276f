"""Reads a SQL file that is still a template, with no values for its variables."""

import re
from collections.abc import Iterator

from jinja2 import ChainableUndefined

from dbt_lineage_guard.code.jinja.sandbox import OverLimitError, Sandbox
from dbt_lineage_guard.code.sql.statements.scripts import read_script
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.scripts import ScriptLineage, merged
from dbt_lineage_guard.model.unknowns import Unknown

# One that is never closed takes the rest, or else each such would search to the end again.
_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|(?P<unclosed>\{[{%#].*)", re.DOTALL)
_SHELL_STYLE = re.compile(r"\$\{[\w:.]+\}")


class _Missing(ChainableUndefined):
    def __str__(self) -> str:
        return UNKNOWN

    def __call__(self, *_args: object, **_kwargs: object) -> "_Missing":  # type: ignore[override]
        return self

    def __iter__(self) -> Iterator["_Missing"]:
        yield self


class _MissingButTrue(_Missing):
    def __bool__(self) -> bool:
        return True

    def __eq__(self, _other: object) -> bool:
        return True

    __hash__ = _Missing.__hash__


def read_template(template: str, dialect: str) -> ScriptLineage:
    """Both branches of each condition count, and a name made from a variable is unknown."""
    template = _SHELL_STYLE.sub(UNKNOWN, template)
    try:
        scripts = dict.fromkeys(_render(template, missing) for missing in (_Missing, _MissingButTrue))
    except OverLimitError as error:
        return ScriptLineage(unknown=(Unknown("unreadable", f"its Jinja cannot be rendered ({error})"),))
    return merged(read_script(script, dialect) for script in scripts)


def _render(template: str, missing: type[_Missing]) -> str:
    if not re.search(r"\{[{%#]", template):
        return template
    sandbox = Sandbox(missing)
    try:
        with sandbox.limited():
            return sandbox.from_string(template).render(
                config=lambda *_args, **_kwargs: "",
                ref=lambda *parts, **_kwargs: parts[-1],
                source=lambda source, table: f"{source}.{table}",
            )
    except OverLimitError:
        raise
    except Exception:  # A template can raise anything; its text outside the tags is still worth reading.
        return _JINJA.sub(_in_place_of, template)


def _in_place_of(tag: re.Match[str]) -> str:
    return tag["unclosed"] or (UNKNOWN if re.match(r"\{\{|\{%-?\s*include", tag[0]) else "")
