"""The reads and writes of a whole script."""

import re
from collections.abc import Iterable, Iterator

from dbt_lineage_guard.code.sql.splitting import Statement, statements
from dbt_lineage_guard.code.sql.statements.client_commands import plain_sql
from dbt_lineage_guard.code.sql.statements.dispatch import effects_of
from dbt_lineage_guard.code.sql.statements.effects import Create, Effect, Nested, Read, Step, Write
from dbt_lineage_guard.code.sql.statements.queries import query_effects
from dbt_lineage_guard.code.sql.statements.session import lineage_of
from dbt_lineage_guard.code.sql.tokens import Token, UnreadableSqlError, line_at, tokenize
from dbt_lineage_guard.model.access import ANY_DAYS
from dbt_lineage_guard.model.names import UNKNOWN, Namespace
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.unknowns import Unknown

MAX_SCRIPT_LENGTH = 10_000_000
# Scripts inside strings inside scripts.
_MAX_DEPTH = 20
_HANDLERS = ("EXCEPTION", "CATCH", "HANDLER")
_MARKS_TO_SPLIT_FOR = (";", "%(", "%s", "%d", "%%", "into", "set_config")
_STARTS_AS_QUERY = re.compile(r"(?:\s|--[^\n]*\n)*(?:select|with)\b", re.IGNORECASE)


def read_script(script: str, dialect: str) -> ScriptLineage:
    """What cannot be read is named in `unknown`; the statements around it still count."""
    return read_session([script], dialect)


def read_session(scripts: Iterable[str], dialect: str) -> ScriptLineage:
    """Scripts that run one after another on one connection, and so share their temporary tables."""
    return lineage_of((effect for script in scripts for effect in effects_in(script, dialect)), Namespace(dialect))


def effects_in(script: str, dialect: str, *, procedural: bool = False) -> Iterator[Effect]:
    return _script_effects(script.lstrip("\ufeff"), dialect, procedural=procedural)


def _script_effects(script: str, dialect: str, *, procedural: bool, depth: int = 0) -> Iterator[Effect]:
    if len(script) > MAX_SCRIPT_LENGTH:
        yield Unknown(
            "unreadable", f"the SQL cannot be read: it is longer than the limit of {MAX_SCRIPT_LENGTH:,} characters"
        )
        return
    if depth > _MAX_DEPTH:
        yield Unknown(
            "unreadable", f"the SQL cannot be read: it has scripts within scripts, more than {_MAX_DEPTH} levels deep"
        )
        return
    script = plain_sql(script, dialect)
    if dialect != "tsql" and _is_one_plain_query(script):
        # Most dbt models are one plain query, which need not be tokenized twice.
        try:
            yield from (Step(), *query_effects(script, dialect, with_result=False))
            return
        except UnreadableSqlError:
            pass
    tokens: list[Token] = []
    try:
        tokens.extend(tokenize(script, dialect))
    except UnreadableSqlError as error:
        yield Unknown("unreadable", f"the SQL cannot be read: {error}")
        del tokens[max((index for index, token in enumerate(tokens) if token.key == ";"), default=0) :]
    found = list(statements(tokens, dialect))
    has_conditions = any(statement.is_expression for statement in found)
    step = Step(is_conditional=has_conditions or any(token.key in _HANDLERS for token in tokens))
    for statement in found:
        yield step
        for effect in _statement_effects(statement, script, dialect, procedural=procedural):
            if isinstance(effect, Nested):
                is_procedural = procedural or effect.procedural
                inner = _script_effects(effect.script, dialect, procedural=is_procedural, depth=depth + 1)
                yield from map(_as_built, inner) if effect.is_built else inner
            else:
                yield effect


def _is_one_plain_query(script: str) -> bool:
    lower = script.lower()
    return bool(_STARTS_AS_QUERY.match(script)) and not any(mark in lower for mark in _MARKS_TO_SPLIT_FOR)


def _as_built(effect: Effect) -> Effect:
    is_unreadable = isinstance(effect, Unknown) and effect.kind == "unreadable"
    return Unknown("run-time", "it runs SQL that is put together at run time") if is_unreadable else effect


def _statement_effects(statement: Statement, script: str, dialect: str, *, procedural: bool) -> list[Effect]:
    effects: list[Effect] = []
    try:
        effects.extend(effects_of(statement, dialect, procedural=procedural))
    except UnreadableSqlError as error:
        # A run-time value may stand for a whole clause; the rest of the statement is still certain.
        certain = [token for token in statement.tokens if token.text.lower() != UNKNOWN]
        if 0 < len(certain) < len(statement.tokens):
            effects += _without_unknown_clauses(statement._replace(tokens=certain), dialect, procedural=procedural)
            return [*effects, Unknown("run-time", "part of a statement is only known at run time")]
        line = line_at(script, statement.tokens[0].start)
        effects.append(Unknown("unreadable", f"the statement on line {line} of the SQL cannot be read: {error}"))
    return effects


def _without_unknown_clauses(statement: Statement, dialect: str, *, procedural: bool) -> list[Effect]:
    try:
        effects = list(effects_of(statement, dialect, procedural=procedural))
    except UnreadableSqlError:
        return []
    return list(map(_of_any_rows, effects))


def _of_any_rows(effect: Effect) -> Effect:
    """The clause that is missing may choose other rows, or handle a conflict."""
    if isinstance(effect, Write):
        return Write(effect.name, "amend" if effect.kind in ("amend", "empty") else "unknown", effect.verbs)
    if isinstance(effect, Read):
        return Read(effect.name, days=effect.days and ANY_DAYS)
    return effect._replace(complete=False, is_plain=False) if isinstance(effect, Create) else effect
