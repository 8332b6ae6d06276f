"""What a shell script or an argument list runs."""

import posixpath
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dbt_lineage_guard.code.shell.clients import CLIENTS, FileLookup, client_clues
from dbt_lineage_guard.code.shell.dbt_arguments import VERBS, dbt_command
from dbt_lineage_guard.code.shell.words import (
    DEFINES,
    SimpleCommand,
    expand,
    expand_document,
    simple_commands,
    substituted_commands,
)
from dbt_lineage_guard.model.evidence import Clue
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

_KEYWORDS = {"if", "then", "else", "elif", "fi", "while", "until", "do", "done", "esac", "!", "{", "}", "time"}
_DECLARATIONS = {"export", "local", "readonly", "declare"}
_SHELLS = {"bash", "sh", "zsh", "dash"}
# These run another program, named somewhere among their arguments.
_LAUNCHERS = {
    *("command", "conda", "docker", "docker-compose", "doppler", "dotenv", "env", "exec", "flock", "hatch"),
    *("kubectl", "mamba", "micromamba", "nice", "nohup", "pdm", "pipenv", "pipx", "pixi", "podman", "poetry"),
    *("python", "python3", "stdbuf", "sudo", "timeout", "uv", "uvx", "xargs"),
    *("chronic", "gosu", "ionice", "runuser", "time", "tini"),
}
_TOUCH_NO_TABLE = {
    *(":", "[", "[[", "awk", "basename", "break", "case", "cat", "chmod", "chown", "continue", "cp", "cut", "date"),
    *("deactivate", "df", "dirname", "du", "echo", "exit", "false", "find", "git", "grep", "gunzip", "gzip", "head"),
    *("jq", "ln", "ls", "mkdir", "mktemp", "mv", "pip", "pip3", "popd", "printenv", "printf", "pwd", "read", "return"),
    *("rm", "rmdir", "rsync", "sed", "set", "sleep", "sort", "tail", "tar", "tee", "test", "touch", "tr"),
    *("trap", "true", "umask", "uniq", "unset", "unzip", "wait", "wc", "which", "whoami", "zip"),
    *("7z", "7za", "azcopy", "bunzip2", "bzip2", "gpg", "gsutil", "iconv", "md5sum", "rclone", "s3cmd", "scp"),
    *("sha256sum", "stat", "tippecanoe", "xz", "zcat", "zstd"),
}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_DBT = re.compile(r"dbt(-ol|f|\.exe|\.cli\.main)?")
_MAX_DEPTH = 8
# Of commands, with loops unrolled and variables filled in.
MAX_CHARACTERS = 2_000_000
_LEAST_FOR_A_COMMAND = 50
_MAX_LAUNCHER_ARGUMENTS = 500


class _TooLongError(Exception):
    pass


@dataclass
class _Budget:
    left: int = MAX_CHARACTERS

    def spend(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            raise _TooLongError


class Shell(NamedTuple):
    """What a script starts with."""

    variables: Mapping[str, str]
    lookup: FileLookup
    folder: str | None = None
    # Set for a container, whose entry point may be dbt itself.
    image: str | None = None
    depth: int = 0
    # Shared by a script and those that it calls.
    budget: _Budget | None = None


def script_clues(script: str, shell: Shell) -> Iterator[Clue]:
    if shell.depth > _MAX_DEPTH:
        yield Unknown("not-followed", "its scripts call each other too deeply")
        return
    try:
        yield from _Script(shell).run_text(script)
    except (_TooLongError, RecursionError):
        if shell.budget:
            raise
        yield Unknown(
            "not-followed",
            f"its shell commands are nested too deeply, or come to more than {MAX_CHARACTERS:,} characters",
        )


class _Script:
    def __init__(self, shell: Shell) -> None:
        self.variables = dict(shell.variables)
        self.functions: dict[str, Sequence[SimpleCommand]] = {}
        self.budget = shell.budget or _Budget()
        self.shell = shell._replace(variables=self.variables, depth=shell.depth + 1, budget=self.budget)

    def run_text(self, script: str) -> Iterator[Clue]:
        self.budget.spend(len(script))
        yield from self.run(simple_commands(script))

    def run(self, commands: Sequence[SimpleCommand]) -> Iterator[Clue]:
        index, piped = 0, None
        while index < len(commands):
            command = commands[index]
            words = list(command.words)
            self.budget.spend(_LEAST_FOR_A_COMMAND + len(command.input_text or ""))
            while words and words[0] in _KEYWORDS:
                words.pop(0)
            for inner in (text for word in words for text in substituted_commands(word)):
                yield from script_clues(inner, self.shell)
            if words[:1] == ["for"] and len(words) > 1:
                end = _loop_end(commands, index)
                for value in self.arguments(words[3:])[:50] or [UNKNOWN]:
                    self.variables[words[1]] = value
                    yield from self.run(commands[index + 1 : end])
                index = end
            elif words[:1] == [DEFINES] and len(words) == 2:
                end = _function_end(commands, index)
                self.functions[words[1]], index = commands[index + 1 : end], end
            elif not _is_ignored_check(commands, index):
                arguments = yield from self.step(words, self.given(command, piped))
                piped = self.output(arguments)
            index += 1

    def arguments(self, words: Sequence[str]) -> list[str]:
        return [argument for word in words for argument in self.expanded(word, self.variables)]

    def expanded(self, word: str, variables: Mapping[str, str], *, split: bool = True) -> list[str]:
        self.budget.spend(len(word) + sum(len(variables.get(name, "")) for name in re.findall(r"\$\{?(\w+)", word)))
        return expand(word, variables, split=split)

    def given(self, command: SimpleCommand, piped: str | None) -> str | None:
        if command.input_text is not None:
            return expand_document(command.input_text, self.variables)
        if command.input_file is not None:
            return self.shell.lookup(command.input_file)
        return piped if command.is_piped_into else None

    def output(self, arguments: Sequence[str]) -> str | None:
        if len(arguments) == 2 and arguments[0] in ("echo", "cat"):
            return arguments[1] if arguments[0] == "echo" else self.shell.lookup(arguments[1])
        return None

    def step(self, words: list[str], given: str | None) -> Generator[Clue, None, list[str]]:
        declares = bool(words) and words[0] in _DECLARATIONS
        words = words[declares:]
        assigned: dict[str, str] = {}
        while words and (match := _ASSIGNMENT.fullmatch(words[0])):
            before = self.variables.get(match[1], UNKNOWN) if match[2] else ""
            assigned[match[1]] = before + "".join(self.expanded(match[3], self.variables | assigned, split=False))
            words = words[1:]
        arguments = [] if declares else self.arguments(words)
        if not arguments:
            self.variables.update(assigned)
        elif arguments[0] in self.functions:
            outer = {name: self.variables.pop(name) for name in list(self.variables) if not name.isidentifier()}
            self.variables.update(_parameters(arguments[1:]))
            yield from self.run(self.functions[arguments[0]])
            self.variables.update(outer)
        elif arguments[0] == "shift":
            count = int(arguments[1]) if arguments[1:] and arguments[1].isdecimal() else 1
            given_before = [
                self.variables.pop(str(n)) for n in range(1, len(self.variables) + 1) if str(n) in self.variables
            ]
            self.variables.update(_parameters(given_before[count:]) if given_before else {})
        elif arguments[0] in ("cd", "pushd"):
            self.shell = self.shell._replace(folder=posixpath.join(self.shell.folder or "", arguments[-1]))
        else:
            yield from program_clues(arguments, self.shell._replace(variables=self.variables | assigned), given)
        return arguments


def _loop_end(commands: Sequence[SimpleCommand], start: int) -> int:
    depth = 0
    for index in range(start, len(commands)):
        keywords = commands[index].words[:2]
        depth += (keywords[0] == "do") - (keywords[0] == "done")
        if depth == 0 and keywords[0] == "done":
            return index
    return len(commands)


def _function_end(commands: Sequence[SimpleCommand], start: int) -> int:
    depth = 0
    for index in range(start, len(commands)):
        depth += {DEFINES: 1, "{": 1, "}": -1}.get(commands[index].words[0], 0)
        if depth == 0:
            return index
    return len(commands)


def _is_ignored_check(commands: Sequence[SimpleCommand], index: int) -> bool:
    """`dbt source freshness || true` guards nothing."""
    after = commands[index + 1 : index + 2]
    is_ignored = any(command.follows_or and command.words[0] in ("true", ":", "echo") for command in after)
    return is_ignored and ("source", "freshness") in pairwise(commands[index].words)


def _parameters(arguments: Sequence[str], first: int = 1) -> dict[str, str]:
    numbered = {str(number): value for number, value in enumerate(arguments, start=first)}
    return {**numbered, **dict.fromkeys("@*", " ".join(arguments[1 - first :]))}


def program_clues(arguments: Sequence[str], shell: Shell, given: str | None = None) -> Iterator[Clue]:
    """One program with its arguments, already expanded."""
    path, *rest = arguments
    # `sys.executable -m` runs a module.
    program = "python" if is_unknown(path) and rest[:1] == ["-m"] else posixpath.basename(path)
    if shell.image is not None and shell.depth == 1 and _reads_as_dbt(arguments, plainly="dbt" in shell.image):
        program, rest = "dbt", list(arguments)
    if _DBT.fullmatch(program) or (is_unknown(program) and _reads_as_dbt(rest)):
        if command := dbt_command(rest, shell.variables, shell.folder):
            yield command
    elif program in CLIENTS:
        yield from client_clues(program, rest, given, shell.lookup, shell.variables)
    elif program in ("ogr2ogr", "ogrinfo"):
        from dbt_lineage_guard.code.shell.gdal import gdal_clues

        yield from gdal_clues(program, rest)
    elif program == "eval":
        yield from script_clues(" ".join(rest), shell)
    elif program == "su" and "-c" in rest[:-1]:
        yield from script_clues(rest[rest.index("-c") + 1], shell)
    elif program == "meltano" and rest[:1] == ["invoke"] and (launched := _launched(rest)):
        yield from program_clues(launched, shell)
    elif program == "ssh" and (remote := _remote_command(rest) or given):
        yield from script_clues(remote, shell._replace(folder=None))
    elif program in _SHELLS or program in ("source", ".") or program.endswith((".sh", ".bash")):
        yield from _script_file_clues(arguments if program.endswith("sh") and "." in program else rest, shell, given)
    elif re.sub(r"\.\d+$", "", program) in _LAUNCHERS and (launched := _launched(rest)):
        settings = {match[1]: match[3] for argument in rest if (match := _ASSIGNMENT.fullmatch(argument))}
        yield from program_clues(launched, shell._replace(variables={**shell.variables, **settings}), given)
    elif is_unknown(program):
        yield Unknown("run-time", "its command is only known at run time")
    elif not _touches_no_table(program, rest):
        yield Unknown("not-followed", f"it runs {program}, whose tables cannot be seen")


def _remote_command(arguments: Sequence[str]) -> str:
    """What follows ssh's options and the host."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if re.fullmatch(r"-\w*[bcDEeFIiJLlmOopQRSWw]", arguments[index]) else 1
    return " ".join(arguments[index + 1 :])


def _touches_no_table(program: str, arguments: Sequence[str]) -> bool:
    if program in ("curl", "wget"):  # A request that sends something may start a load elsewhere.
        return not any(
            re.match(r"-[a-zA-Z]*[XdFT]|--(request|data|form|json|upload|post|method)", a) for a in arguments
        )
    return program in _TOUCH_NO_TABLE or (program, *arguments[:1]) in (("aws", "s3"), ("gcloud", "storage"))


def _reads_as_dbt(arguments: Sequence[str], *, plainly: bool = False) -> bool:
    options = {argument.partition("=")[0] for argument in arguments}
    has_dbt_option = options & {"--select", "-s", "--models", "--selector", "--profiles-dir", "--project-dir"}
    first_word = next((argument for argument in arguments if not argument.startswith("-")), "")
    return first_word in VERBS and (plainly or bool(has_dbt_option))


def _launched(arguments: Sequence[str]) -> Sequence[str]:
    for index, argument in enumerate(arguments[:_MAX_LAUNCHER_ARGUMENTS]):
        name, after = posixpath.basename(argument), arguments[index + 1 :]
        names_a_package = index > 0 and arguments[index - 1] in ("--from", "--with", "-n", "--name", "-u", "--user")
        is_dbt = re.match(r"dbt\b", name) and after and (after[0] in VERBS or is_unknown(after[0]))
        if not names_a_package and (is_dbt or (name == "dbt" and set(after) & set(VERBS) and "dbt" not in after)):
            return ["dbt", *after]
        if not names_a_package and (name in CLIENTS or name in _SHELLS):
            return arguments[index:]
    return ()


def _script_file_clues(arguments: Sequence[str], shell: Shell, given: str | None) -> Iterator[Clue]:
    inline = any(re.fullmatch(r"-[a-z]*c[a-z]*", argument) for argument in arguments[:3])
    if "pipefail" in arguments[:3]:
        arguments = [argument for argument in arguments if argument != "pipefail"]
    start = next((index for index, argument in enumerate(arguments) if not argument.startswith("-")), None)
    if start is None:
        yield from script_clues(given or UNKNOWN, shell)
        return
    target, *rest = arguments[start:]
    script = target if inline else shell.lookup(target)
    if script is not None:
        variables = {**shell.variables, **_parameters(rest, first=0 if inline else 1)}
        yield from script_clues(script, shell._replace(variables=variables))
    elif not re.search(r"(activate|\.env|profile|rc)$", target):
        yield Unknown("not-followed", f"it runs {posixpath.basename(target)}, which was not found")
