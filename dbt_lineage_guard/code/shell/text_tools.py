"""What the small tools that scripts build names and SQL with would print."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.shell.words import unescaped
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

_MAX_NUMBERS = 10_000
_CLASSES = {"[:lower:]": "a-z", "[:upper:]": "A-Z"}
_NAMES_FILES = re.compile(r"gs://.*/[^/]*[*.][^/]*$")
_SILENT = {"chmod", "chown", "cp", "ln", "mkdir", "mv", "rm", "rmdir", "sleep", "touch"}
# These install a tool and nothing else, so `curl ... | sh` need not be unknown.
_INSTALLERS = re.compile(r"https://(astral\.sh/|install\.python-poetry\.org|bootstrap\.pypa\.io/)")


class Inputs(NamedTuple):
    stdin: str
    environment: Mapping[str, str]
    read: Callable[[str], str | None]


def output_of(program: str, arguments: Sequence[str], inputs: Inputs) -> str:
    """UNKNOWN for any other program, and for options that are not modelled."""
    if program in _SILENT or (program in ("curl", "wget") and any(map(_INSTALLERS.match, arguments))):
        return ""
    printed = _TOOLS[program](list(arguments), inputs) if program in _TOOLS else None
    return f"{UNKNOWN}\n" if printed is None else printed


def _echo(arguments: list[str], _inputs: Inputs) -> str:
    flags = ""
    while arguments and re.fullmatch(r"-[neE]+", arguments[0]):
        flags += arguments.pop(0)
    text = " ".join(arguments)
    return (unescaped(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf(arguments: list[str], _inputs: Inputs) -> str | None:
    template, *values = arguments[arguments[:1] == ["--"] :] or [""]
    pieces = re.split(r"(%%|%0?\d?[sd])", unescaped(template))
    if any("%" in piece for piece in pieces[::2]):
        return None

    def filled(field: str) -> str:
        if field == "%%":
            return "%"
        value = values.pop(0) if values else ""
        if field.endswith("s"):
            return field % value
        return field % int(value) if re.fullmatch(r"-?(0|[1-9]\d{0,17})", value) else UNKNOWN

    rounds: list[str] = []
    while not rounds or (values and set(pieces[1::2]) - {"%%"} and len(rounds) < _MAX_NUMBERS):
        rounds.append("".join(filled(piece) if index % 2 else piece for index, piece in enumerate(pieces)))
    return "".join(rounds) if len(rounds) < _MAX_NUMBERS else None


def _cat(arguments: list[str], inputs: Inputs) -> str | None:
    texts = [inputs.stdin if path == "-" else inputs.read(path) for path in arguments or ["-"]]
    return "".join(f"{UNKNOWN}\n" if text is None else text for text in texts)


def _listed_keys(arguments: list[str], _inputs: Inputs) -> str | None:
    """`gsutil ls` and `gcloud storage ls` print whole URLs, for which one pattern stands."""
    words = [word for word in arguments if word not in ("storage", "-m", "-q", "-r", "--recursive")]
    if words[:1] != ["ls"] or not words[1:] or not all(url.startswith("gs://") for url in words[1:]):
        return None
    patterns = (url if _NAMES_FILES.match(url) else f"{url.rstrip('/')}/*" for url in words[1:])
    return "".join(f"{pattern.replace('*', UNKNOWN)}\n" for pattern in patterns)


def _envsubst(arguments: list[str], inputs: Inputs) -> str | None:
    reference = r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))"
    if arguments:
        return None
    return re.sub(reference, lambda found: inputs.environment.get(found[1] or found[2], UNKNOWN), inputs.stdin)


def _sed(arguments: list[str], inputs: Inputs) -> str | None:
    """Only the replacement of plain text."""
    scripts = [arguments[index + 1] for index, word in enumerate(arguments[:-1]) if word == "-e"] or arguments[:1]
    text = _cat([word for word in arguments if word != "-e" and word not in scripts], inputs) or ""
    for script in (part.strip() for line in scripts for part in re.split(r";(?=\s*s\W)", line)):
        found = re.fullmatch(r"s([/|#,])((?:(?!\1)[^.*\[\\^$])+)\1((?:(?!\1)[^&\\])*)\1(g?)", script)
        if not found or is_unknown(found[2]) or len(text) * len(found[3]) > _MAX_NUMBERS**2:
            return None
        lines = text.split("\n")
        text = "\n".join(line.replace(found[2], found[3], -1 if found[4] else 1) for line in lines)
    return text


def _tr(arguments: list[str], inputs: Inputs) -> str | None:
    def characters(written: str) -> str:
        ranges = unescaped(_CLASSES.get(written, written))
        return re.sub(r"(\w)-(\w)", lambda ends: "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))), ranges)

    if len(arguments) != 2 or is_unknown(inputs.stdin + "".join(arguments)):
        return None
    first, second = map(characters, arguments)
    if "[" in first + second or not second or re.fullmatch(r"-[^d]\w*|-d\w+", first):
        return None
    if first == "-d":
        return inputs.stdin.translate(str.maketrans("", "", second))
    return inputs.stdin.translate(str.maketrans(first, second.ljust(len(first), second[-1])[: len(first)]))


def _cut(arguments: list[str], inputs: Inputs) -> str | None:
    found = re.fullmatch(r"-d ?(.) -f ?([1-9]\d?)", " ".join(arguments))
    if not found or is_unknown(inputs.stdin):
        return None
    rows = (line.split(found[1]) for line in inputs.stdin.splitlines())
    return "".join("".join(row if len(row) == 1 else row[int(found[2]) - 1 :][:1]) + "\n" for row in rows)


def _seq(arguments: list[str], _inputs: Inputs) -> str | None:
    if not 1 <= len(arguments) <= 3 or not all(re.fullmatch(r"\d{1,9}", word) for word in arguments):
        return None
    *before, last = map(int, arguments)
    first, step = [*before, 1, 1][:2]
    numbers = range(first, last + 1, step or 1)
    return "".join(f"{number}\n" for number in numbers) if len(numbers) <= _MAX_NUMBERS else None


def _basename(arguments: list[str], _inputs: Inputs) -> str | None:
    path, suffix, *_ = [*arguments[arguments[:1] == ["--"] :], "", ""]
    name = posixpath.basename(path.rstrip("/"))
    return None if path.startswith("-") else f"{name.removesuffix(suffix) or name}\n"


def _dirname(arguments: list[str], _inputs: Inputs) -> str | None:
    path = "".join(arguments[-1:]).rstrip("/")
    return None if is_unknown(posixpath.basename(path)) else f"{posixpath.dirname(path) or '.'}\n"


def _last_argument(arguments: list[str], _inputs: Inputs) -> str | None:
    return f"{arguments[-1]}\n" if arguments else None


_TOOLS: dict[str, Callable[[list[str], Inputs], str | None]] = {
    "basename": _basename,
    "cat": _cat,
    "cut": _cut,
    "dirname": _dirname,
    "echo": _echo,
    "envsubst": _envsubst,
    "gcloud": _listed_keys,
    "gsutil": _listed_keys,
    "printf": _printf,
    "readlink": _last_argument,
    "realpath": _last_argument,
    "sed": _sed,
    "seq": _seq,
    "tee": lambda _arguments, inputs: inputs.stdin,
    "tr": _tr,
}
