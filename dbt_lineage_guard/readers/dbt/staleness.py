"""Compares a manifest with the files of its project, by content alone.

Only dbt can tell all that a file means, so this looks at what decides tables and selections, where that is plain text.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.readers.dbt.manifest import error_after_seconds
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, as_mapping
from dbt_lineage_guard.system.yaml_files import parse_yaml

_COMPARED_SETTINGS = ("materialized", "schema", "database", "alias", "incremental_strategy", "enabled")
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def why_stale(project: DbtProject, files: ProjectFiles, texts: Mapping[str, str]) -> str | None:
    """The first difference that is found. `texts` are the project's files."""
    if files.folder is None:
        return None
    try:
        return next(_differences(project, files, texts), None)
    except InputError as error:
        return str(error)


def _differences(project: DbtProject, files: ProjectFiles, texts: Mapping[str, str]) -> Iterator[str]:
    own = [node for node in project.nodes.values() if node.package == project.name and node.path]
    yield from _code_differences(project, own, files, texts)
    yield from _macro_differences(project, files, texts)
    described = (path for path in files.paths_below("model-paths") if path.lower().endswith((".yml", ".yaml")))
    documents = {path: as_mapping(parse_yaml(texts.get(path, ""), path, repeats=True)) for path in described}
    yield from _source_differences(project, own, documents, has_ignore_file=".dbtignore" in texts)
    if not any("config(" in macro.source for macro in project.macros if macro.package == project.name):
        yield from _setting_differences(own, files, documents)
    yield from _selector_differences(project, texts.get("selectors.yml", ""))


def _code_differences(
    project: DbtProject, own: list[DbtNode], files: ProjectFiles, texts: Mapping[str, str]
) -> Iterator[str]:
    for node in own:
        for path in filter(None, (node.path, node.patch_path) if node.kind != "operation" else ()):
            if path not in texts and files.text_of(path) is None:
                yield f"{path} is gone"
        text = texts.get(node.path)
        if text is None or not node.path.lower().endswith((".sql", ".py")):
            continue
        if node.kind in ("model", "function") and _words(text) != _words(node.raw_code):
            yield f"{node.path} has changed"
        if node.kind == "snapshot" and _words(node.raw_code) not in _words(text):
            yield f"{node.path} has changed"
    if ".dbtignore" not in texts:
        known = {node.path for node in own} | project.disabled_paths
        for path in files.paths_below("model-paths", "snapshot-paths"):
            if path.lower().endswith(".sql") and path not in known and _words(texts.get(path, "")):
                yield f"{path} is new"


def _macro_differences(project: DbtProject, files: ProjectFiles, texts: Mapping[str, str]) -> Iterator[str]:
    written = {path: _words(texts.get(path, "")) for path in files.paths_below("macro-paths") if path.endswith(".sql")}
    own = [macro for macro in project.macros if macro.package == project.name and macro.path]
    for macro in own:
        if macro.path in texts and _words(macro.source) not in (written.get(macro.path) or _words(texts[macro.path])):
            yield f"{macro.path} has changed"
        elif macro.path not in texts:
            yield f"{macro.path} is gone"
    names = {macro.name for macro in own}
    for path, text in written.items() if ".dbtignore" not in texts else ():
        if not names.issuperset(re.findall(r"\{%-? ?macro (generate_\w+_name)\b", text)):
            yield f"{path} has a new macro"


def _source_differences(
    project: DbtProject, own: list[DbtNode], documents: Mapping[str, dict[str, Any]], *, has_ignore_file: bool
) -> Iterator[str]:
    sources = {(node.source_name, node.name): node for node in own if node.kind == "source"}
    for path, document in documents.items():
        for source in _entries(document, "sources"):
            for table in _entries(source, "tables") if "overrides" not in source else ():
                names = (str(source.get("name")), str(table.get("name")))
                node = sources.pop(names, None)
                if "{" in "".join(names):
                    return
                if node and _source_differs(node, source, table):
                    yield f"{path} has changed"
                if not node and path not in project.disabled_paths and not has_ignore_file:
                    yield f"{path} has the new source {'.'.join(names)}"
    yield from (f"{node.path} has changed" for node in sources.values() if node.path in documents)


def _source_differs(node: DbtNode, source: dict[str, Any], table: dict[str, Any]) -> bool:
    assert node.relation is not None
    parts = (
        (source.get("database") or source.get("project"), node.relation.database),
        (source.get("schema") or source.get("dataset") or source["name"], node.relation.schema),
        (table.get("identifier") or table["name"], node.relation.name),
    )
    if any(_is_plain(written) and found and _bare(written) != _bare(found) for written, found in parts):
        return True
    rules = as_mapping(as_mapping(table.get("config")).get("freshness") or table.get("freshness"))
    seconds = error_after_seconds(rules)
    return None not in (seconds, node.error_after) and seconds != node.error_after


def _setting_differences(
    own: list[DbtNode], files: ProjectFiles, documents: Mapping[str, dict[str, Any]]
) -> Iterator[str]:
    patches = {
        str(entry.get("name")): entry for document in documents.values() for entry in _entries(document, "models")
    }
    for node in own:
        if node.kind != "model" or node.version is not None:
            continue
        levels = [*_project_levels(node, files), as_mapping(patches.get(node.name, {}).get("config"))]
        for key in _COMPARED_SETTINGS:
            values = [level[name] for level in levels for name in (key, f"+{key}") if name in level]
            written = values[-1] if values else None
            is_comparable = _is_plain(written) and not re.search(rf"\b{key}['\"]?\s*[=:]", node.raw_code)
            if is_comparable and str(written).lower() != str(node.config.get(key, written)).lower():
                yield f"`{key}` of {node.name} has changed"
        listed = (level.get(name) for level in levels for name in ("tags", "+tags"))
        tags = [tag for found in listed for tag in (found if isinstance(found, list) else [found])]
        if any(_is_plain(tag) and str(tag) not in node.tags for tag in tags):
            yield f"the tags of {node.name} have changed"


def _project_levels(node: DbtNode, files: ProjectFiles) -> Iterator[dict[str, Any]]:
    """The sections of dbt_project.yml that apply to a model, from the widest."""
    level = as_mapping(files.document.get("models"))
    yield level
    for part in node.fqn:
        level = as_mapping(level.get(part))
        yield level


def _selector_differences(project: DbtProject, text: str) -> Iterator[str]:
    """A manifest restates each definition in another form, so only their words can be compared."""
    recorded = set(re.findall(r"\w+", json.dumps(project.selectors, ensure_ascii=False)))
    for selector in _entries(as_mapping(parse_yaml(text, "selectors.yml", repeats=True)), "selectors"):
        values = [str(selector.get("name")), *_values_in(selector.get("definition"))]
        if not recorded.issuperset(re.findall(r"\w+", " ".join(filter(_is_plain, values)))):
            yield "selectors.yml has changed"


def _values_in(definition: Any) -> Iterator[str]:
    if isinstance(definition, str):
        yield definition
    elif isinstance(definition, list):
        yield from (value for item in definition for value in _values_in(item))
    elif isinstance(definition, dict):
        yield from _values_in([definition.get(key) for key in ("value", "union", "intersection", "exclude")])


def _entries(mapping: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = mapping.get(key)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _is_plain(value: object) -> bool:
    return isinstance(value, (str, bool)) and "{" not in str(value)


def _bare(name: object) -> str:
    return re.sub(r'["`\[\]]', "", str(name)).strip().lower()


def _words(code: str) -> str:
    return " ".join(_JINJA_COMMENT.sub("", code.lstrip("\ufeff")).split())
