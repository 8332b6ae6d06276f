"""The commands that change the shell's own state."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal

from dbt_lineage_guard.code.shell.arithmetic import calculate
from dbt_lineage_guard.code.shell.conditions import holds
from dbt_lineage_guard.code.shell.expansion import absolute_folder, separators_of
from dbt_lineage_guard.code.shell.state import State, array_of
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

_LONG_OPTIONS = {"errexit": "e", "allexport": "a", "pipefail": "p"}


def _cd(arguments: list[str], state: State) -> None:
    target = arguments[-1] if arguments else "~"
    folder = UNKNOWN if target == "-" else state.path(target)
    state.folder = None if folder == "." else folder


def _pushd(arguments: list[str], state: State) -> None:
    state.earlier_folders += (state.folder,)
    _cd(arguments, state)


def _popd(_arguments: list[str], state: State) -> None:
    if state.earlier_folders:
        state.folder, state.earlier_folders = state.earlier_folders[-1], state.earlier_folders[:-1]


def _set(arguments: list[str], state: State) -> None:
    while arguments and re.fullmatch(r"[-+][a-zA-Z]+", arguments[0]):
        sign, *letters = list(arguments.pop(0))
        if "o" in letters and arguments:
            letters.append(_LONG_OPTIONS.get(arguments.pop(0), ""))
        state.options = state.options.union(letters) if sign == "-" else state.options.difference(letters)
    if arguments:
        state.arguments = (state.arguments[0], *arguments[arguments[0] == "--" :])


def _shift(arguments: list[str], state: State) -> None:
    count = calculate(arguments[0], state) if arguments else 1
    name, *given = state.arguments
    if count is None or (count > len(given) and is_unknown("".join(given))):
        state.arguments, state.succeeded = (name, UNKNOWN), None
    elif count <= len(given):
        state.arguments = (name, *given[count:])
    else:
        state.succeeded = False


def _unset(arguments: list[str], state: State) -> None:
    for name in (word for word in arguments if not word.startswith("-")):
        if "-f" in arguments:
            state.functions = {key: body for key, body in state.functions.items() if key != name}
        else:
            state.variables[name.partition("[")[0]] = UNKNOWN if "[" in name else None
            state.exported -= {name}


def _read(arguments: list[str], state: State) -> None:
    flags = "".join(word[1:] for word in arguments if word.startswith("-"))
    names = [word for word in arguments if word.isidentifier()] or ["REPLY"]
    line, has_end, rest = (UNKNOWN if state.input is None else state.input).partition("\n")
    if is_unknown(line) or set(flags) - {"r", "a"} or ("\\" in line and "r" not in flags):
        state.variables.update(dict.fromkeys(names, UNKNOWN))
        state.succeeded, state.input = None, UNKNOWN
        return
    separators = separators_of(state)
    spaces = "".join(character for character in separators if character.isspace())
    limit = 0 if "a" in flags else len(names) - 1
    fields = [line.strip(spaces)]
    if separators and (limit or "a" in flags):
        around = f"[{re.escape(spaces)}]*" if spaces else ""
        fields = re.split(f"{around}[{re.escape(separators)}]{around}", fields[0], maxsplit=limit)
    if "a" in flags:
        state.assign(names[0], array_of(fields if fields[-1] else fields[:-1]))
    else:
        for name, value in zip(names, fields + [""] * len(names), strict=False):
            state.assign(name, value)
    state.succeeded, state.input = bool(has_end), rest


def _mapfile(arguments: list[str], state: State) -> None:
    is_known = arguments[:-1] == ["-t"] and state.input is not None
    state.assign(
        arguments[-1] if arguments else "MAPFILE", array_of((state.input or "").splitlines()) if is_known else UNKNOWN
    )


def _getopts(arguments: list[str], state: State) -> None:
    """Follows options that are each given by themselves, as in `-t orders -v`."""
    letters, name, *given = [*arguments, "", ""][: max(2, len(arguments))]
    position = state.text_of("OPTIND") if "OPTIND" in state.variables else "1"
    remaining = (given or list(state.arguments[1:]))[int(position) - 1 :] if position.isdecimal() else [UNKNOWN]
    word = remaining[0] if remaining else ""
    if not is_unknown(word) and not word.startswith("-"):
        state.variables["OPTIND"], state.succeeded = position, False
    elif len(word) == 2 and word[1] in letters:
        takes_a_value = f"{word[1]}:" in letters
        value = "".join(remaining[1:2]) if takes_a_value else None
        state.variables.update({name: word[1], "OPTARG": value, "OPTIND": str(int(position) + 1 + takes_a_value)})
    else:
        state.variables.update(dict.fromkeys((name, "OPTARG", "OPTIND"), UNKNOWN))
        state.succeeded = None


def _let(arguments: list[str], state: State) -> None:
    value = calculate(",".join(arguments), state)
    state.succeeded = None if value is None else value != 0


def _trap(arguments: list[str], state: State) -> None:
    if len(arguments) > 1 and arguments[0] not in ("-", *state.traps):
        state.traps += (arguments[0],)


def _test(arguments: list[str], state: State) -> None:
    state.succeeded = holds(arguments)


def _false(_arguments: list[str], state: State) -> None:
    state.succeeded = False


def _leave_loop(how: Literal["break", "continue"], arguments: list[str], state: State) -> None:
    state.leaving = how
    state.loops_to_leave = (calculate(arguments[0], state) if arguments else 1) or 1


def _leave(how: Literal["return", "exit"], arguments: list[str], state: State) -> None:
    state.leaving = how
    state.succeeded = arguments[0] == "0" if arguments and arguments[0].isdecimal() else None


BUILTINS: dict[str, Callable[[list[str], State], None]] = {
    **dict.fromkeys((":", "true", "shopt", "umask", "ulimit", "hash"), lambda _arguments, _state: None),
    "[": lambda arguments, state: _test(arguments[:-1], state),
    "break": partial(_leave_loop, "break"),
    "cd": _cd,
    "continue": partial(_leave_loop, "continue"),
    "exit": partial(_leave, "exit"),
    "false": _false,
    "getopts": _getopts,
    "let": _let,
    "mapfile": _mapfile,
    "popd": _popd,
    "pushd": _pushd,
    "pwd": lambda _arguments, state: state.print(f"{absolute_folder(state)}\n"),
    "read": _read,
    "readarray": _mapfile,
    "return": partial(_leave, "return"),
    "set": _set,
    "shift": _shift,
    "test": _test,
    "trap": _trap,
    "unset": _unset,
}
