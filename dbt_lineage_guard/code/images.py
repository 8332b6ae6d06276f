"""What a container image runs, from its Dockerfile in the repository."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.model.names import UNKNOWN

_DOCKERFILE = re.compile(r"(?:([\w.-]+)\.)?(?:Dockerfile|dockerfile|Containerfile)(?:[.-]([\w.-]+))?")
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_BUILT_BY = re.compile(r"docker (?:buildx )?build\b(.*)")


@dataclass
class Image:
    dockerfile: str
    entry_point: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    folder: str | None = None
    # The folder of the repository that its code is copied from.
    source_folder: str = ""


def image_name(reference: str) -> str:
    """`loader` for `registry/team/loader:1.2`."""
    return _plain(re.split(r"[:@]", reference.rpartition("/")[2])[0])


def images_in(files: Repository) -> dict[str, Image]:
    """The repository's images by name. A name that several Dockerfiles could have is left out."""
    paths = files.named_like(_DOCKERFILE.pattern)
    guessed: dict[str, set[str]] = {}
    for path in paths:
        for name in _names_by_place(path, files):
            guessed.setdefault(name, set()).add(path)
    named = {name: found.pop() for name, found in guessed.items() if len(found) == 1}
    named |= {name: path for name, path in (_names_in_builds(files) if paths else ()) if path in paths}
    return {name: _read(path, files) for name, path in named.items()}


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def _names_by_place(path: str, files: Repository) -> Iterator[str]:
    folder, name = posixpath.split(path)
    parts = _DOCKERFILE.fullmatch(name)
    if parts and (own := parts[1] or parts[2]):
        yield _plain(own)
        return
    folder = re.sub(r"(^|/)docker$", "", folder)
    if folder:
        yield _plain(posixpath.basename(folder))
    project = files.read(posixpath.join(folder, "pyproject.toml")) or ""
    yield from map(_plain, re.findall(r"""^name\s*=\s*["']([\w.-]+)""", project, re.MULTILINE)[:1])


def _names_in_builds(files: Repository) -> Iterator[tuple[str, str]]:
    """From `docker build -t` in a Makefile, and from the services of a Compose file."""
    for path in files.named("Makefile"):
        for line in _BUILT_BY.findall((files.read(path) or "").replace("\\\n", " ")):
            tag, file = (re.search(rf"\s(?:{option})[ =](\S+)", line) for option in ("-t|--tag", "-f|--file"))
            if tag:
                yield image_name(tag[1]), _beside(path, file[1] if file else f"{line.split()[-1]}/Dockerfile")
    for path in (path for name in _COMPOSE_FILES for path in files.named(name)):
        for service in re.split(r"\n(?= {2}[\w.-]+:)", files.read(path) or ""):
            keys = dict(re.findall(r"""^ +(image|build|context|dockerfile): *["']?([^\s"']*)""", service, re.MULTILINE))
            if {"image", "build"} <= keys.keys():
                context = keys.get("context") or keys["build"] or "."
                yield image_name(keys["image"]), _beside(path, f"{context}/{keys.get('dockerfile', 'Dockerfile')}")


def _beside(path: str, other: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), other))


def _read(path: str, files: Repository) -> Image:
    stages: dict[str, Image] = {}
    image, inherits_command = Image(path), False
    text = re.sub(r"(?m)^\s*#.*\n", "", files.read(path) or "")
    for instruction, rest in re.findall(r"(?m)^\s*([A-Za-z]+)[ \t]+(.*)", re.sub(r"\\[ \t]*\n", " ", text)):
        match instruction.upper():
            case "FROM":
                base, *alias = [word for word in rest.split() if not word.startswith("--")] or [""]
                image, inherits_command = replace(stages.get(base) or Image(path)), True
                stages["".join(alias[-1:])] = image
            case "ENTRYPOINT":
                image.entry_point, image.command = _command(rest), [] if inherits_command else image.command
            case "CMD":
                image.command, inherits_command = _command(rest), False
            case "WORKDIR":
                image.folder = posixpath.join(image.folder or "/", _expanded(rest.strip(), image))
            case "ENV":
                image.environment = image.environment | _settings(_expanded(rest, image))
            case "COPY" | "ADD" if "--from" not in rest:
                image.source_folder = _copied_folder(rest, path, files) or image.source_folder
    image.source_folder = image.source_folder or posixpath.dirname(path)
    return image


def _command(text: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), list):
            return [str(word) for word in words]
    return ["sh", "-c", text]


def _expanded(text: str, image: Image) -> str:
    return re.sub(
        r"\$(?:\{(\w+)[^}]*\}|(\w+))", lambda found: image.environment.get(found[1] or found[2], UNKNOWN), text
    )


def _settings(text: str) -> dict[str, str]:
    name, _, value = text.strip().partition(" ")
    if "=" not in name:
        return {name: value.strip()}
    with suppress(ValueError):
        return dict(word.partition("=")[::2] for word in shlex.split(text))
    return {}


def _copied_folder(text: str, dockerfile: str, files: Repository) -> str | None:
    """The source of a COPY, if it is one folder with Python in it. The build may start in either of two places."""
    words = [word for word in text.split() if not word.startswith("--")]
    if len(words) != 2 or not re.fullmatch(r"\./?|/[\w-]+/?", words[1]):
        return None
    for folder in (_beside(dockerfile, words[0]), posixpath.normpath(words[0])):
        if folder != "." and any(path.endswith(".py") for path in files.under(folder)):
            return folder
    return None
