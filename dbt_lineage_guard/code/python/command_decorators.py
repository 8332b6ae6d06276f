"""click and typer, which make commands of decorated functions."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import calls, command_parsers, environment, expressions
from dbt_lineage_guard.code.python.command_words import Option, bind_words, is_flag
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    DATA,
    Function,
    Imitation,
    Instance,
    Opaque,
    Tuple,
    as_text,
    is_certain,
    record,
)

_Run = Callable[[list[Any], dict[str, Any]], Any]
_OPTIONS, _TAKES_CONTEXT = "click options", "click context"


@dataclass
class Command:
    """A group has commands of its own, and may have no function."""

    function: Any = None
    options: Callable[[], list[Option]] = list
    commands: dict[str, "Command"] = field(default_factory=dict)
    is_typer: bool = False


@dataclass
class Declared:
    """What `typer.Option` or `typer.Argument` was given."""

    is_option: bool
    args: tuple[Any, ...]
    settings: dict[str, Any]


def _run(state: State, command: Command, words: list[Any], context: Instance) -> Any:
    if command.is_typer and command.function is None and len(command.commands) == 1:
        [only] = command.commands.values()
        command = command if only.commands else only
    values, rest = bind_words(command.options(), words, has_commands=bool(command.commands))
    result = None
    if command.function is not None:
        marks = command.function.attributes if isinstance(command.function, Function) else {}
        first = {"pass_context": [context], "pass_obj": [context.attributes["obj"]]}.get(
            marks.get(_TAKES_CONTEXT, ""), []
        )
        context.attributes["invoked_subcommand"] = rest[0] if rest and command.commands else None
        result = calls.call(state, command.function, first, values)
    if not command.commands or (not rest and command.function is not None):
        return result
    word = as_text(rest[0]) if rest else DATA
    inner = command.commands.get(as_text(word)) or command.commands.get(as_text(word).replace("_", "-"))
    return _run(state, inner, rest[1:], context) if inner else command_parsers.no_such_command(state, word)


def _as_object(state: State, command: Command) -> Instance:
    """A click command or group, or a typer application, as the code sees it."""

    def main(args: list[Any], kwargs: dict[str, Any]) -> Any:
        words = args[0] if args and isinstance(args[0], list) else state.process.arguments[1:]
        context = record(
            {"obj": kwargs.get("obj", {}), "ensure_object": Imitation(lambda *_: context.attributes["obj"])}
        )
        return _run(state, command, words, context)

    def add(args: list[Any], kwargs: dict[str, Any]) -> None:
        inner = args[0].attributes if args and isinstance(args[0], Instance) else {}
        name = kwargs.get("name") or (args[1] if args[1:] else inner.get("name"))
        if isinstance(found := inner.get("command object"), Command):
            command.commands.update({as_text(name): found} if name else found.commands)

    def callback(function: Any) -> Any:
        command.function, command.options = function, partial(_typer_options, state, function)
        return function

    methods: dict[str, _Run] = {
        **dict.fromkeys(("__call__", "main"), main),
        **dict.fromkeys(("add_command", "add_typer"), add),
        **dict.fromkeys(("command", "group"), partial(_command_decorator, state, command)),
        "callback": lambda *_: Imitation(lambda args, _: callback(args[0])),
    }
    return record({"command object": command, **{name: Imitation(method) for name, method in methods.items()}})


def _command_decorator(state: State, group: Command | None, args: list[Any], kwargs: dict[str, Any]) -> Any:
    def decorate(function: Any, name: Any = None) -> Any:
        is_typer = bool(group and group.is_typer)
        marks = function.attributes if isinstance(function, Function) else {}
        options = partial(_typer_options, state, function) if is_typer else lambda: list(marks.get(_OPTIONS, ()))
        command = Command(function, options)
        own_name = marks.get("__name__") or getattr(getattr(function, "node", None), "name", "")
        name = as_text(name or as_text(own_name).lower().replace("_", "-"))
        if group:
            group.commands[name] = command
        made = _as_object(state, command)
        made.attributes |= {"name": name, "callback": function}
        return function if is_typer else made

    if args and isinstance(args[0], Function):
        return decorate(args[0])
    return Imitation(lambda given, _: decorate(given[0], args[0] if args else kwargs.get("name")))


def under_bare_decorator(state: State, function: Function, path: str) -> Any:
    """The function under a library's decorator that is not called first."""
    if path in ("click.pass_context", "click.pass_obj"):
        function.attributes[_TAKES_CONTEXT] = path.removeprefix("click.")
    return _command_decorator(state, None, [function], {}) if path in ("click.command", "click.group") else function


def _from_environment(state: State, settings: dict[str, Any], default: Any, convert: Callable[[Any], Any]) -> Any:
    if "envvar" not in settings:
        return default
    value = environment.variable(state, state.process.environment, settings["envvar"], default)
    return convert(value) if isinstance(value, str) else value


def _click_parameter(state: State, /, *declarations: Any, **settings: Any) -> Imitation:
    spelled = [part.strip() for declaration in declarations for part in as_text(declaration).split("/")]
    flags = [part for part in spelled if is_flag(part)]
    named = [part for part in spelled if not is_flag(part)] or sorted(flags, key=lambda flag: not flag.startswith("--"))
    name = "".join(named[:1]).lstrip("-").replace("-", "_").lower()
    negations = [as_text(text).partition("/")[2].strip() for text in declarations if "/" in as_text(text)]
    default, kind = settings.get("default"), settings.get("type")
    if kind is None and isinstance(default, (int, float)):
        kind = Opaque(f"builtins.{type(default).__name__}")
    convert = _converter(state, kind.path if isinstance(kind, Opaque) else "str")
    is_switch = bool(settings.get("is_flag") or negations or "flag_value" in settings)
    default = (False if is_switch else Tuple() if settings.get("multiple") else None) if default is None else default
    default = calls.call(state, default, [], {}) if isinstance(default, Function) else default
    count = settings.get("nargs", 1)
    option = Option(name, tuple(flag for flag in flags if flag not in negations), several=Tuple, convert=convert)
    option.takes = 0 if is_switch or settings.get("count") else count if isinstance(count, int) and count > 0 else "*"
    option.default = _from_environment(state, settings, default, convert)
    option.constant, option.repeats = settings.get("flag_value", True), bool(settings.get("multiple"))
    if "callback" in settings or settings.get("count"):
        option.default, option.constant, option.convert = DATA, DATA, lambda _: DATA
    options = [option, *(Option(name, (flag,), 0, option.default, False) for flag in negations)]

    def decorate(args: list[Any], _kwargs: dict[str, Any]) -> Any:
        if args and isinstance(args[0], Function):
            args[0].attributes[_OPTIONS] = [*options, *args[0].attributes.get(_OPTIONS, ())]
        return args[0] if args else DATA

    return Imitation(decorate)


def _converter(state: State, kind: str) -> Callable[[Any], Any]:
    """By the name of a type. click's own types have all become unknown data, and most of them keep the text."""
    name = kind.rpartition(".")[2].lower()
    if name == "bool":
        return lambda word: word.lower() in ("1", "true", "t", "yes", "y", "on") if is_certain(word) else DATA
    functions = {"int": "builtins.int", "float": "builtins.float", "datetime": "datetime.datetime.fromisoformat"}
    return command_parsers.converter(state, Opaque(functions[name]) if name in functions else None)


def _typer_options(state: State, function: Any) -> list[Option]:
    function = function.attributes.get("__wrapped__", function) if isinstance(function, Function) else None
    parameters = calls.parameters_of(function) if isinstance(function, Function) else []
    return [option for parameter in parameters for option in _typer_parameter(state, function, parameter)]


def _typer_parameter(state: State, function: Function, parameter: ast.arg) -> list[Option]:
    name, default = parameter.arg, function.defaults.get(parameter.arg, DATA)
    declared = default if isinstance(default, Declared) else Declared(name in function.defaults, (default,), {})
    annotation, types = parameter.annotation, []
    if (
        isinstance(annotation, ast.Subscript)
        and isinstance(annotation.slice, ast.Tuple)
        and "Annotated" in ast.unparse(annotation.value)
    ):
        annotation, *extras = annotation.slice.elts
        for extra in (expressions.evaluate(state, node, function.scope) for node in extras):
            declared = (
                Declared(extra.is_option, (default, *extra.args), extra.settings)
                if isinstance(extra, Declared)
                else declared
            )
    for node in ast.walk(annotation) if annotation else ():
        types += [found.lower()] if (found := getattr(node, "id", None) or getattr(node, "attr", None)) else []
    if "context" in types:
        return [Option(name, ("",), default=DATA)]
    default = declared.settings.get("default", declared.args[0] if declared.args else DATA)
    kind = next(
        (kind for kind in types if kind in ("bool", "int", "float", "datetime")),
        "str" if types else type(default).__name__,
    )
    convert = _converter(state, kind)
    default = DATA if "callback" in declared.settings else _from_environment(state, declared.settings, default, convert)
    if not declared.is_option:
        return [Option(name, (), "*" if "list" in types else 1, default, convert=convert)]
    own = f"--{name.lower().replace('_', '-')}"
    spellings = [as_text(text).partition("/") for text in declared.args[1:]] or [(own, "/", f"--no-{own[2:]}")]
    flags = tuple(flag.strip() for flag, _, _ in spellings)
    if kind == "bool":
        return [
            Option(name, flags, 0, default),
            Option(name, tuple(no.strip() for _, _, no in spellings), 0, default, False),
        ]
    return [Option(name, flags, 1, default, repeats="list" in types, convert=convert)]


def _typer_run(state: State, function: Any, /) -> Any:
    return _run(
        state,
        Command(function, partial(_typer_options, state, function)),
        state.process.arguments[1:],
        record({"obj": None}),
    )


IMITATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("click.argument", "click.option"), _click_parameter),
    **dict.fromkeys(
        ("click.command", "click.group"),
        lambda state, /, *args, **kwargs: _command_decorator(state, None, [*args], kwargs),
    ),
    "click.Group": lambda state, /, *_args, **_settings: _as_object(state, Command()),
    "typer.Argument": lambda _state, /, *args, **settings: Declared(False, args, settings),
    "typer.Option": lambda _state, /, *args, **settings: Declared(True, args, settings),
    "typer.Typer": lambda state, /, *_args, **_settings: _as_object(state, Command(is_typer=True)),
    "typer.run": _typer_run,
}
