"""Values as SQL text, so that none can be taken for syntax."""

import re

from sqlglot import exp


def literal_sql(text: str, dialect: str) -> str:
    """A whole number stays one, since some engines compare no number with a string."""
    literal = exp.Literal.number(text) if re.fullmatch(r"[1-9][0-9]{0,17}", text) else exp.Literal.string(text)
    return literal.sql(None if dialect == "generic" else dialect)
