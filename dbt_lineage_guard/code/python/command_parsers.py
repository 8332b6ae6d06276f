"""argparse and fire, which give a program's functions the words of its command line."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import branches, built_ins, calls, classes, containers, names
from dbt_lineage_guard.code.python.command_words import Option, bind_words, is_flag
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Class,
    Function,
    Imitation,
    Instance,
    Opaque,
    Partial,
    Tuple,
    as_text,
    for_each_choice,
    is_certain,
    is_only_unknown,
    record,
)
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_CONSTANTS = {"store_true": True, "store_false": False, "count": DATA, "help": None, "version": None}
_COUNTS: dict[Any, Any] = {None: 1, "?": "?", "*": "*", "+": "*"}


@dataclass
class Parser:
    options: list[Option] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)
    commands: dict[str, "Parser"] = field(default_factory=dict)
    # The attribute that gets the subcommand's name.
    command_attribute: str | None = None


def no_such_command(state: State, word: Any) -> None:
    reason = f"its command {word} was not found" if is_certain(word) else "its command is only known at run time"
    state.clues.append(Unknown("not-followed" if is_certain(word) else "run-time", reason))


def converter(state: State, kind: Any) -> Callable[[Any], Any]:
    return lambda word: (
        word
        if kind is None
        else DATA
        if not is_certain(word) and kind != Opaque("builtins.str")
        else built_ins.applied(state, kind, word)
    )


def _add_argument(state: State, parser: Parser, args: list[Any], kwargs: dict[str, Any]) -> None:
    flags = tuple(as_text(arg) for arg in args if is_flag(arg))
    spelled = next((flag for flag in flags if flag.startswith("--")), as_text(args[0]) if args else UNKNOWN)
    name = as_text(kwargs.get("dest") or (spelled.lstrip("-").replace("-", "_") if flags else spelled))
    action, count = kwargs.get("action", "store"), kwargs.get("nargs")
    convert = converter(state, kwargs.get("type"))
    default = kwargs.get("default", {"store_true": False, "store_false": True}.get(as_text(action)))
    option = Option(name, flags, default=convert(default) if isinstance(default, str) else default, convert=convert)
    option.constant, option.repeats = _CONSTANTS.get(as_text(action), kwargs.get("const")), action == "append"
    option.takes = "rest" if isinstance(count, Opaque) else count if isinstance(count, int) else _COUNTS.get(count, "*")
    if count == 1:
        option.convert = lambda word: [convert(word)]
    if action in (*_CONSTANTS, "store_const"):
        option.takes = 0
    elif action == Opaque("argparse.BooleanOptionalAction"):
        option.takes, option.constant = 0, True
        parser.options.append(Option(name, tuple(f"--no-{flag[2:]}" for flag in flags), 0, default, False))
    elif action not in ("store", "append") or (option.repeats and default):
        option.convert, option.repeats = lambda _: DATA, False
    if not flags and count == "*" and default is None:
        option.default = []
    parser.options.append(option)


def parsed_by(state: State, parser: Parser, words: Any) -> tuple[dict[str, Any], list[Any]]:
    """The namespace's attributes, and the words that nothing took."""
    words = words if isinstance(words, list) and containers.is_fixed(words) else [UNKNOWN]
    for option in parser.options:
        option.default = parser.defaults.get(option.name, option.default)
    values, rest = bind_words(parser.options, words, has_commands=bool(parser.commands))
    values = parser.defaults | values
    if parser.command_attribute:
        values[parser.command_attribute] = rest[0] if rest else None
    if parser.commands and rest:
        if as_text(rest[0]) not in parser.commands:
            no_such_command(state, rest[0])
            return values, []
        inner, rest = parsed_by(state, parser.commands[as_text(rest[0])], rest[1:])
        values |= inner
    return values, rest


def as_object(state: State, parser: Parser) -> Instance:
    """An `ArgumentParser`, as the code sees it."""

    def parse(args: list[Any], kwargs: dict[str, Any], *, gives_the_rest: bool = False) -> Any:
        def one(words: Any) -> Any:
            values, rest = parsed_by(state, parser, state.process.arguments[1:] if words is None else words)
            return Tuple([record(state.new(values)), rest]) if gives_the_rest else record(state.new(values))

        return for_each_choice(one, args[0] if args else kwargs.get("args"))

    def add_parser(args: list[Any], kwargs: dict[str, Any]) -> Instance:
        inner = _new_parser(kwargs)
        parser.commands.update(
            dict.fromkeys(map(as_text, [*args[:1], *containers.items_of(kwargs.get("aliases"))]), inner)
        )
        return as_object(state, inner)

    def add_subparsers(_args: list[Any], kwargs: dict[str, Any]) -> Instance:
        parser.command_attribute = kwargs.get("dest")
        return record({"add_parser": Imitation(add_parser)})

    methods: dict[str, Callable[[list[Any], dict[str, Any]], Any]] = {
        **dict.fromkeys(("add_argument_group", "add_mutually_exclusive_group"), lambda *_: as_object(state, parser)),
        **dict.fromkeys(("print_help", "print_usage", "format_help"), lambda *_: DATA),
        "add_argument": partial(_add_argument, state, parser),
        "add_subparsers": add_subparsers,
        "error": lambda *_: branches.fail(state, ("SystemExit", "BaseException")),
        "parse_args": parse,
        "parse_known_args": partial(parse, gives_the_rest=True),
        "set_defaults": lambda _, defaults: parser.defaults.update(defaults),
    }
    return record({"parser": parser, **{name: Imitation(method) for name, method in methods.items()}})


def _new_parser(settings: dict[str, Any]) -> Parser:
    parents = [
        parent.attributes.get("parser")
        for parent in containers.items_of(settings.get("parents"))
        if isinstance(parent, Instance)
    ]
    return Parser([option for parent in parents if isinstance(parent, Parser) for option in parent.options])


def _literal(word: Any) -> Any:
    """fire reads a word as a Python literal where it can."""
    if not isinstance(word, str) or not is_certain(word) or len(word) > 1000:
        return DATA if is_only_unknown(word) else word
    try:
        return containers.from_python(ast.literal_eval(word))
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return Tuple(map(_literal, word.split(","))) if "," in word and word.replace(",", "").isidentifier() else word


def _fire(state: State, /, component: Any = None, command: Any = None, **_options: Any) -> Any:
    words = list(command) if isinstance(command, list) else state.process.arguments[1:]
    if component is None:
        component = names.module_scope(state, state.calls[-1][1].module).names
    while True:
        if isinstance(component, (Function, Partial, Class)):
            component, words = _fire_call(state, component, words)
            if not (words and isinstance(component, (Instance, dict))):
                return component
        elif words and isinstance(component, (dict, Instance)):
            word, *words = words
            spellings = [as_text(word), as_text(word).replace("-", "_")]
            if isinstance(component, dict):
                component = next((component[name] for name in spellings if name in component), ANYTHING)
            else:
                component = classes.attribute(state, component, spellings[1])
            if isinstance(component, Opaque):
                return no_such_command(state, word)
        else:
            return no_such_command(state, words[0] if words else UNKNOWN)


def _fire_call(state: State, callee: Any, words: list[Any]) -> tuple[Any, list[Any]]:
    """Calls with the words that its parameters take. A class takes only flags."""
    function = classes.attribute(state, callee, "__init__") if isinstance(callee, Class) else callee
    skipped = 1 if isinstance(callee, Class) else len(function.args) if isinstance(function, Partial) else 0
    function = function.function if isinstance(function, Partial) else function
    signature = function.node.args if isinstance(function, Function) else None
    parameters = [parameter.arg for parameter in calls.parameters_of(function)][skipped:] if signature else []
    pending, loose = list(words), []
    named: dict[str, Any] = {}
    while pending:
        word = pending.pop(0)
        flag, has_value, value = as_text(word).partition("=")
        name = flag.lstrip("-").replace("-", "_")
        if not is_flag(word):
            loose.append(word)
        elif name.removeprefix("no") in parameters and name not in parameters:
            named[name.removeprefix("no")] = False
        elif name in parameters or (signature and signature.kwarg):
            named[name] = (
                _literal(value)
                if has_value
                else _literal(pending.pop(0))
                if pending and not is_flag(pending[0])
                else True
            )
        else:
            loose.append(word)
    args = []
    for name in [] if isinstance(callee, Class) else parameters:
        if name not in named and loose and not is_flag(loose[0]):
            named[name] = _literal(loose.pop(0))
    if signature and signature.vararg and not isinstance(callee, Class):
        args = [*(named.pop(name) for name in parameters if name in named), *map(_literal, loose)]
        loose = []
    return calls.call(state, callee, args, named), loose


IMITATIONS: dict[str, Callable[..., Any]] = {
    "argparse.ArgumentParser": lambda state, /, *_args, **settings: as_object(state, _new_parser(settings)),
    "argparse.Namespace": lambda state, /, **attributes: record(state.new(attributes)),
    "fire.Fire": _fire,
}
