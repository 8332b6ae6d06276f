"""Tells when a variable that is not set would have chosen production."""

from __future__ import annotations

import linecache
import re

NAMES_A_STAGE = re.compile(r"(?i)(^|_)(env|environment|stage|tier|target|deployment)(_(short_)?name|_type)?$")
PRODUCTION = re.compile(r"(?i)prod|production|prd")
OTHER_STAGE = re.compile(r"(?i)dev|development|local|test|testing|ci|qa|uat|sandbox|stg|stage|staging|preprod")
_QUOTED = r"""["']((?i:prod|production|prd))["']"""
# What follows a value that is compared with the word for production.
_COMPARED = rf"""(?:\.\w+\(\))*\s*(?:[=!]=\s*|(?:not )?in\s*[(\[{{](?:["']\w+["'],\s*)*){_QUOTED}"""


def production_value(name: str, default: str | None, file: str, line: int) -> str | None:
    """The value that production has, if the code that asks for the variable shows that this is another stage."""
    if PRODUCTION.fullmatch(default or ""):
        return None
    asking, source = linecache.getline(file, line), "".join(linecache.getlines(file))
    compared = re.search(rf"""{re.escape(name)}["'][^()]*[)\]]{_COMPARED}""", asking)
    if not compared and (holder := re.match(r"\s*(\w+)\s*(?::[^=]+)?=(?!=)", asking)):
        compared = re.search(rf"\b{holder[1]}{_COMPARED}", source)
    if compared:
        return compared[1]
    if NAMES_A_STAGE.search(name) and OTHER_STAGE.fullmatch(default or ""):
        return next(iter(re.findall(_QUOTED, source)), "prod")
    return None
