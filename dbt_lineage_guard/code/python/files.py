"""Paths, and the repository's files that code opens: SQL, templates, and settings in YAML or JSON."""

import json
import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from dbt_lineage_guard.code.python import standard_library, storage
from dbt_lineage_guard.code.python.containers import FileText, from_python
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    DATA,
    Imitation,
    Module,
    PlainMethod,
    Shuffled,
    as_text,
    for_each_choice,
    is_certain,
    is_only_unknown,
    record,
)
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.system.yaml_files import parse_yaml

PATH_METHODS = {
    *("absolute", "as_posix", "exists", "expanduser", "glob", "is_file", "iterdir", "joinpath", "open"),
    *("read_text", "resolve", "rglob", "with_name", "with_suffix", "write_text"),
}
# A file of any other kind is data, which the job may well have fetched anew.
_CODE = (".sql", ".sh", ".j2", ".jinja", ".jinja2", ".tpl", ".tmpl", ".hql")
_SETTINGS = (".json", ".yaml", ".yml", ".txt")
_GIVE_A_LOCAL_FOLDER = ("tempfile.TemporaryDirectory", "tempfile.gettempdir", "tempfile.mkdtemp", "Path.home")


def path_attribute(path: str, name: str) -> Any:
    if is_only_unknown(path) and name in ("parent", "parents", "name", "stem", "suffix"):
        return DATA
    if name in ("parent", "parents"):
        folders = [posixpath.dirname(path) or "."]
        while len(folders) < 8:
            folders.append(posixpath.dirname(folders[-1]) or ".")
        return folders[0] if name == "parent" else folders
    if name in ("name", "stem", "suffix"):
        base = posixpath.basename(path)
        # The probe gives a member of an enumeration as its value, whose `name` is another text.
        is_a_path = "/" in path or "." in path
        return (
            {"name": base, **dict(zip(("stem", "suffix"), posixpath.splitext(base), strict=True))}[name]
            if is_a_path
            else DATA
        )
    return path if name == "value" else PlainMethod(path, name)


def call_path_method(state: State, path: str, name: str, args: list[Any]) -> Any:
    match name, args:
        case "read_text" | "open", _:
            return _open(state, path, args[0] if args and name == "open" else "r")
        case "write_text", _:
            return _open(state, path, "w")
        case "exists" | "is_file", _:
            return _exists(state, path)
        case "glob" | "rglob", [pattern]:
            return _glob(state, posixpath.join(path, "**" if name == "rglob" else "", as_text(pattern)))
        case "iterdir", _:
            return _glob(state, posixpath.join(path, "*"))
        case "joinpath", _:
            return posixpath.join(path, *map(as_text, args))
        case "with_name", [other]:
            return posixpath.join(posixpath.dirname(path), as_text(other))
        case "with_suffix", [suffix]:
            return posixpath.splitext(path)[0] + as_text(suffix)
    return posixpath.normpath(path) if name == "resolve" else path


def joined_to_folder(state: State, path: str) -> str:
    return posixpath.normpath(posixpath.join(state.process.folder or "", path))


def _text_at(state: State, path: str) -> str | None:
    files = state.knowledge.around.files
    if not path.endswith((*_CODE, *_SETTINGS)) or path in state.process.written:
        return None
    for exact in (joined_to_folder(state, path), path):
        if (text := files.read(exact)) is not None:
            return text
    found = files.find(path, state.process.folder)
    # Settings have such common names that a folder must fit too.
    fits = found and (path.endswith(_CODE) or found.split("/")[-2:] == posixpath.normpath(path).split("/")[-2:])
    return files.read(found) if found and fits else None


def _open(state: State, /, file: Any, mode: Any = "r", *_args: Any, **_options: Any) -> Any:
    def opened(path: Any) -> Any:
        writes = bool(re.search("[wax]", as_text(mode))) and is_certain(mode)
        storage.note_location(state, path, "write" if writes else "read")
        if writes:
            state.process.written.add(as_text(path))
        text = None if writes else _text_at(state, as_text(path))
        return DATA if text is None else FileText(text)

    return for_each_choice(opened, file)


def _exists(state: State, path: Any, /) -> Any:
    return for_each_choice(lambda chosen: _text_at(state, as_text(chosen)) is not None or DATA, path)


def _files_below(state: State, folder: str) -> list[str]:
    """Relative to the folder. A path on another machine is placed by its longest ending that the repository has."""
    parts = posixpath.normpath(folder).split("/")
    is_elsewhere = (folder.startswith("/") and parts[1:2] != ["tmp"]) or UNKNOWN in folder
    endings = ["/".join(parts[start:]) for start in range(1, len(parts))] if is_elsewhere else []
    for candidate in (joined_to_folder(state, folder), posixpath.normpath(folder), *endings):
        if below := state.modules.files.under(candidate):
            return [posixpath.relpath(path, candidate) for path in below]
    return []


def _glob(state: State, pattern: Any, /, **_options: Any) -> Any:
    parts = as_text(pattern).split("/")
    fixed = next((index for index, part in enumerate(parts) if re.search(r"[*?\[]", part)), len(parts) - 1)
    folder, wanted = "/".join(parts[:fixed]), "/".join(parts[fixed:])

    def fits(path: str) -> bool:
        if "**" in wanted:
            return fnmatchcase(path, wanted) or fnmatchcase(path, wanted.replace("**/", ""))
        return path.count("/") == wanted.count("/") and fnmatchcase(path, wanted)

    below = _files_below(state, folder or ".")
    if wanted == "*":  # It lists folders too.
        below = list(dict.fromkeys(path.partition("/")[0] for path in below))
    found = [posixpath.join(folder, path) for path in below if fits(path)]
    holds_code = any(path.endswith((*_CODE, ".yaml", ".yml")) for path in found)
    return state.new(Shuffled(found)) if holds_code else DATA


def _list_folder(state: State, folder: Any = ".", /) -> Any:
    found = _glob(state, posixpath.join(as_text(folder), "*"))
    return found if found is DATA else state.new(Shuffled(map(posixpath.basename, found)))


def _parsed(state: State, text: Any, parse: Callable[[str], Any]) -> Any:
    """A masked secret in a file spoils only its own value."""
    if not isinstance(text, str) or is_only_unknown(text) or not (is_certain(text) or isinstance(text, FileText)):
        return DATA
    return _own_copy(state, _parsed_once(str(text), parse))


@lru_cache(maxsize=500)
def _parsed_once(text: str, parse: Callable[[str], Any]) -> Any:
    try:
        return from_python(parse(text))
    except (InputError, RecursionError, ValueError):
        return DATA


def _own_copy(state: State, value: Any) -> Any:
    """A job may change what it has parsed."""
    if type(value) is dict:
        return state.new({key: item if type(item) is str else _own_copy(state, item) for key, item in value.items()})
    return state.new([_own_copy(state, item) for item in value]) if type(value) is list else value


def parsed_json(state: State, text: Any, /, **_options: Any) -> Any:
    return for_each_choice(_parsed, state, text, json.loads)


def _parsed_yaml(state: State, /, stream: Any, *_loader: Any, **_options: Any) -> Any:
    return for_each_choice(_parsed, state, stream, _as_pyyaml_reads)


def _as_pyyaml_reads(text: str) -> Any:
    """It reads YAML 1.1, where `no` is false."""
    header = "%YAML 1.1\n" + ("" if re.search(r"^---", text, re.MULTILINE) else "---\n")
    return parse_yaml(header + text, "a task's file", repeats=True)


def _template_environment(state: State, /, loader: Any = None, **_options: Any) -> Any:
    def template(args: list[Any], kwargs: dict[str, Any]) -> Any:
        folders = loader if isinstance(loader, list) else [loader if isinstance(loader, str) else UNKNOWN]

        def text_of(name: Any) -> Any:
            found = (_text_at(state, posixpath.join(as_text(folder), as_text(name))) for folder in folders)
            return next(filter(None, found), DATA)

        return for_each_choice(text_of, args[0] if args else kwargs.get("name"))

    from_string = Imitation(lambda args, _: args[0] if args else DATA)
    return record({"get_template": Imitation(template), "from_string": from_string, "filters": DATA, "globals": DATA})


def _package_folder(state: State, package: Any, /) -> Any:
    if isinstance(package, str) and is_certain(package):
        package = standard_library.IMITATIONS["importlib.import_module"](state, package)
    return f"./{package.folder or posixpath.dirname(package.path or '')}" if isinstance(package, Module) else UNKNOWN


IMITATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("builtins.open", "io.open", "codecs.open", "fsspec.open", "smart_open.open"), _open),
    **dict.fromkeys(("path.exists", "path.isfile"), _exists),
    **dict.fromkeys(("glob.glob", "glob.iglob"), _glob),
    **dict.fromkeys(("json.load", "json.loads"), parsed_json),
    **dict.fromkeys(("yaml.load", "yaml.safe_load", "yaml.full_load"), _parsed_yaml),
    **dict.fromkeys(("jinja2.Environment", "sandbox.SandboxedEnvironment"), _template_environment),
    **dict.fromkeys(
        ("os.getcwd", "Path.cwd"), lambda state: f"./{state.process.folder}" if state.process.folder else f"./{UNKNOWN}"
    ),
    **dict.fromkeys(_GIVE_A_LOCAL_FOLDER, lambda _state, /, *_args, **_options: f"/tmp/tmp{UNKNOWN}"),
    "jinja2.FileSystemLoader": lambda _state, /, searchpath, **_options: searchpath,
    "os.listdir": _list_folder,
    "resources.files": _package_folder,
}
