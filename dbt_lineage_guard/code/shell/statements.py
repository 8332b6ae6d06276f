"""The statements of a shell script."""

from dataclasses import dataclass

from dbt_lineage_guard.code.shell.words import Word


class Statement:
    pass


@dataclass(frozen=True)
class Assignment:
    name: str
    # Several words, in a list, for an array.
    value: Word | list[Word]
    appends: bool = False
    subscript: Word | None = None


@dataclass(frozen=True)
class Redirect:
    # `<<` stands for any text that is given in the script itself.
    operator: str
    target: Word


@dataclass(frozen=True)
class Command(Statement):
    words: tuple[Word, ...]
    assignments: tuple[Assignment, ...] = ()


@dataclass(frozen=True)
class Declaration(Statement):
    """`export`, `local` and their like."""

    keyword: str
    words: tuple[Word, ...]
    assignments: tuple[Assignment, ...]


@dataclass(frozen=True)
class Redirected(Statement):
    body: Statement
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class Block(Statement):
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class Subshell(Statement):
    body: Statement


@dataclass(frozen=True)
class Background(Statement):
    """`... &`"""

    body: Statement


@dataclass(frozen=True)
class Pipeline(Statement):
    stages: tuple[Statement, ...]


@dataclass(frozen=True)
class Chain(Statement):
    """Statements with `&&` or `||` before each but the first."""

    links: tuple[tuple[str, Statement], ...]


@dataclass(frozen=True)
class Not(Statement):
    body: Statement


@dataclass(frozen=True)
class If(Statement):
    condition: Statement
    then: Statement
    otherwise: Statement


@dataclass(frozen=True)
class While(Statement):
    condition: Statement
    body: Statement
    # The last part of `for ((...))`.
    step: Statement = Block(())


@dataclass(frozen=True)
class For(Statement):
    name: str
    values: tuple[Word, ...]
    body: Statement


@dataclass(frozen=True)
class Case(Statement):
    value: Word
    branches: tuple[tuple[tuple[Word, ...], Statement], ...]


@dataclass(frozen=True)
class Function(Statement):
    name: str
    body: Statement


@dataclass(frozen=True)
class Condition(Statement):
    """`[[ ... ]]`"""

    words: tuple[Word, ...]


@dataclass(frozen=True)
class Calculation(Statement):
    """`(( ... ))`"""

    expression: Word
