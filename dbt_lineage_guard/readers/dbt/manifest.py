"""manifest.json, v4 to v12, read without a schema: dbt adds keys without changing the version."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtMacro, DbtNode, DbtProject
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import DIALECTS, Namespace, Relation, dialect_named, fold, parse_name
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, as_mapping

OLDEST_VERSION, NEWEST_VERSION = 4, 12
_LOADED_AT = ("loaded_at_field", "loaded_at_query")
_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}


class _Dependencies(Struct):
    nodes: list[str] | None = None


class _TestMetadata(Struct):
    name: str | None = None


class _Node(Struct):
    name: str = ""
    resource_type: str = ""
    package_name: str = ""
    fqn: list[str] = []
    original_file_path: str | None = None
    patch_path: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    relation_name: str | None = None
    depends_on: _Dependencies | None = None
    config: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None
    owner: Any = None
    source_meta: dict[str, Any] | None = None
    tags: list[str] | None = None
    group: str | None = None
    access: str | None = None
    version: Any = None
    latest_version: Any = None
    source_name: str | None = None
    loaded_at_field: str | None = None
    loaded_at_query: str | None = None
    loader: str | None = None
    external: dict[str, Any] | None = None
    freshness: dict[str, Any] | None = None
    test_metadata: _TestMetadata | None = None
    attached_node: str | None = None
    language: str | None = None
    raw_code: str | None = None
    raw_sql: str | None = None
    compiled_code: str | None = None
    compiled_sql: str | None = None


class _Macro(Struct):
    name: str
    package_name: str
    macro_sql: str = ""
    original_file_path: str | None = None


class _Header(Struct):
    metadata: dict[str, Any]


class _Manifest(_Header):
    nodes: dict[str, _Node]
    sources: dict[str, _Node] | None = None
    exposures: dict[str, _Node] | None = None
    metrics: dict[str, _Node] | None = None
    semantic_models: dict[str, _Node] | None = None
    saved_queries: dict[str, _Node] | None = None
    unit_tests: dict[str, _Node] | None = None
    functions: dict[str, _Node] | None = None
    macros: dict[str, _Macro] | None = None
    selectors: dict[str, Any] | None = None
    disabled: dict[str, list[_Node]] | None = None


def read_manifest(data: bytes, origin: str, files: ProjectFiles) -> DbtProject:
    manifest = _decode(data, origin)
    dialect = dialect_named(str(manifest.metadata.get("adapter_type") or "")) or "generic"
    sections = (
        *(manifest.nodes, manifest.sources, manifest.exposures, manifest.metrics),
        *(manifest.semantic_models, manifest.saved_queries, manifest.unit_tests, manifest.functions),
    )
    raw = {key: node for section in sections for key, node in (section or {}).items()}
    nodes = {
        key: _node(key, raw[key], dialect, files)
        for key in sorted(raw)
        if (raw[key].config or {}).get("enabled") is not False
    }
    models = [node for node in nodes.values() if node.is_built_here]
    name = manifest.metadata.get("project_name") or files.name or _commonest(node.package for node in models)
    namespace = _namespace(dialect, [node for node in models if node.package == name], files.target)
    return DbtProject(
        name=name,
        folder=files.shown_folder,
        manifest_path=origin,
        dbt_version=tuple(map(int, re.findall(r"\d+", str(manifest.metadata.get("dbt_version")))[:3])),
        namespace=namespace,
        nodes=nodes,
        disabled_paths=frozenset(
            _posix(node.original_file_path) for found in (manifest.disabled or {}).values() for node in found
        ),
        macros=tuple(
            DbtMacro(macro.name, macro.package_name, macro.macro_sql, _posix(macro.original_file_path))
            for _, macro in sorted((manifest.macros or {}).items())
            if not _is_our_own(macro.package_name, macro.name)
        ),
        selectors=manifest.selectors or {},
        variables=files.variables,
        target={
            "type": str(manifest.metadata.get("adapter_type")),
            **files.target,
            **dict.fromkeys(("database", "dbname", "project", "catalog"), namespace.database),
            **dict.fromkeys(("schema", "dataset"), namespace.schema),
        },
    )


def _is_our_own(package: str, name: str) -> bool:
    """Our dbt package and its snapshot touch no table, and a new export must not look like a change."""
    return package == "lineage_guard" or name == "default__lineage_guard_snapshot"


def _decode(data: bytes, origin: str) -> _Manifest:
    def error(cause: str) -> InputError:
        return InputError(f"{origin}: {cause}. Run `dbt parse` to write it again.")

    if not data.strip():
        raise error("the manifest is empty")
    try:
        try:
            manifest = msgspec.json.decode(data, type=_Manifest)
        except msgspec.ValidationError:
            _check_version(msgspec.json.decode(data, type=_Header), origin)
            raise
    except msgspec.ValidationError as cause:
        raise error(f"it is not a dbt manifest ({cause})") from cause
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as cause:
        raise error(f"the manifest is cut short or is not JSON ({cause})") from cause
    _check_version(manifest, origin)
    return manifest


def _check_version(header: _Header, origin: str) -> None:
    schema = str(header.metadata.get("dbt_schema_version"))
    match = re.search(r"manifest/v(\d+)", schema)
    if match is None:
        raise InputError(f"{origin}: it is not a dbt manifest (its schema is {schema})")
    if not OLDEST_VERSION <= int(match[1]) <= NEWEST_VERSION:
        age, remedy = ("newer", "dbt-lineage-guard") if int(match[1]) > NEWEST_VERSION else ("older", "dbt")
        raise InputError(
            f"{origin}: manifest v{match[1]} is {age} than the versions that this release reads "
            f"(v{OLDEST_VERSION} to v{NEWEST_VERSION}); upgrade {remedy}"
        )


def _node(key: str, node: _Node, dialect: str, files: ProjectFiles) -> DbtNode:
    config = node.config or {}
    path = _posix(node.original_file_path)
    code = node.raw_code or node.raw_sql or ""
    metas = (config.get("meta"), node.meta, node.source_meta)
    owner = next((meta["owner"] for meta in metas if isinstance(meta, dict) and meta.get("owner")), node.owner)
    rules = node.freshness or {}
    return DbtNode(
        id=key,
        kind=node.resource_type or key.partition(".")[0],
        name=node.name,
        package=node.package_name,
        fqn=tuple(node.fqn),
        path=path,
        parents=_parents(node),
        relation=_relation(node, dialect),
        patch_path=_posix(node.patch_path.partition("://")[2]) if node.patch_path else None,
        tags=tuple(node.tags or config.get("tags") or ()),
        config=config,
        group=node.group or config.get("group"),
        access=node.access or config.get("access"),
        owner=_owner_name(owner),
        version=None if node.version is None else str(node.version),
        latest_version=None if node.latest_version is None else str(node.latest_version),
        source_name=node.source_name,
        has_freshness_rule=any(
            (rules.get(level) or {}).get("count") is not None for level in ("warn_after", "error_after")
        ),
        error_after=error_after_seconds(rules),
        has_loaded_at=any((node.loaded_at_field, node.loaded_at_query, *map(config.get, _LOADED_AT))),
        writers=_writers(metas) if node.source_name else {},
        loader=node.loader or "",
        locations=_locations(node, files.external_root),
        needs_refresh=_needs_refresh(node.external or {}, dialect),
        routine=_full_name(node, dialect) if node.resource_type == "function" else None,
        pointer=_pointer(node, dialect, files),
        test_name=node.test_metadata.name if node.test_metadata else None,
        tested_node=node.attached_node,
        language=node.language or "sql",
        # Previews of dbt 2 left the code out of the manifest.
        raw_code=(files.text_of(path) or code) if code == "--placeholder--" else code,
        compiled_code=node.compiled_code or node.compiled_sql,
    )


def error_after_seconds(freshness: dict[str, Any]) -> int | None:
    rule = as_mapping(freshness.get("error_after"))
    count, period = rule.get("count"), str(rule.get("period"))
    return count * _SECONDS[period] if isinstance(count, int) and period in _SECONDS else None


def _writers(metas: Iterable[Any]) -> dict[str, tuple[str, ...]]:
    said = next((meta["lineage_guard"] for meta in metas if "lineage_guard" in as_mapping(meta)), None)
    return {key: tuple(map(str, item if isinstance(item, list) else [item])) for key, item in as_mapping(said).items()}


def _needs_refresh(external: dict[str, Any], dialect: str) -> bool:
    if dialect == "snowflake":
        return bool(external.get("location")) and not external.get("auto_refresh") and not external.get("snowpipe")
    return dialect != "bigquery" and bool(external.get("partitions"))


def _locations(node: _Node, external_root: str) -> tuple[str, ...]:
    """As dbt-external-tables and dbt-duckdb take them."""
    config = node.config or {}
    if config.get("materialized") == "external":
        options = {str(key).lower(): value for key, value in as_mapping(config.get("options")).items()}
        suffix = "" if options.get("partition_by") else f".{config.get('format') or options.get('format') or 'parquet'}"
        return (str(config.get("location") or f"{external_root}/{node.alias or node.name}{suffix}"),)
    if any("external_location" in as_mapping(where) for where in (config, node.meta, node.source_meta)):
        # This holds the location filled in: a quoted path, or a call whose first argument has some.
        first = re.search(r"\[[^\]]*\]|'[^']*'", node.relation_name or "")
        return tuple(re.findall(r"'([^']*)'", first[0])) if first else ()
    external = node.external or {}
    given = as_mapping(external.get("options")).get("uris") or external.get("location")
    return tuple(map(str, given if isinstance(given, list) else filter(None, [given])))


def _pointer(node: _Node, dialect: str, files: ProjectFiles) -> Relation | None:
    wish = as_mapping((node.config or {}).get("latest_version_pointer"))
    if not wish or node.version is None or str(node.version) != str(node.latest_version):
        return None
    by_default = as_mapping(files.document.get("flags")).get("latest_version_pointer_enabled_by_default")
    if not (by_default if wish.get("enabled") is None else wish["enabled"]):
        return None
    alias = str(wish.get("alias") or node.name).strip()
    written = node.relation_name and node.relation_name.replace(node.alias or node.name, alias)
    return _relation(replace(node, alias=alias, relation_name=written), dialect) if alias != node.alias else None


def _parents(node: _Node) -> tuple[str, ...]:
    """dbt lists a model's sources in an order that changes from parse to parse. A test's order tells what it tests."""
    parents = dict.fromkeys(node.depends_on.nodes or ()) if node.depends_on else {}
    return tuple(parents if node.test_metadata or node.resource_type == "unit_test" else sorted(parents))


def _owner_name(owner: object) -> str | None:
    if isinstance(owner, dict):
        return _owner_name(owner.get("team") or owner.get("name"))
    if isinstance(owner, list):
        return _owner_name(owner[0]) if len(owner) == 1 else None
    return str(owner) if owner else None


def _relation(node: _Node, dialect: str) -> Relation | None:
    return _full_name(node, dialect) if node.resource_type in ("model", "seed", "snapshot", "source") else None


def _full_name(node: _Node, dialect: str) -> Relation:
    written = node.relation_name

    def stored(part: str | None) -> str:
        if not part:
            return ""
        if part[0] in '"`[':
            return ".".join(parse_name(part, dialect))
        quoted = any(f"{quote}{part}" in written for quote in '"`[') if written else dialect != "snowflake"
        return fold(part, dialect, quoted=quoted)

    database = stored(node.database) if DIALECTS[dialect].has_databases else ""
    return Relation(database, stored(node.schema), stored(node.identifier or node.alias or node.name))


def _namespace(dialect: str, models: list[DbtNode], target: dict[str, str]) -> Namespace:
    """The manifest does not record its target, but models with no database or schema of their own show it."""
    placed = [(node.config, node.relation) for node in models if node.relation]
    plain = [relation.database for config, relation in placed if not _sets(config, "database")]
    database = _commonest(plain) or fold(target.get("database", ""), dialect)
    schemas = [relation.schema for config, relation in placed if not _sets(config, "schema")]
    schema = fold(target.get("schema", ""), dialect) or _commonest(schemas) or DIALECTS[dialect].default_schema
    return Namespace(dialect, database or _commonest(relation.database for _, relation in placed), schema)


def _sets(config: Mapping[str, Any], part: str) -> bool:
    """A snapshot may do so with `target_database` and `target_schema`."""
    return bool(config.get(part) or config.get(f"target_{part}"))


def usual_place(project: DbtProject) -> tuple[str, str]:
    """The database and schema of its models that name none of their own, which are its target's."""
    own = [node for node in project.nodes.values() if node.is_built_here and node.package == project.name]
    plain = (node for node in own if node.kind != "snapshot" and not node.config.get("schema"))
    return project.namespace.database, _commonest(node.relation.schema for node in plain if node.relation)


def _commonest(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), "")


def _posix(path: str | None) -> str:
    return (path or "").replace("\\", "/")
