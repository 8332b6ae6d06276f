"""What one program does, given its arguments."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from dbt_lineage_guard.code.shell.clients import CLIENTS, client_clues
from dbt_lineage_guard.code.shell.dbt_arguments import VERBS, dbt_command
from dbt_lineage_guard.code.shell.gdal import gdal_clues
from dbt_lineage_guard.code.shell.launchers import launched
from dbt_lineage_guard.code.shell.processes import Process, read_options
from dbt_lineage_guard.code.shell.state import path_from
from dbt_lineage_guard.code.shell.storage import is_storage_command, storage_clues
from dbt_lineage_guard.model.evidence import Clue, ProgramCall, PythonCall
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

_TOUCH_NO_TABLE = {
    *("basename", "cat", "chmod", "chown", "cmp", "cp", "cut", "date", "deactivate", "df", "diff", "dirname", "du"),
    *("echo", "envsubst", "expr", "free", "git", "grep", "gunzip", "gzip", "head", "hostname", "id", "jq", "kill"),
    *("ln", "ls", "mkdir", "mktemp", "mv", "nproc", "paste", "pg_isready", "pgrep", "printenv", "printf", "ps"),
    *("readlink", "realpath", "rm", "rmdir", "rsync", "sed", "seq", "sleep", "sort", "split", "tail", "tar", "tee"),
    *("touch", "tr", "type", "uname", "uniq", "unzip", "wc", "which", "whoami", "yq", "zip"),
    *("7z", "7za", "base64", "bunzip2", "bzip2", "gpg", "iconv", "md5sum", "rclone"),
    *("scp", "sftp", "sha256sum", "ssh-add", "ssh-keygen", "ssh-keyscan", "stat", "tippecanoe", "xz", "zcat", "zstd"),
    *("apk", "apt", "apt-get", "dnf", "ensurepip", "pip", "pip3", "venv", "virtualenv", "yum"),
    *("test", "true", "false", "nvidia-smi", "pandoc", "yes"),
    *("alloydb-auth-proxy", "cloud-sql-proxy", "cloud_sql_proxy"),
}
# A program -> the first words of its commands that touch no table.
_IDLE_COMMANDS = {
    **dict.fromkeys(("conda", "mamba", "micromamba"), ("activate", "config", "create", "deactivate", "env", "install")),
    **dict.fromkeys(("pdm", "pipenv", "pipx", "pixi", "poetry"), ("config", "install", "lock", "sync")),
    "aws": ("configure", "sts", "ecr"),
    "gcloud": ("auth", "config", "secrets"),
    "montecarlo": ("import",),
    "uv": ("add", "export", "lock", "pip", "python", "sync", "tool", "venv"),
}
_SENDS_SOMETHING = re.compile(r"-[a-zA-Z]*[XdFT]|--(request|data|form|json|upload|post|method)")
_DBT = re.compile(r"dbt(-ol|f|\.exe|\.cli\.main)?")
_SPARK_FLAGS = ("--verbose", "-v", "--supervise")
_RUN_TIME_COMMAND = Unknown("run-time", "its command is only known at run time")


def program_clues(process: Process) -> Iterator[Clue]:
    started = launched(process)
    if started is None:
        yield from _reader_of(process)(process)
    for inner in started or ():
        yield from program_clues(inner) if isinstance(inner, Process) else [inner]


def reads_as_dbt(arguments: Sequence[str], *, plainly: bool = False) -> bool:
    """Whether these can only be dbt's arguments. With `plainly`, a verb is enough."""
    options = {argument.partition("=")[0] for argument in arguments}
    has_dbt_option = options & {"--select", "-s", "--models", "--selector", "--profiles-dir", "--project-dir"}
    first_word = next((argument for argument in arguments if not argument.startswith("-")), "")
    return first_word in VERBS and (plainly or bool(has_dbt_option))


def _reader_of(process: Process) -> Callable[[Process], Iterable[Clue]]:
    name, first = process.name, "".join(process.arguments[:1])
    if _DBT.fullmatch(name) or (is_unknown(name) and reads_as_dbt(process.arguments)):
        return _dbt
    # An unknown program before these is `sys.executable`, or a variable that holds an interpreter.
    if re.fullmatch(r"python[\d.]*", name) or (is_unknown(name) and (first == "-m" or first.endswith(".py"))):
        return _python
    if is_storage_command(process):
        return storage_clues
    if name in CLIENTS:
        return client_clues
    return _READERS.get(name, _other)


def _dbt(process: Process) -> Iterator[Clue]:
    if command := dbt_command(process.arguments, process.environment, process.folder):
        yield command


def _python(process: Process) -> Iterator[Clue]:
    words = list(process.arguments)
    while words and re.fullmatch(r"-[bBdEiIOqsSuvWX]\w*", words[0]) and not re.fullmatch(r"-\w*[cm]", words[0]):
        del words[: 2 if words[0] in ("-W", "-X") else 1]
    first, *rest = words or ["-"]
    if first in ("-V", "--version"):
        return
    if re.fullmatch(r"-\w*m", first) and rest:
        yield from _module(process.running(rest))
    elif re.fullmatch(r"-\w*c", first) and rest:
        yield _python_code(rest[0], rest[1:], process)
    elif first == "-" or path_from(process.folder, first) in process.written:
        yield _python_code(process.read(first) or UNKNOWN, rest, process)
    else:
        yield PythonCall("file", first, tuple(rest), process.settings, process.folder)


def _module(process: Process) -> Iterator[Clue]:
    name = process.words[0]
    if _DBT.fullmatch(name):
        yield from _dbt(process)
    elif name in _IDLE_COMMANDS:
        yield from program_clues(process)
    elif name not in ("ensurepip", "pip", "venv", "virtualenv"):
        yield PythonCall("module", name, process.arguments, process.settings, process.folder)


def _python_code(code: str, arguments: Sequence[str], process: Process) -> Clue:
    if code.strip() == UNKNOWN:
        return _RUN_TIME_COMMAND
    return PythonCall("code", code, tuple(arguments), process.settings, process.folder)


def _spark_submit(process: Process) -> Iterator[Clue]:
    with_values = [word for word in process.arguments if word.startswith("--") and word not in _SPARK_FLAGS]
    application, *rest = read_options(process.arguments, with_values, only_leading=True).positional or [UNKNOWN]
    if application.endswith(".py"):
        yield PythonCall("file", application, tuple(rest), process.settings, process.folder)
    else:
        yield Unknown("not-followed", f"it submits {posixpath.basename(application)}, whose tables cannot be seen")


def _shell(process: Process) -> Iterator[Clue]:
    options = read_options(process.arguments, ["-o", "-O"], only_leading=True)
    stops = "set -e; " if options.values("-e") else ""
    first, *rest = options.positional or [UNKNOWN]
    if options.values("-c"):
        yield process.shell(stops + first, rest)
    elif options.values("-s") or not options.positional:
        yield process.shell(
            stops + (UNKNOWN if process.input is None else process.input), ["bash", *options.positional]
        )
    elif (script := process.read(first)) is not None:
        yield process.shell(stops + script, [_own_path(first, process), *rest])
    else:
        yield Unknown("not-followed", f"it runs {posixpath.basename(first)}, which was not found")


def _own_path(path: str, process: Process) -> str:
    """A script's $0, from which it finds the files beside it."""
    found = process.files.find(path, process.folder)
    return f"/{found}" if found else path


def _request(process: Process) -> Iterator[Clue]:
    """A request that sends something may start a load elsewhere."""
    if any(map(_SENDS_SOMETHING.match, process.arguments)):
        yield Unknown("not-followed", f"it runs {process.name}, whose tables cannot be seen")


def _awk(process: Process) -> Iterator[Clue]:
    if any(re.search(r'system\s*\(|\|\s*("|getline)', argument) for argument in process.arguments):
        yield Unknown("not-followed", "it runs commands from awk, whose tables cannot be seen")


def _other(process: Process) -> Iterator[Clue]:
    name, path = process.name, process.words[0]
    is_idle = name in _TOUCH_NO_TABLE or "".join(process.arguments[:1]) in (*_IDLE_COMMANDS.get(name, ()), "--version")
    if is_unknown(name):
        yield _RUN_TIME_COMMAND
    elif name.endswith(".py"):
        yield from _python(process.running(["python", *process.words]))
    elif name.endswith((".sh", ".bash")) or path_from(process.folder, path) in process.written:
        yield from _shell(process.running(["bash", *process.words]))
    elif not is_idle:
        yield ProgramCall(path, process.arguments, process.settings, process.folder)


_READERS: dict[str, Callable[[Process], Iterable[Clue]]] = {
    **dict.fromkeys(("bash", "dash", "sh", "zsh"), _shell),
    **dict.fromkeys(("curl", "wget"), _request),
    **dict.fromkeys(("ogr2ogr", "ogrinfo"), lambda process: gdal_clues(process.name, process.arguments)),
    "awk": _awk,
    "spark-submit": _spark_submit,
}
