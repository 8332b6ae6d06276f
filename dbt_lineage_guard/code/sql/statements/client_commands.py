"""Turns what a client program would interpret, such as psql's `\\copy`, into plain SQL on the same lines."""

import re

from dbt_lineage_guard.model.names import UNKNOWN

_COPIED_ROWS = re.compile(r"(\bfrom\s+stdin\b[^;\n]*;)(.*?\n\\\.)(?=\s|$)", re.IGNORECASE | re.DOTALL)
_BACKSLASH_LINE = re.compile(r"^[ \t]*\\([a-z_]+)\b(.*)", re.MULTILINE | re.IGNORECASE)
_SENDS_THE_QUERY = re.compile(r"(?<=\s)\\(gset|gexec)\b.*")
_QUOTED_VARIABLE = re.compile(r"(?<=[\s=(,]):('\w+')")
_DELIMITER = re.compile(r"^[ \t]*delimiter[ \t]+(\S+).*", re.MULTILINE | re.IGNORECASE)
_SUBSTITUTED = re.compile(r"\$\{[\w.:]+\}")
_CELL_END = re.compile(r"^-- COMMAND -+", re.MULTILINE)
_OTHER_CELL = re.compile(r"^-- MAGIC %(run|python|scala|r)\b.*", re.MULTILINE)


def plain_sql(script: str, dialect: str) -> str:
    if dialect in ("postgres", "redshift"):
        return _from_psql(script)
    if dialect in ("databricks", "hive", "spark"):
        script = _SUBSTITUTED.sub(UNKNOWN, script)
        return _OTHER_CELL.sub(f";{UNKNOWN};", _CELL_END.sub(";", script))
    return _with_semicolons(script) if dialect == "mysql" else script


def _from_psql(script: str) -> str:
    def command(line: re.Match[str]) -> str:
        if line[1].lower() == "copy":
            # Given with -c, it may go on over several lines.
            return f";copy{line[2]}" + (";" if re.search(r"\b(from|to)\s+(program|p?std|')", line[2], re.I) else "")
        return f";{UNKNOWN};" if line[1] in ("i", "ir", "include", "include_relative", "gexec", "c", "connect") else ";"

    if "\n\\." in script:
        script = _COPIED_ROWS.sub(lambda rows: rows[1] + "\n" * rows[2].count("\n"), script, count=100)
    script = _SENDS_THE_QUERY.sub(command, _BACKSLASH_LINE.sub(command, script)) if "\\" in script else script
    return _QUOTED_VARIABLE.sub(r"\1", script)


def _with_semicolons(script: str) -> str:
    first, *rest = _DELIMITER.split(script)
    return first + "".join(text.replace(mark, " ; ") for mark, text in zip(rest[::2], rest[1::2], strict=True))
