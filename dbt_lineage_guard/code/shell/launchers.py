"""Programs that only start another: `uv run`, `timeout`, `xargs`, `docker run`, `ssh` and their like."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.shell.processes import Process, read_options, split_words
from dbt_lineage_guard.code.shell.state import path_from
from dbt_lineage_guard.model.evidence import ShellCall
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

Launched = list[Process | ShellCall]


class _Launcher(NamedTuple):
    # Its options that take a value.
    with_values: str = ""
    # How many other words stand before the command.
    operands: int = 0
    folder_options: str = ""


_UV = _Launcher(
    "--with --with-requirements --with-editable --from --python -p --project --directory --package --extra --group "
    "--only-group --no-group --env-file --index --index-url --extra-index-url --default-index --cache-dir -w",
    folder_options="--directory",
)
_CONDA = _Launcher("-n --name -p --prefix --cwd", folder_options="--cwd")
_LAUNCHERS = {
    **dict.fromkeys(("chronic", "command", "dumb-init", "nohup", "setsid", "tini", "xvfb-run"), _Launcher()),
    **dict.fromkeys(("hatch run", "pipenv run", "rye run", "meltano invoke"), _Launcher()),
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _CONDA),
    "doppler run": _Launcher("-p --project -c --config -t --token"),
    "dotenv run": _Launcher("-f --file -e"),
    "dotenv": _Launcher("-f --file -e"),
    "env": _Launcher("-u --unset -C --chdir", folder_options="-C --chdir"),
    "exec": _Launcher("-a"),
    "flock": _Launcher("-w --timeout -E", operands=1),
    "gosu": _Launcher(operands=1),
    "ionice": _Launcher("-c -n"),
    "nice": _Launcher("-n"),
    "pdm run": _Launcher("-p --project"),
    "pipx run": _Launcher("--spec --python"),
    "pixi run": _Launcher("-e --environment --manifest-path"),
    "poetry run": _Launcher("-C --directory -P --project", folder_options="-C --directory"),
    "runuser": _Launcher("-u --user -g"),
    "stdbuf": _Launcher("-i -o -e"),
    "sudo": _Launcher("-u --user -g --group"),
    "time": _Launcher("-f -o"),
    "timeout": _Launcher("-k --kill-after -s --signal", operands=1),
}
_DOCKER_OPTIONS = (
    "-e --env --env-file -v --volume --mount -w --workdir --entrypoint --name --network --net -p --publish -u --user "
    "-m --memory --cpus --gpus --platform --pull -l --label -h --hostname --add-host --shm-size --log-driver --log-opt "
    "-f --file --project-name --profile"
)
_SSH_OPTIONS = [f"-{letter}" for letter in "bcDEeFIiJLlmOopQRSWw"]
_SETTING = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def launched(process: Process) -> Launched | None:
    """What it starts, or None if it is no launcher."""
    if process.name in _OWN_SYNTAX:
        return _OWN_SYNTAX[process.name](process)
    for name, launcher in _LAUNCHERS.items():
        program, *verbs = name.split()
        if program == process.name and (found := _after(verbs, process, launcher)) is not None:
            return found
    return None


def _after(verbs: Sequence[str], process: Process, launcher: _Launcher) -> Launched | None:
    with_values = launcher.with_values.split()
    options = read_options(process.arguments, with_values, only_leading=True)
    for verb in verbs:
        if options.positional[:1] != [verb]:
            return None
        following = read_options(options.positional[1:], with_values, only_leading=True)
        options = following._replace(given=[*options.given, *following.given])
    words, environment = options.positional[launcher.operands :], dict(process.environment)
    while words and (setting := _SETTING.fullmatch(words[0])):
        environment[setting[1]], words = setting[2], words[1:]
    folder = options.last(*launcher.folder_options.split())
    process = process._replace(
        environment=environment, folder=path_from(process.folder, folder) if folder else process.folder
    )
    if not words or (process.name == "command" and options.given):
        return []
    if words[0] == "-c":
        return [process.shell("".join(words[1:2]))]
    if process.name == "uv" and options.values("-m", "--module"):
        words = ["python", "-m", *words]
    elif process.name == "meltano" and words[0].startswith("dbt"):
        words = ["dbt", *filter(None, words[0].split(":")[1:]), *words[1:]]
    elif process.name in ("uvx", "pipx"):
        words[0] = re.split(r"@|==", words[0])[0]
    return [process.running(words)]


def _docker(process: Process) -> Launched | None:
    options = read_options(process.arguments, _DOCKER_OPTIONS.split(), only_leading=True)
    while options.positional[:1] in (["compose"], ["container"]):
        options = read_options(options.positional[1:], _DOCKER_OPTIONS.split(), only_leading=True)
    verb, *rest = options.positional or [""]
    if verb not in ("run", "exec"):
        return [] if verb in ("build", "images", "login", "ps", "pull", "push", "rm", "rmi", "stop", "tag") else None
    options = read_options(rest, _DOCKER_OPTIONS.split(), only_leading=True)
    image, *words = options.positional or [UNKNOWN]
    given = (setting.partition("=") for setting in options.values("-e", "--env"))
    environment = {
        name: value if has_value else process.environment.get(name, UNKNOWN) for name, has_value, value in given
    }
    entry_point, folder = options.last("--entrypoint"), options.last("-w", "--workdir")
    if verb == "exec":
        return [process.running(words or [UNKNOWN])._replace(environment=environment, folder=folder)]
    script = shlex.join([entry_point, *words] if entry_point else words)
    return [ShellCall(script, tuple(environment.items()), folder, image, uses_entry_point=entry_point is None)]


def _kubectl(process: Process) -> Launched | None:
    if "--" not in process.arguments[:-1] or not {"exec", "run"} & set(process.arguments):
        return None
    return [process.running(process.words[process.words.index("--") + 1 :])._replace(folder=None)]


def _ssh(process: Process) -> Launched:
    after_host = read_options(process.arguments, _SSH_OPTIONS, only_leading=True).positional[1:]
    return _remote(process, " ".join(read_options(after_host, _SSH_OPTIONS, only_leading=True).positional))


def _gcloud(process: Process) -> Launched | None:
    if process.arguments[:2] != ("compute", "ssh"):
        return None
    after = process.words[process.words.index("--") + 1 :] if "--" in process.words else ()
    return _remote(process, read_options(process.arguments, ["--command"]).last("--command") or " ".join(after))


def _remote(process: Process, command: str) -> Launched:
    reads_its_input = re.fullmatch(r"((ba)?sh( -\w+)*)?", command)
    return [process._replace(folder=None).shell(process.input or UNKNOWN if reads_its_input else command)]


def _su(process: Process) -> Launched:
    command = read_options(process.arguments, ["-c", "--command", "-s"]).last("-c", "--command")
    return [process.shell(command or process.input or UNKNOWN)]


def _xargs(process: Process) -> Launched:
    options = read_options(process.arguments, ["-I", "-n", "-P", "-L", "-d", "-a", "--max-procs"], only_leading=True)
    words, placeholder, count = options.positional or ["echo"], options.last("-I"), options.last("-n")
    is_plain = {name for name, _ in options.given} <= {"-I", "-n", "-P", "-r", "-t", "--max-procs"}
    text = process.input if process.input is not None and is_plain else UNKNOWN
    process = process._replace(input=None)
    if placeholder:
        lines = filter(None, map(str.strip, text.splitlines()))
        return [process.running([word.replace(placeholder, line) for word in words]) for line in lines]
    items = split_words(text)
    size = int(count) if count and re.fullmatch(r"[1-9]\d{0,5}", count) else len(items) or 1
    return [process.running([*words, *items[start : start + size]]) for start in range(0, len(items) or 1, size)]


def _find(process: Process) -> Launched:
    return list(_executed_by_find(process))


def _executed_by_find(process: Process) -> Iterator[Process]:
    words = process.arguments
    for start in (index for index, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")):
        end = next((index for index in range(start, len(words)) if words[index] in (";", "+")), len(words))
        for path in _found_files(words[:start], process) or [UNKNOWN]:
            yield process.running([word.replace("{}", path) for word in words[start + 1 : end]] or [UNKNOWN])


def _found_files(arguments: Sequence[str], process: Process) -> list[str]:
    """The repository's files that `find FOLDER -name PATTERN` lists. None are known for other conditions."""
    folder, *conditions = [word for word in arguments if word not in ("-type", "f")] or [UNKNOWN]
    if len(conditions) != 2 or conditions[0] != "-name" or is_unknown(conditions[1]):
        return []
    return process.files.matching(f"{folder.rstrip('/')}/**/{conditions[1]}", process.folder)


_OWN_SYNTAX: dict[str, Callable[[Process], Launched | None]] = {
    **dict.fromkeys(("docker", "docker-compose", "podman"), _docker),
    "find": _find,
    "gcloud": _gcloud,
    "kubectl": _kubectl,
    "ssh": _ssh,
    "su": _su,
    "xargs": _xargs,
}
