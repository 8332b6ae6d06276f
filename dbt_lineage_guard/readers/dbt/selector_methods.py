"""Whether one node matches one `method:value`."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.readers.dbt.selector_syntax import SelectionError

Matcher = Callable[[DbtNode], bool]

# These depend on files that exist only when the command runs.
RUN_TIME_METHODS = ("state", "result", "source_status")
_OWN_SECTIONS = ("exposure", "metric", "semantic_model", "saved_query", "unit_test")
_TEST_TYPES: dict[str, Matcher] = {
    **dict.fromkeys(("generic", "schema"), lambda node: node.kind == "test" and node.test_name is not None),
    "singular": lambda node: node.kind == "test" and node.test_name is None,
    "data": lambda node: node.kind == "test",
    "unit": lambda node: node.kind == "unit_test",
}


def matcher(method: str, value: Any, project: DbtProject) -> Matcher:
    name, *keys = method.split(".")
    text = str(value)
    if name == "config":
        return lambda node: node.kind not in _OWN_SECTIONS and _config_matches(node.config, keys, value)
    if name in _OWN_SECTIONS:
        return lambda node: node.kind == name and _parts_match([node.package, node.name], text.split("."))
    if name == "test_type" and text in _TEST_TYPES:
        return _TEST_TYPES[text]
    package = project.name if text == "this" else text
    # Before this release, a wildcard did not look inside folders.
    wildcard_finds_leaves = project.dbt_version >= (1, 11, 1)
    on_disk = cache(lambda: {p for n in project.nodes.values() if n.package == project.name for p in _down_to(n.path)})
    matchers: dict[str, Matcher] = {
        "access": lambda node: node.kind == "model" and node.access == text,
        "file": lambda node: _file_matches(posixpath.basename(node.path), text),
        "fqn": lambda node: node.kind != "source" and _fqn_matches(node, text, wildcard_finds_leaves),
        "group": lambda node: bool(group := node.config.get("group")) and fnmatchcase(str(group), text),
        "package": lambda node: fnmatchcase(node.package, package),
        "path": lambda node: _path_matches(node, text, None if node.package == project.name else on_disk()),
        "resource_type": lambda node: node.kind == text,
        "source": lambda node: node.kind == "source" and _source_matches(node, text.split(".")),
        "tag": lambda node: any(fnmatchcase(tag, text) for tag in node.tags),
        "test_name": lambda node: _test_name_matches(node, text),
        "version": lambda node: node.kind == "model" and _version_stage(node) == text,
    }
    if name not in matchers:
        raise SelectionError(f"{method}:{value} is not a way to select nodes")
    return matchers[name]


def _fqn_matches(node: DbtNode, pattern: str, wildcard_finds_leaves: bool) -> bool:
    versioned = node.version is not None and len(node.fqn) > 1
    leaf = node.fqn[-2] if versioned else node.fqn[-1] if node.fqn else node.name
    if pattern in ("*", leaf):
        return True
    wanted = pattern.split(".")
    if versioned and "_".join(node.fqn[-2:]) == "_".join(wanted[-2:]):
        return True
    fixed = next((index for index, part in enumerate(wanted) if re.search(r"[*?\[\]]", part)), len(wanted))
    if fixed == 0 and len(wanted) == 1 and wildcard_finds_leaves and fnmatchcase(leaf, pattern):
        return True
    for fqn in (node.fqn, node.fqn[1:]):
        parts = ".".join(fqn).split(".")
        rest_matches = fixed == len(wanted) or fnmatchcase(".".join(parts[fixed:]), ".".join(wanted[fixed:]))
        if len(parts) >= len(wanted) and parts[:fixed] == wanted[:fixed] and rest_matches:
            return True
    return False


def _down_to(path: str) -> list[str]:
    parts = path.split("/")
    return ["".join(f"{part}/" for part in parts[:end]) for end in range(len(parts) + 1)]


def _path_matches(node: DbtNode, pattern: str, on_disk: set[str] | None) -> bool:
    """A match is the node's file, a folder above it, or the YAML that describes it.

    dbt globs the project's own folder, so a package's node matches only by a path that is `on_disk` there too.
    """
    glob = _glob(pattern)
    if any(glob.fullmatch(path) for path in _down_to(node.path) if on_disk is None or path in on_disk):
        return True
    return bool(node.patch_path and not pattern.rstrip("/").endswith("**") and glob.fullmatch(f"{node.patch_path}/"))


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    def translated(part: str) -> str:
        pieces = re.split(r"(\*+|\?|\[[^\]]+\])", part)
        special = {"*": "[^/]*", "?": "[^/]"}
        return "".join(
            re.escape(piece) if index % 2 == 0 else special.get(piece[0], piece.replace("[!", "[^"))
            for index, piece in enumerate(pieces)
        )

    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    try:
        return re.compile("".join("(?:[^/]+/)*" if part == "**" else f"{translated(part)}/" for part in parts))
    except re.error as error:
        raise SelectionError(f"path:{pattern} is not a valid pattern") from error


def _file_matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(posixpath.splitext(name)[0], pattern)


def _parts_match(parts: list[str], patterns: list[str]) -> bool:
    return len(patterns) <= len(parts) and all(map(fnmatchcase, parts[-len(patterns) :], patterns))


def _source_matches(node: DbtNode, patterns: list[str]) -> bool:
    return _parts_match([node.package, node.source_name or "", node.name], patterns + ["*"] * (len(patterns) == 1))


def _test_name_matches(node: DbtNode, pattern: str) -> bool:
    name = node.name if node.kind == "unit_test" else node.test_name
    return name is not None and fnmatchcase(name, pattern)


def _config_matches(config: Any, keys: list[str], wanted: Any) -> bool:
    for key in keys:
        if not isinstance(config, dict) or key not in config:
            return False
        config = config[key]
    ignores_case = keys == ["severity"]
    return any(
        str(item).lower() == str(wanted).lower() if ignores_case or isinstance(item, bool) else item == wanted
        for item in (config if isinstance(config, list) else [config])
    )


def _version_stage(node: DbtNode) -> str:
    if node.version is None or node.latest_version is None:
        return "none"
    if node.version == node.latest_version:
        return "latest"
    try:
        return "old" if float(node.version) < float(node.latest_version) else "prerelease"
    except ValueError:
        return "old" if node.version < node.latest_version else "prerelease"
