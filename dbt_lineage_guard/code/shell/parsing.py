"""Turns shell text into statements, with tree-sitter's grammar for bash."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dbt_lineage_guard.code.shell.statements import (
    Assignment,
    Background,
    Block,
    Calculation,
    Case,
    Chain,
    Command,
    Condition,
    Declaration,
    For,
    Function,
    If,
    Not,
    Pipeline,
    Redirect,
    Redirected,
    Statement,
    Subshell,
    While,
)
from dbt_lineage_guard.code.shell.words import Parameter, Text, Word, WordReader, tokens_of

_JOINERS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "!": "!"}
_JOINED = {"list", "pipeline", "negated_command"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
# The grammar reads `psql -d shop <<END | tee log`, but not `psql <<END -d shop | tee log`.
_DOCUMENT_BEFORE_ARGUMENTS = re.compile(rb"(?<!<)(<<-? ?['\"]?\w+['\"]?)( [^|;<\n]{1,500})(?=\|(?!\|))")
_ALL_ARGUMENTS: tuple[Word, ...] = ((Parameter("@", quoted=True),),)


class Script(NamedTuple):
    body: Statement
    # The first line that was not understood. The statements around it are still there.
    unreadable_line: int | None


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=256)
def parse(text: str) -> Script:
    source = text.replace("\r\n", "\n").encode(errors="replace") + b"\n"
    root = Parser(_language()).parse(source).root_node
    if root.has_error and _DOCUMENT_BEFORE_ARGUMENTS.search(source):
        source = _DOCUMENT_BEFORE_ARGUMENTS.sub(rb"\2 \1 ", source)
        root = Parser(_language()).parse(source).root_node
    builder = _Builder(source)
    body = builder.block(root.children)
    faults = [*_faults(root), *builder.unsupported]
    return Script(body, min((node.start_point[0] + 1 for node in faults), default=None))


def _faults(node: Node) -> Iterator[Node]:
    if node.is_missing or node.is_error:
        yield node
    elif node.has_error:
        for child in node.children:
            yield from _faults(child)


class _Builder:
    def __init__(self, source: bytes) -> None:
        self._source, self._reader = source, WordReader(source)
        self.unsupported: list[Node] = []

    def block(self, nodes: Iterable[Node]) -> Block:
        statements: list[Statement] = []
        for node in nodes:
            if node.type == "&" and statements:
                statements[-1] = Background(statements[-1])
            elif node.is_named and node.type != "comment":
                statements.append(_chained(list(self._in_a_row(node))))
        return Block(tuple(statements))

    def _in_a_row(self, node: Node) -> Iterator[Statement | str]:
        """Statements and the operators between them, since the tree hangs a redirection on all that precedes it."""
        if node.type in _JOINERS:
            yield _JOINERS[node.type]
        elif node.type in _JOINED:
            for child in node.children:
                yield from self._in_a_row(child)
        elif node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            *before, last = self._in_a_row(body) if body else [Command(())]
            redirects = [child for child in node.children if child.type in _REDIRECTS]
            yield from before
            yield self._redirected(last, redirects) if isinstance(last, Statement) else last
            for child in (child for redirect in redirects for child in _after_document(redirect)):
                yield from self._in_a_row(child)
        elif node.type != "comment":
            yield self._statement(node)

    def _statement(self, node: Node) -> Statement:
        children = node.children
        match node.type:
            case "command":
                others = {"variable_assignment", "comment", *_REDIRECTS}
                words = self._reader.words(child for child in children if child.type not in others)
                command = Command(words, self._assignments(children))
                return self._redirected(command, [child for child in children if child.type in _REDIRECTS])
            case "variable_assignment":
                return Command((), self._assignments([node]))
            case "variable_assignments":
                return Command((), self._assignments(children))
            case "declaration_command":
                words = self._reader.words(child for child in children[1:] if child.type != "variable_assignment")
                return Declaration(children[0].type, words, self._assignments(children))
            case "test_command" | "compound_statement" if children[0].type == "((":
                return self._calculation(children[1:-1])
            case "test_command" if children[0].type == "[[":
                return Condition(self._reader.words(tokens_of(children[1:-1])))
            case "test_command" | "unset_command":
                return Command(self._reader.words(tokens_of(children)))
            case "compound_statement" | "do_group" | "ERROR":
                return self.block(children)
            case "subshell":
                return Subshell(self.block(children))
            case "if_statement":
                return self._if(children)
            case "case_statement":
                return self._case(node)
            case "while_statement" | "for_statement" | "c_style_for_statement":
                return self._loop(node)
            case "function_definition":
                body = self._redirected(self._body(node), node.children_by_field_name("redirect"))
                return Function(self._field(node, "name"), body)
        self.unsupported.append(node)
        return Block(())

    def _if(self, children: Sequence[Node]) -> Statement:
        clauses = [child for child in children if child.type in ("elif_clause", "else_clause")]
        otherwise: Statement = Block(())
        for parts in reversed([[child for child in children if child not in clauses], *(c.children for c in clauses)]):
            then = next((index for index, part in enumerate(parts) if part.type == "then"), None)
            if then is None:
                otherwise = self.block(parts)
            else:
                otherwise = If(self.block(parts[:then]), self.block(parts[then:]), otherwise)
        return otherwise

    def _case(self, node: Node) -> Statement:
        branches = []
        for item in (child for child in node.children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            body = self.block(child for child in item.children if child not in patterns)
            branches.append((self._reader.words(patterns), body))
            self.unsupported += [child for child in item.children if child.type in (";&", ";;&")]
        return Case(self._word(node.children_by_field_name("value")), tuple(branches))

    def _loop(self, node: Node) -> Statement:
        body, parts = self._body(node), node.children_by_field_name
        if node.type == "for_statement":
            has_values = any(child.type == "in" for child in node.children)
            values = self._reader.words(parts("value")) if has_values else _ALL_ARGUMENTS
            return For(self._field(node, "variable"), values, body)
        if node.type == "while_statement":
            condition = self.block(parts("condition"))
            return While(Not(condition) if node.children[0].type == "until" else condition, body)
        start, test, step = (self._calculation(parts(name)) for name in ("initializer", "condition", "update"))
        return Block((start, While(test, body, step)))

    def _calculation(self, nodes: Sequence[Node]) -> Statement:
        return Calculation(self._word(nodes)) if nodes else Block(())

    def _assignments(self, nodes: Iterable[Node]) -> tuple[Assignment, ...]:
        return tuple(self._assignment(node) for node in nodes if node.type == "variable_assignment")

    def _assignment(self, node: Node) -> Assignment:
        target, operator, *rest = node.children
        is_array = bool(rest) and rest[0].type == "array"
        items = (child for child in rest[0].named_children if child.type != "comment") if is_array else ()
        value = list(self._reader.words(items)) if is_array else self._word(rest)
        if target.type != "subscript":
            return Assignment(self._field(node, "name"), value, operator.type == "+=")
        subscript = self._word(target.children_by_field_name("index"))
        return Assignment(self._field(target, "name"), value, operator.type == "+=", subscript)

    def _redirected(self, body: Statement, nodes: Sequence[Node]) -> Statement:
        redirects: list[Redirect] = []
        for node in nodes:
            found, arguments = self._redirects(node)
            redirects += found
            if isinstance(body, Command):
                body = Command((*body.words, *arguments), body.assignments)
        return Redirected(body, tuple(redirects)) if redirects else body

    def _redirects(self, node: Node) -> tuple[list[Redirect], list[Word]]:
        """Also returns the command's arguments that follow the redirection."""
        operator = next(child.type for child in node.children if not child.is_named)
        if node.type == "heredoc_redirect":
            after = node.children_by_field_name("argument")
            redirects, arguments = [Redirect("<<", self._document(node, operator))], list(self._reader.words(after))
            for inner, more in map(self._redirects, node.children_by_field_name("redirect")):
                redirects, arguments = [*redirects, *inner], [*arguments, *more]
            return redirects, arguments
        words = self._reader.words(child for child in node.named_children if child.type != "file_descriptor")
        target, arguments = words[0] if words else (), list(words[1:])
        if self._field(node, "descriptor") not in ("", "0", "1"):
            return [], arguments
        return [Redirect("<<", (*target, Text("\n"))) if operator == "<<<" else Redirect(operator, target)], arguments

    def _document(self, node: Node, operator: str) -> Word:
        parts = {child.type: child for child in node.children}
        if not {"heredoc_start", "heredoc_body"} <= parts.keys():
            return ()
        body = parts["heredoc_body"]
        # The body's node leaves out the first line's indentation.
        start, end = self._source.rfind(b"\n", 0, body.start_byte) + 1, body.end_byte
        if re.search(rb"['\"\\]", parts["heredoc_start"].text or b""):
            word: Word = (Text(self._source[start:end].decode(errors="replace"), quoted=True),)
        else:
            word = self._reader.document(start, end, body)
        if operator == "<<":
            return word
        return tuple(_without_tabs(part, index) if isinstance(part, Text) else part for index, part in enumerate(word))

    def _body(self, node: Node) -> Statement:
        return self.block(node.children_by_field_name("body"))

    def _word(self, nodes: Sequence[Node]) -> Word:
        return self._reader.word(nodes[0].start_byte, nodes[-1].end_byte, nodes) if nodes else ()

    def _field(self, node: Node, name: str) -> str:
        child = node.child_by_field_name(name)
        return (child.text or b"").decode(errors="replace") if child else ""


def _without_tabs(part: Text, index: int) -> Text:
    return Text(re.sub(r"\n\t+", "\n", part.text if index else part.text.lstrip("\t")), quoted=True)


def _after_document(redirect: Node) -> list[Node]:
    """What follows `<<END` on its line, such as `| psql`."""
    if redirect.type != "heredoc_redirect":
        return []
    right = redirect.children_by_field_name("right")
    return [child for child in redirect.children if child.type in ("pipeline", "&&", "||") or child in right]


def _chained(row: Sequence[Statement | str]) -> Statement:
    groups: list[tuple[str, list[Statement | str]]] = [("", [])]
    for item in row:
        if isinstance(item, str) and item in ("&&", "||"):
            groups.append((item, []))
        else:
            groups[-1][1].append(item)
    links = tuple((operator, _piped(items)) for operator, items in groups)
    return Chain(links) if len(links) > 1 else links[0][1]


def _piped(items: Sequence[Statement | str]) -> Statement:
    stages = tuple(item for item in items if isinstance(item, Statement))
    statement = stages[0] if len(stages) == 1 else Pipeline(stages)
    return Not(statement) if "!" in items else statement
