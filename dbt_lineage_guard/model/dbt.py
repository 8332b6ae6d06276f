"""A dbt project, and a command that runs part of one."""

from typing import Any, Literal

from msgspec import Struct

from dbt_lineage_guard.model.names import Namespace, Relation
from dbt_lineage_guard.model.scripts import ScriptLineage

# What ref() gives for a model that has no table of its own.
EPHEMERAL_PREFIX = "__dbt__cte__"


class DbtCommand(Struct, frozen=True, tag=True):
    """`verb` is as typed, with `freshness` for `source freshness`. Terms may hold the UNKNOWN marker."""

    verb: str
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    resource_types: tuple[str, ...] = ()
    exclude_resource_types: tuple[str, ...] = ()
    indirect_selection: str = "eager"
    project_dir: str | None = None
    macro: str | None = None
    macro_args: str | None = None
    # As they were given, so that the command can be run again in the same way.
    vars: str | None = None
    target: str | None = None
    profile: str | None = None
    profiles_dir: str | None = None
    environment: tuple[tuple[str, str], ...] = ()
    full_refresh: bool = False
    # The first moment of a microbatch run, and the one after its last.
    event_time_start: str | None = None
    event_time_end: str | None = None
    # What `run-operation --sql` sends.
    sql: str | None = None
    # Some of its arguments are only known at run time.
    open_ended: bool = False
    # The node that Cosmos made this task for.
    node_id: str | None = None


class ServiceJob(Struct, frozen=True, tag=True):
    """Work that a task starts in a hosted service, by each id or name that the task has for it."""

    service: Literal["dbt-cloud", "fivetran", "airbyte"]
    names: tuple[str, ...]


class DbtNode(Struct, frozen=True):
    id: str
    # dbt's resource type: model, seed, snapshot, test, source, exposure...
    kind: str
    name: str
    package: str
    fqn: tuple[str, ...]
    path: str
    parents: tuple[str, ...] = ()
    relation: Relation | None = None
    patch_path: str | None = None
    tags: tuple[str, ...] = ()
    config: dict[str, Any] = {}
    group: str | None = None
    access: str | None = None
    owner: str | None = None
    version: str | None = None
    latest_version: str | None = None
    source_name: str | None = None
    has_freshness_rule: bool = False
    # The age in seconds at which `dbt source freshness` fails for a source.
    error_after: int | None = None
    has_loaded_at: bool = False
    # Who writes a source, as its `meta.lineage_guard` and its `loader` say.
    writers: dict[str, tuple[str, ...]] = {}
    loader: str = ""
    # Where the files of an external source or model are, as URLs, paths or stages.
    locations: tuple[str, ...] = ()
    # An external table that shows new files only once it has been refreshed.
    needs_refresh: bool = False
    # The view that dbt makes over a model's latest version.
    pointer: Relation | None = None
    # A function's name in the warehouse.
    routine: Relation | None = None
    test_name: str | None = None
    tested_node: str | None = None
    language: str = "sql"
    raw_code: str = ""
    compiled_code: str | None = None

    @property
    def materialized(self) -> str:
        return str(self.config.get("materialized") or "")

    @property
    def hooks(self) -> list[str]:
        keys = ("pre-hook", "pre_hook", "post-hook", "post_hook")
        hooks = [hook for key in keys if isinstance(listed := self.config.get(key), list) for hook in listed]
        return [str(hook.get("sql", "") if isinstance(hook, dict) else hook) for hook in hooks]

    @property
    def holds_no_data(self) -> bool:
        return self.kind == "model" and self.materialized in ("view", "ephemeral")

    @property
    def is_built_here(self) -> bool:
        """Another project's model shows in a manifest as a node with no file."""
        return self.kind in ("model", "seed", "snapshot") and bool(self.path)


class DbtMacro(Struct, frozen=True):
    name: str
    package: str
    source: str
    path: str = ""


class NodeSql(Struct, frozen=True, omit_defaults=True):
    """What a node's SQL names, whether or not dbt knows. `beside` is its hooks and run-time queries."""

    body: ScriptLineage = ScriptLineage()
    beside: ScriptLineage = ScriptLineage()
    # The environment variables that it looked up, with a digest of each value.
    environment: dict[str, str] = {}
    vars: tuple[str, ...] = ()
    # A digest of how its config() and ref() calls, as we rendered them, differ from the manifest. Empty if they agree.
    mismatch: str = ""


class DbtProject(Struct, frozen=True):
    name: str
    # Relative to the workspace; None when there is only a manifest.
    folder: str | None
    manifest_path: str
    dbt_version: tuple[int, ...]
    namespace: Namespace
    nodes: dict[str, DbtNode]
    disabled_paths: frozenset[str] = frozenset()
    macros: tuple[DbtMacro, ...] = ()
    selectors: dict[str, Any] = {}
    # `vars` of dbt_project.yml, with our own setting, which outranks them, under the empty key.
    variables: dict[str, Any] = {}
    target: dict[str, str] = {}
    sql: dict[str, NodeSql] = {}
    # The commands of its dbt Cloud jobs, by each job's id and names.
    cloud_jobs: dict[str, tuple[str, ...]] = {}

    def path_of(self, node: DbtNode) -> str:
        """The node's file, relative to the workspace."""
        package = "" if node.package == self.name else f"dbt_packages/{node.package}/"
        return f"{'' if self.folder in (None, '.') else f'{self.folder}/'}{package}{node.path}"
