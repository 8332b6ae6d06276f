"""The parts of a shell word, taken from tree-sitter's tree.

The tree says where each quotation and substitution ends. What lies between them is read from the source, since the
grammar splits plain text in ways of its own, and misses some references in here-documents and patterns.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node


class Text(NamedTuple):
    text: str
    quoted: bool = False


class Parameter(NamedTuple):
    """`${!name[subscript]/operand/replacement}`, with any prefix and operator."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word" = ()
    replacement: "Word" = ()


class Substitution(NamedTuple):
    script: str
    quoted: bool
    # `<(...)`, which gives the name of a file that holds the output.
    as_file: bool = False


class Arithmetic(NamedTuple):
    expression: "Word"
    quoted: bool


Part = Text | Parameter | Substitution | Arithmetic
Word = tuple[Part, ...]

_EXPANSIONS = {"expansion", "command_substitution", "arithmetic_expansion"}
_ENCLOSED = {*_EXPANSIONS, "string", "raw_string", "ansi_c_string", "process_substitution"}
_REFERENCE = rb"\\.|\$(?:[A-Za-z_]\w*|[\d@*#?$!-]|\{[^{}]*\}|\(\([^()]*\)\)|\([^()]*\))|`[^`]*`"
_WITHIN_QUOTES = re.compile(_REFERENCE, re.DOTALL)
_OUTSIDE_QUOTES = re.compile(_REFERENCE + rb"""|'[^']*'|"[^"]*\"""", re.DOTALL)
_PARAMETER = re.compile(
    rb"\$\{([#!](?=[\w@*]))?(\w+|[@*#?$!-])(?:\[([^\]]*)\])?(:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:|@)?"
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def unescaped(text: str) -> str:
    """Reads the backslashes as `$'...'` and printf do."""
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text)


class WordReader:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def words(self, nodes: Iterable[Node]) -> tuple[Word, ...]:
        """One word for each run of nodes with no space between them."""
        runs: list[list[Node]] = []
        for node in nodes:
            if runs and self._source[runs[-1][-1].end_byte : node.start_byte] in (b"", b"\\\n"):
                runs[-1].append(node)
            else:
                runs.append([node])
        return tuple(self.word(run[0].start_byte, run[-1].end_byte, run) for run in runs)

    def word(self, start: int, end: int, nodes: Iterable[Node], *, quoted: bool = False) -> Word:
        return tuple(self._parts(start, end, list(_outermost(nodes, _ENCLOSED)), '"' if quoted else ""))

    def document(self, start: int, end: int, body: Node) -> Word:
        """In a here-document, quotes are plain text."""
        return tuple(self._parts(start, end, list(_outermost([body], _EXPANSIONS)), "<<"))

    def _parts(self, start: int, end: int, enclosed: Sequence[Node], within: str) -> Iterator[Part]:
        for node in enclosed:
            # The grammar counts the space before a reference in a quotation as part of it.
            text = self._source[node.start_byte : node.end_byte]
            first = node.end_byte - len(text.lstrip())
            is_plain_text = within and node.type in ("raw_string", "ansi_c_string")
            if start <= first and node.end_byte <= end and not is_plain_text:
                yield from self._between(start, first, within)
                yield from self._enclosed(first, node.end_byte, node.children, within)
                start = node.end_byte
        yield from self._between(start, end, within)

    def _between(self, start: int, end: int, within: str) -> Iterator[Part]:
        for found in (_WITHIN_QUOTES if within else _OUTSIDE_QUOTES).finditer(self._source, start, end):
            if found.start() > start:
                yield Text(self._text(start, found.start()), bool(within))
            yield from self._enclosed(found.start(), found.end(), (), within)
            start = found.end()
        if start < end:
            yield Text(self._text(start, end), bool(within))

    def _enclosed(self, start: int, end: int, children: Sequence[Node], within: str) -> Iterator[Part]:
        text, quoted = self._text(start, end), bool(within)
        if text.startswith("\\"):
            keeps_backslash = quoted and text[1:] not in ("$", "`", "\\", "\n", within)
            if text != "\\\n":
                yield Text(text if keeps_backslash else text[1:], quoted=True)
        elif text.startswith("'"):
            yield Text(text[1:-1], quoted=True)
        elif text.startswith("$'"):
            yield Text(unescaped(text[2:-1]), quoted=True)
        elif text.startswith('"'):
            yield from self.word(start + 1, end - 1, children, quoted=True) or [Text("", quoted=True)]
        elif text.startswith("$((") and text.endswith("))"):
            yield Arithmetic(self.word(start + 3, end - 2, children, quoted=True), quoted)
        elif text.startswith(("$(", "<(", ">(")):
            yield Substitution(text[2:-1], quoted, as_file=text[0] != "$")
        elif text.startswith(("`", "$`")):
            yield Substitution(re.sub(r"\\([$`\\])", r"\1", text.partition("`")[2][:-1]), quoted)
        elif text.startswith("${"):
            yield self._parameter(start, end, children, within)
        else:
            yield Parameter(text[1:], quoted)

    def _parameter(self, start: int, end: int, children: Sequence[Node], within: str) -> Parameter:
        found = _PARAMETER.match(self._source, start, end)
        if not found or not (found[4] or found.end() == end - 1):
            return Parameter("", bool(within), operator="@")
        prefix, name, _, operator = ((group or b"").decode(errors="replace") for group in found.groups())
        subscript = None if found[3] is None else self.word(*found.span(3), children)
        middle = end - 1
        if operator.startswith("/"):
            slash = re.compile(rb"(?<!\\)/").search(self._source, found.end(), end)
            middle = slash.start() if slash else middle
        # A default is quoted like the reference around it; a pattern is not.
        is_default = operator[-1:] in ("-", "=", "+")
        operand = self.word(found.end(), middle, children, quoted=bool(within) and is_default)
        replacement = self.word(min(middle + 1, end - 1), end - 1, children)
        return Parameter(name, bool(within), prefix, subscript, operator, operand, replacement)

    def _text(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")


def _outermost(nodes: Iterable[Node], types: set[str]) -> Iterator[Node]:
    for node in nodes:
        if node.type in types:
            yield node
        else:
            yield from _outermost(node.children, types)


def tokens_of(nodes: Iterable[Node]) -> Iterator[Node]:
    """The words and operators of a condition, whose precedence the grammar gets wrong."""
    for node in nodes:
        if node.type.endswith("_expression") and node.type != "brace_expression":
            yield from tokens_of(node.children)
        else:
            yield node
