"""Splits a script into plain statements, with procedural control flow taken away.

Every branch counts: a table that a script may read is a table that it needs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dbt_lineage_guard.code.sql.tokens import Token, Tokens, find, key_at, outermost, skip

_TRANSACTION_WORDS = ("TRANSACTION", "TRAN", "WORK", "ISOLATION", "READ", "NAME", "DISTRIBUTED", "IMMEDIATE")
_BLOCK_ENDINGS = ("IF", "LOOP", "WHILE", "FOR", "REPEAT", "CASE", "TRY", "CATCH")
_CONDITION_ENDS = {
    **dict.fromkeys(("IF", "ELSEIF", "ELSIF", "WHEN"), ("THEN",)),
    **dict.fromkeys(("WHILE", "FOR", "FOREACH"), ("DO", "LOOP")),
    "UNTIL": ("END",),
}
_ROUTINES = ("PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "TASK", "EVENT", "MACRO")
_DECLARE_SECTIONS = ("oracle", "postgres", "redshift", "snowflake")
_SEMICOLON = Token("mark", ";", ";", False, 0)
_CHANGES = ("INSERT", "UPDATE", "DELETE", "MERGE")
_PERMISSIONS = ("GRANT", "REVOKE", "DENY")
_TSQL_STARTS = {
    *_CHANGES,
    *("SELECT", "WITH", "CREATE", "ALTER", "DROP", "TRUNCATE", "EXEC", "EXECUTE", "DECLARE", "SET", "USE", "GO"),
    *("BULK", "OPEN", "FETCH", "CLOSE", "DEALLOCATE", "BREAK", "CONTINUE", "WAITFOR", "DBCC", "GOTO"),
    *_PERMISSIONS,
    *("IF", "ELSE", "WHILE", "BEGIN", "END", "PRINT", "COMMIT", "ROLLBACK", "THROW", "RAISERROR", "RETURN"),
}


class Statement(NamedTuple):
    tokens: Tokens
    # A condition or a declaration: only the queries inside it matter.
    is_expression: bool = False
    # Its tokens then include the body, with its semicolons.
    defines_routine: bool = False


def statements(tokens: Tokens, dialect: str) -> Iterator[Statement]:
    pieces = _tsql_pieces(tokens) if dialect == "tsql" else _with_whole_routines(_between_semicolons(tokens))
    declaring = False
    for piece in pieces:
        if _is_lasting_routine(piece):
            yield Statement(piece, defines_routine=True)
            continue
        # In PL/pgSQL and Snowflake one DECLARE covers everything up to the block's BEGIN.
        if declaring and piece[0].key not in ("BEGIN", "OPEN", "FETCH", "SELECT", "WITH", "CREATE", *_CHANGES):
            yield Statement(piece, is_expression=True)
            continue
        found = list(_without_control_flow(piece, dialect))
        # A block may open after a label or inside a loop.
        declaring = bool(found) and key_at(found[-1].tokens, 0) == "DECLARE" and dialect in _DECLARE_SECTIONS
        yield from found


def _between_semicolons(tokens: Tokens) -> Iterator[Tokens]:
    start = 0
    for index in [*(i for i, token in enumerate(tokens) if token.key == ";"), len(tokens)]:
        if index > start:
            yield tokens[start:index]
        start = index + 1


def _defines_routine(piece: Tokens) -> bool:
    kind = skip(piece, 1, "OR", "REPLACE", "ALTER", "TEMP", "TEMPORARY", "SECURE", "CONSTRAINT", "EDITIONABLE")
    kind += (key_at(piece, kind), key_at(piece, kind + 1)) == ("TABLE", "FUNCTION")
    if key_at(piece, kind) == "DEFINER":
        kind = find(piece, "VIEW", *_ROUTINES)
    return key_at(piece, 0) in ("CREATE", "ALTER") and key_at(piece, kind) in _ROUTINES


def _is_temporary_function(piece: Tokens) -> bool:
    """One that lasts for the script alone is there to be called, so the queries in it count."""
    kind = skip(piece, 1, "OR", "REPLACE")
    is_temporary = key_at(piece, 0) == "CREATE" and key_at(piece, kind) in ("TEMP", "TEMPORARY")
    return is_temporary and key_at(piece, skip(piece, kind + 1, "TABLE", "AGGREGATE")) in ("FUNCTION", "MACRO")


def _is_lasting_routine(piece: Tokens) -> bool:
    return _defines_routine(piece) and not _is_temporary_function(piece)


def _with_whole_routines(pieces: Iterator[Tokens]) -> Iterator[Tokens]:
    """A routine is one piece, up to the END of its BEGIN."""
    depth, declaring = 0, False
    routine: list[Token] = []
    for piece in pieces:
        if not routine and not _is_lasting_routine(piece):
            yield piece
            continue
        routine += (*piece, _SEMICOLON)
        for index in outermost(piece):
            following = key_at(piece, index + 1)
            if piece[index].key == "BEGIN" and index + 1 < len(piece) and following not in _TRANSACTION_WORDS:
                depth, declaring = depth + 1, False
            elif (piece[index].key, following) == ("AS", "DECLARE"):
                declaring = True
            elif piece[index].key == "END" and following not in _BLOCK_ENDINGS:
                depth = max(0, depth - 1)
        if depth == 0 and not declaring:
            yield routine[:-1]
            routine = []
    if routine:
        yield routine


def _without_control_flow(piece: Tokens, dialect: str) -> Iterator[Statement]:
    while piece:
        first, second = piece[0].key, key_at(piece, 1)
        # In T-SQL a BEGIN that stands alone opens a block.
        if first == "BEGIN" and (second in _TRANSACTION_WORDS or (len(piece) == 1 and dialect != "tsql")):
            yield Statement(piece)
            return
        if first in ("BEGIN", "ELSE", "LOOP", "REPEAT", "EXCEPTION"):
            piece = piece[skip(piece, 1, "TRY", "CATCH", "ATOMIC") :]
        elif first == "DECLARE" and key_at(piece, 2) == "HANDLER":
            piece = piece[find(piece, "BEGIN", *_CHANGES) :]
        elif first == "END":
            return
        elif first == "CASE":
            end = find(piece, "WHEN", start=1)
            yield Statement(piece[1:end], is_expression=True)
            piece = piece[end:]
        elif first in _CONDITION_ENDS:
            end = find(piece, *_CONDITION_ENDS[first], start=1)
            yield Statement(piece[1:end], is_expression=True)
            piece = piece[end + 1 :] if first != "UNTIL" else ()
        elif first == second == "<":
            piece = piece[5:]  # <<label>>
        elif second == ":" and key_at(piece, 2) in ("BEGIN", "LOOP", "WHILE", "REPEAT", "FOR", ""):
            piece = piece[2:]
        else:
            yield Statement(piece, is_expression=_is_assignment(piece) or _is_temporary_function(piece))
            return


def _is_assignment(piece: Tokens) -> bool:
    """`total := 0`, and PL/pgSQL's `NEW.items[1] = 0`."""
    position = 1
    while key_at(piece, position) in (".", "["):
        position = position + 2 if piece[position].key == "." else find(piece, "]", start=position) + 1
    return key_at(piece, position) in (":=", "=")


def _tsql_pieces(tokens: Tokens) -> Iterator[Tokens]:
    """T-SQL needs no semicolons, so a statement also ends where the next one plainly starts."""
    routine: list[Token] = []
    for part in _between_semicolons(tokens):
        for piece in _at_statement_starts(part):
            if piece[0].key == "GO":
                yield from filter(None, [routine])
                routine = []
            elif routine or _defines_routine(piece):
                routine += piece
            else:
                yield piece
        routine += [_SEMICOLON] if routine else []
    yield from filter(None, [routine])


def _at_statement_starts(part: Tokens) -> Iterator[Tokens]:
    start = 0
    seen: list[str] = []
    for index in outermost(part):
        if seen and part[index].key in _TSQL_STARTS and not _continues(seen, part[index : index + 3]):
            yield part[start:index]
            start, seen = index, []
        seen.append(part[index].key)
    yield part[start:]


def _continues(seen: list[str], ahead: Tokens) -> bool:
    """Whether a word that can start a statement belongs to the one whose words were `seen`."""
    word, previous = ahead[0].key, seen[-1]
    has_rows = any(key in seen for key in ("SELECT", "VALUES", "EXEC", "EXECUTE"))
    awaits_body = seen[0] == "WITH" and not has_rows and not any(key in seen for key in _CHANGES)
    if (seen[0], previous) == ("SET", "ON"):  # SET NOCOUNT ON
        return False
    if previous in ("AS", "OR", "THEN", "FOR", "ON", ".", ",", "BULK", *_PERMISSIONS) and word != "GO":
        return True
    if word in ("SELECT", "EXEC", "EXECUTE"):
        return previous in ("UNION", "ALL", "EXCEPT", "INTERSECT") or awaits_body or ("INSERT" in seen and not has_rows)
    if word == "SET":
        return previous == "UPDATE" or ("UPDATE" in seen and "SET" not in seen) or seen[0] == "ALTER"
    if word in ("FETCH", "GRANT"):
        return previous in ("ROW", "ROWS", "WITH", "REVOKE")
    if word == "WITH":
        return not _starts_common_table(ahead)
    if word == "IF":
        return previous in ("TABLE", "VIEW", "INDEX", "SCHEMA", "COLUMN", "CONSTRAINT", *_ROUTINES)
    if word in ("DROP", "ALTER"):
        return seen[0] == "ALTER" and key_at(ahead, 1) not in ("TABLE", "VIEW")
    return awaits_body and word in _CHANGES


def _starts_common_table(ahead: Tokens) -> bool:
    name: Token | None = ahead[1] if len(ahead) > 2 else None
    return name is not None and name.key not in ("(", "SCHEMABINDING") and ahead[2].key in ("AS", "(")
