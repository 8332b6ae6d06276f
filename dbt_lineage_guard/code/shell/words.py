"""Splits shell text into simple commands, and expands their words."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dbt_lineage_guard.model.names import UNKNOWN

_TOKEN = re.compile(
    r"""(?P<space>(?:[ \t\r]|\\\r?\n)+|\#[^\n]*)
      | (?P<document><<-?[ \t]*(?P<quote>['"]?)(?P<end>\w+)(?P=quote))
      | (?P<redirect>&>>?|\d*(?:<<<|>>|>&|<&|>|<))
      | (?P<definition>(?:function[ \t]+)?(?P<name>[A-Za-z_][\w-]*)[ \t]*\(\)\s*\{|function[ \t]+(?P<bare>[\w-]+)\s*\{)
      | (?P<array>[A-Za-z_]\w*\+?=)\((?P<items>[^()]*)\)
      | (?P<separator>\n|&&|\|\||;;|[;&|()])""",
    re.VERBOSE,
)
# The first word of the command that stands for `name() {`.
DEFINES = "function"
_WORD_ENDS = set(" \t\r\n;&|()<>")
_PLAIN = re.compile(r"""[^$`'"\\]+""")
_VARIABLE = re.compile(r"\$(?:(\w+|[@*#?$!])|\{(\w+)(?::?[-=]([^{}]*)|(:?\?[^{}]*)|([^{}]*))\})")


class SimpleCommand(NamedTuple):
    """Words are as written, with their quotes."""

    words: tuple[str, ...]
    input_text: str | None = None
    input_file: str | None = None
    is_piped_into: bool = False
    follows_or: bool = False


def simple_commands(script: str) -> list[SimpleCommand]:
    commands = [SimpleCommand(())]
    documents: list[tuple[int, str]] = []
    words: list[str] = []
    position, redirect = 0, None
    while position < len(script):
        match = _TOKEN.match(script, position)
        if match is None:
            end = _word_end(script, position)
            word, position, current = script[position:end], end, commands[-1]
            if redirect is None:
                words.append(word)
            elif redirect in ("<", "<<<"):
                text = "".join(expand(word, {}, split=False))
                commands[-1] = (
                    current._replace(input_file=text) if redirect == "<" else current._replace(input_text=text)
                )
            redirect = None
            continue
        position = match.end()
        if match["document"]:
            documents.append((len(commands) - 1, match["end"]))
        elif match["definition"]:
            commands[-1], words = commands[-1]._replace(words=(DEFINES, match["name"] or match["bare"])), []
            commands.append(SimpleCommand(()))
        elif match["array"]:  # Kept as one text, which `${name[@]}` splits again.
            items = (word for command in simple_commands(match["items"]) for word in command.words)
            words.append(match["array"] + "".join(f"' '{item}" for item in items))
        elif match["redirect"]:
            redirect = match["redirect"]
        elif match["separator"]:
            while documents and match["separator"] == "\n":
                index, marker = documents.pop(0)
                body, position = _here_document(script, position, marker)
                commands[index] = commands[index]._replace(input_text=body)
            commands[-1], words = commands[-1]._replace(words=tuple(words)), []
            commands.append(SimpleCommand((), is_piped_into=match["separator"] == "|", follows_or=match[0] == "||"))
    commands[-1] = commands[-1]._replace(words=tuple(words))
    return [command for command in commands if command.words]


def _here_document(script: str, start: int, marker: str) -> tuple[str, int]:
    end = re.compile(rf"^[ \t]*{marker}[ \t\r]*$", re.MULTILINE).search(script, start)
    return (script[start : end.start()], end.end()) if end else (script[start:], len(script))


def _word_end(script: str, position: int) -> int:
    start = position
    while position < len(script) and script[position] not in _WORD_ENDS:
        position = _piece_end(script, position)
    return max(position, start + 1)


def _piece_end(text: str, position: int) -> int:
    """The position after the character, escape, quotation or substitution that starts here."""
    closers: list[str] = []
    while position < len(text):
        character, pair = text[position], text[position : position + 2]
        inside = closers[-1] if closers else ""
        position += 1
        if character == inside:
            closers.pop()
        elif inside == "'":
            continue
        elif character == "\\":
            position += 1
        elif pair in ("$(", "${"):
            closers.append(")" if pair == "$(" else "}")
            position += 1
        elif character == "`" or (character in "'\"" and inside != '"'):
            closers.append(character)
        elif character == "(" and inside == ")":
            closers.append(")")
        if not closers:
            break
    return min(position, len(text))


def _pieces(text: str, *, quoted: bool) -> Iterator[tuple[str, str, bool]]:
    """(kind, text, whether it is inside double quotes)"""
    position = 0
    while position < len(text):
        if plain := _PLAIN.match(text, position):
            position = plain.end()
            yield "text", plain[0], quoted
            continue
        character = text[position]
        variable = _VARIABLE.match(text, position)
        end = (
            variable.end()
            if variable
            else position + 1
            if quoted and character in "'\""
            else _piece_end(text, position)
        )
        piece, position = text[position:end], end
        if variable or piece.startswith("${"):
            yield "variable", piece, quoted
        elif piece.startswith(("$(", "`")):
            yield "command", piece[2:-1] if character == "$" else piece[1:-1], quoted
        elif character == "\\":
            keeps_backslash = quoted and piece[1:] not in '$`"\\\n'
            yield "text", piece if keeps_backslash else piece[1:].replace("\n", ""), quoted
        elif character == '"' and not quoted:
            yield "text", "", True
            yield from _pieces(piece[1:].removesuffix('"'), quoted=True)
        else:
            yield "text", piece[1:].removesuffix("'") if character == "'" and not quoted else piece, quoted


def substituted_commands(word: str) -> list[str]:
    return [text for kind, text, _ in _pieces(word, quoted=False) if kind == "command"]


def expand(word: str, variables: Mapping[str, str], *, split: bool = True) -> list[str]:
    """The arguments that a word becomes. What depends on the run becomes the UNKNOWN marker."""
    arguments: list[str | None] = [None]
    for kind, text, quoted in _pieces(word, quoted=False):
        value = text if kind == "text" else UNKNOWN if kind == "command" else _value(text, variables)
        is_list = kind == "variable" and text.endswith(("$@", "@}", "[@]}"))
        fields = re.split(r"\s+", value) if kind == "variable" and split and (is_list or not quoted) else [value]
        for index, field in enumerate(fields):
            if index:
                arguments.append(None)
            if field or kind == "text" or (quoted and not is_list):
                arguments[-1] = (arguments[-1] or "") + field
    return [argument for argument in arguments if argument is not None]


def expand_document(text: str, variables: Mapping[str, str]) -> str:
    return re.sub(r"\$\{\w[^{}]*\}|(?<![\w$])\$[A-Z_][A-Z0-9_]*\b(?!\$)", lambda m: _value(m[0], variables), text)


def _value(reference: str, variables: Mapping[str, str]) -> str:
    match = _VARIABLE.fullmatch(re.sub(r"\[[@*]\]\}$", "}", reference.replace("${@}", "$@")))
    if match is None or match[5]:
        return UNKNOWN
    default = UNKNOWN if match[3] is None else "".join(expand(match[3], variables, split=False))
    return variables.get(match[1] or match[2], default)
