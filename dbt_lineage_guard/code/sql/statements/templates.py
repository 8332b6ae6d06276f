"""Reads a SQL file that is still a template, with no values for its variables."""

import re
from collections.abc import Mapping

from dbt_lineage_guard.code.jinja.rendering import render_branches
from dbt_lineage_guard.code.jinja.sandbox import OverLimitError
from dbt_lineage_guard.code.sql.statements.scripts import read_script
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.scripts import ScriptLineage, merged
from dbt_lineage_guard.model.unknowns import Unknown

SHELL_STYLE_FIELD = re.compile(r"\$\{[\w:.]+\}")
_DBT_FUNCTIONS: Mapping[str, object] = {
    "config": lambda *_args, **_kwargs: "",
    "ref": lambda *parts, **_kwargs: parts[-1],
    "source": lambda source, table: f"{source}.{table}",
}


def read_template(template: str, dialect: str) -> ScriptLineage:
    """Finds its tables. Both branches of each condition count, and a name made from a variable is unknown."""
    try:
        scripts = render_branches(SHELL_STYLE_FIELD.sub(UNKNOWN, template), _DBT_FUNCTIONS)
    except OverLimitError as error:
        return ScriptLineage(unknown=(Unknown("unreadable", f"its Jinja cannot be rendered ({error})"),))
    return merged(read_script(script, dialect) for script in scripts)
