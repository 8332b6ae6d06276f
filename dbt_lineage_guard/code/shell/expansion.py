"""Expands words into arguments as bash does. What depends on the run becomes the UNKNOWN marker."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator

from dbt_lineage_guard.code.shell.arithmetic import calculate
from dbt_lineage_guard.code.shell.conditions import matches
from dbt_lineage_guard.code.shell.state import Budget, State
from dbt_lineage_guard.code.shell.words import Arithmetic, Parameter, Part, Substitution, Text, Word
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

_SPACE = " \t\n"
_RANGE = re.compile(r"(\d{1,9})\.\.(\d{1,9})|([a-z])\.\.([a-z])")
_MAX_MATCHED_LENGTH = 300


class Expander:
    def __init__(self, state: State, budget: Budget, output_of: Callable[[str, State], str]) -> None:
        self._state, self._budget, self._output_of = state, budget, output_of

    def fields(self, word: Word) -> Iterator[tuple[str, bool]]:
        """Each argument that the word becomes, and whether it is a pattern for files."""
        for variant in self._with_braces_expanded(word):
            fields: list[list[Text]] = [[]]
            for part in variant:
                for index, text in enumerate(self._split(part)):
                    if index:
                        fields.append([])
                    if text or part.quoted:
                        fields[-1].append(Text(text, part.quoted))
            for field in filter(None, fields):
                is_pattern = any(not piece.quoted and re.search(r"[*?]", piece.text) for piece in field)
                yield "".join(piece.text for piece in field), is_pattern

    def text(self, word: Word) -> str:
        """The word as one text, as in an assignment."""
        return "".join(" ".join(self._values(part)) for part in word)

    def pattern(self, word: Word) -> str:
        texts = ((" ".join(self._values(part)), part.quoted) for part in word)
        return "".join(glob.escape(text) if quoted else text for text, quoted in texts)

    def _split(self, part: Part) -> list[str]:
        values = self._values(part)
        if isinstance(part, Text) or part.quoted:
            return values
        separators = separators_of(self._state)
        if not separators:
            return values
        return [field for value in values for field in re.split(f"[{re.escape(separators)}]+", value)]

    def _values(self, part: Part) -> list[str]:
        if isinstance(part, Text):
            values = [part.text]
        elif isinstance(part, Arithmetic):
            number = calculate(self.text(part.expression), self._state)
            values = [UNKNOWN if number is None else str(number)]
        elif isinstance(part, Substitution):
            values = [self._substituted(part)]
        else:
            values = self._parameter(part)
        self._budget.spend(sum(map(len, values)) + 1)
        return values

    def _substituted(self, part: Substitution) -> str:
        output = self._output_of(re.sub(r"^\s*<", "cat ", part.script), self._state)
        if not part.as_file:
            return output.rstrip("\n")
        path = f"/dev/fd/{len(self._state.written)}"
        self._state.written = {**self._state.written, path: output}
        return path

    def _parameter(self, part: Parameter) -> list[str]:
        subscript = None if part.subscript is None else self.text(part.subscript)
        is_list = (subscript or part.name) in ("@", "*")
        values = self._list(part) if is_list else self._single(part.name, subscript)
        if part.prefix == "#":
            size = len(values or []) if is_list else len("".join(values or []))
            return [UNKNOWN if is_unknown("".join(values or [])) else str(size)]
        if part.prefix == "!" and not is_list:
            name = "".join(values or [])
            values = [UNKNOWN] if is_unknown(name) else self._single(name, None)
        if part.operator[-1:] in ("-", "=", "+"):
            return self._with_default(part, values)
        values = values or ([] if is_list else [""])
        if part.operator == ":" and is_list:
            listed = list(self._state.arguments) if subscript is None else values
            bounds = self._bounds(part, len(listed))
            values = [UNKNOWN] if bounds is None or is_unknown("".join(listed)) else listed[bounds]
        elif part.operator not in ("", "?", ":?"):
            values = [self._changed(value, part) for value in values]
        joins = (subscript or part.name) == "*" and part.quoted
        return [separators_of(self._state)[:1].join(values)] if joins else values

    def _list(self, part: Parameter) -> list[str] | None:
        if part.subscript is None:
            return list(self._state.arguments[1:])
        # An array cannot come from the environment.
        value = self._state.variables.get(part.name)
        items = value if isinstance(value, dict) else {} if value is None else {"0": value}
        if part.prefix == "!":
            return [UNKNOWN] if is_unknown("".join(items.values())) else list(items)
        return list(items.values())

    def _single(self, name: str, subscript: str | None) -> list[str] | None:
        """None if it is unset."""
        state = self._state
        if name.isdecimal() or name == "#":
            # An unknown argument may be any number of them.
            is_open = is_unknown("".join(state.arguments[1:]))
            if name == "#":
                return [UNKNOWN if is_open else str(len(state.arguments) - 1)]
            return list(state.arguments[int(name[:9]) :][:1]) or ([UNKNOWN] if is_open else None)
        if name == "BASH_SOURCE":
            return [state.arguments[0]]
        if name == "PWD":
            return [absolute_folder(state)]
        value = state.variables.get(name, UNKNOWN)
        if not isinstance(value, dict):
            return None if value is None or (subscript not in (None, "0") and not is_unknown(value)) else [value]
        key = subscript or "0"
        if key not in value and all(map(str.isdecimal, value)):
            index = calculate(key, state)
            key = UNKNOWN if index is None else str(index + len(value) if index < 0 else index)
        if key in value:
            return [value[key]]
        return [UNKNOWN] if is_unknown("".join([key, *value, *value.values()])) else None

    def _with_default(self, part: Parameter, values: list[str] | None) -> list[str]:
        # A variable that neither the script nor the settings give is taken to be unset, as its default suggests.
        is_absent = part.name.isidentifier() and part.name not in self._state.variables and not part.prefix
        if part.operator.endswith("+") and values == [UNKNOWN]:
            return values
        is_unset = is_absent or not values or (part.operator.startswith(":") and not any(values))
        if part.operator.endswith("+"):
            return [""] if is_unset else [self.text(part.operand)]
        if values and not is_unset:
            return values
        default = self.text(part.operand)
        if part.operator.endswith("="):
            self._state.assign(part.name, default)
        return [default]

    def _changed(self, value: str, part: Parameter) -> str:
        operator, pattern = part.operator, self.pattern(part.operand)
        if is_unknown(value + pattern):
            return UNKNOWN
        if operator == ":":
            bounds = self._bounds(part, len(value))
            return UNKNOWN if bounds is None else value[bounds]
        if operator[0] in "^," and not pattern:
            changed = value.upper() if operator[0] == "^" else value.lower()
            return changed if len(operator) == 2 else changed[:1] + value[1:]
        if operator in ("/", "//") and pattern and not re.search(r"[*?\[]", pattern):
            replacement = self.text(part.replacement)
            self._budget.spend(value.count(pattern) * len(replacement))
            return UNKNOWN if "&" in replacement else value.replace(pattern, replacement, -1 if operator == "//" else 1)
        if operator[0] not in "#%/" or len(value) > _MAX_MATCHED_LENGTH or matches("", pattern) is None:
            return UNKNOWN
        self._budget.spend(len(value) ** 2 // 10)
        return _replaced(value, operator, pattern, self.text(part.replacement))

    def _bounds(self, part: Parameter, size: int) -> slice | None:
        offset, has_length, length = self.text(part.operand).partition(":")
        start = calculate(offset or "0", self._state)
        count = calculate(length, self._state) if has_length else None
        if start is None or (has_length and count is None):
            return None
        if start < -size:
            return slice(0)
        if count is None or count < 0:
            return slice(start, count)
        return slice(start, None if start < 0 <= start + count else start + count)

    def _with_braces_expanded(self, word: Word) -> Iterator[Word]:
        if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in word):
            yield word
            return
        atoms: list[Part] = []
        for part in word:
            if isinstance(part, Text) and not part.quoted:
                atoms += [Text(piece) for piece in re.split(r"([{,}])", part.text) if piece]
            else:
                atoms.append(part)
        for variant in _brace_variants(atoms):
            self._budget.spend(10 * len(variant))
            yield tuple(variant)


def separators_of(state: State) -> str:
    value = state.variables.get("IFS")
    return value if isinstance(value, str) and not is_unknown(value) else _SPACE


def absolute_folder(state: State) -> str:
    folder = state.folder or UNKNOWN
    return folder if folder.startswith(("/", "~", UNKNOWN)) else f"{UNKNOWN}/{folder}"


def _replaced(value: str, operator: str, pattern: str, replacement: str) -> str:
    cuts = range(len(value) + 1)
    if operator in ("#", "##", "/#"):
        ends = [end for end in cuts if matches(value[:end], pattern)]
        return replacement + value[ends[0 if operator == "#" else -1] :] if ends else value
    if operator in ("%", "%%", "/%"):
        starts = [start for start in cuts if matches(value[start:], pattern)]
        return value[: starts[-1 if operator == "%" else 0]] + replacement if starts else value
    for start in cuts:
        if ends := [end for end in cuts[start + 1 :] if matches(value[start:end], pattern)]:
            rest = value[ends[-1] :]
            return (
                value[:start]
                + replacement
                + (_replaced(rest, "//", pattern, replacement) if operator == "//" else rest)
            )
    return value


def _brace_variants(atoms: list[Part]) -> Iterator[list[Part]]:
    """Expands the innermost `{a,b}` or `{1..3}` first."""
    opening = None
    for index, atom in enumerate(atoms):
        if atom == Text("{"):
            opening = index
        elif atom == Text("}") and opening is not None:
            if choices := _brace_choices(atoms[opening + 1 : index]):
                for choice in choices:
                    yield from _brace_variants([*atoms[:opening], *choice, *atoms[index + 1 :]])
                return
            opening = None
    yield atoms


def _brace_choices(inside: list[Part]) -> Iterable[list[Part]] | None:
    if Text(",") in inside:
        choices: list[list[Part]] = [[]]
        for atom in inside:
            if atom == Text(","):
                choices.append([])
            else:
                choices[-1].append(atom)
        return choices
    found = _RANGE.fullmatch(inside[0].text) if len(inside) == 1 and isinstance(inside[0], Text) else None
    if not found:
        return None
    first, last = (int(found[1]), int(found[2])) if found[1] else (ord(found[3]), ord(found[4]))
    step = 1 if first <= last else -1
    width = max((len(end) for end in found.groups("") if re.match(r"0\d", end)), default=0)
    return ([Text(str(number).zfill(width) if found[1] else chr(number))] for number in range(first, last + step, step))
