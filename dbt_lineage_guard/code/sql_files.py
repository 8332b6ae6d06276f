"""SQL that something other than Airflow renders before it runs."""

import re
from collections.abc import Mapping

from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.model.names import UNKNOWN

# Not `'{{1,2},{3,4}}'`, which is an array.
_JINJA = re.compile(r"\{%-?\s*\w|\{\{-?\s*[A-Za-z_]\w*\s*[.(|\[}~+-]")
_PATH = re.compile(r"[^\s'\";]+\.(sql|hql|bql)(\.j2|\.jinja2?)?", re.IGNORECASE)


def is_sql_path(text: str) -> bool:
    return _PATH.fullmatch(text.strip()) is not None


def sql_in(text: str, params: Mapping[str, object] | None = None) -> list[str]:
    """The text itself or, for a Jinja template, what it gives on each side of its conditions."""
    if not _JINJA.search(text):
        return [text]
    dates = {"ds": STAND_IN_DAY, "ds_nodash": STAND_IN_DAY.replace("-", "")}
    return rendered_sql(text, {**dates, "params": params or {}})


def rendered_sql(template: str, values: Mapping[str, object]) -> list[str]:
    # Jinja is slow to import.
    from dbt_lineage_guard.code.jinja.rendering import render_branches
    from dbt_lineage_guard.code.jinja.sandbox import OverLimitError

    try:
        return render_branches(template, values)
    except OverLimitError:
        return [UNKNOWN]
