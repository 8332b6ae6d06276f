"""The tables that one node's SQL names: in its body, in both branches, in its hooks and in its queries."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.scripts import read_script, read_session
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtCommand, DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.model.definitions import Routine
from dbt_lineage_guard.model.names import UNKNOWN, Name, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage, merged
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.readers.dbt.invocations import SHAPING_SETTINGS, parse_vars
from dbt_lineage_guard.readers.dbt.template_context import TemplateContext
from dbt_lineage_guard.readers.dbt.templates import Renderer, Rendering
from dbt_lineage_guard.system.cache import digest

_SNAPSHOT_TAG = re.compile(r"\{%-?\s*(?:end)?snapshot\b.*?%\}")
_STARTS_A_STATEMENT = re.compile(r"\s*(select|with|begin|declare)\b", re.IGNORECASE)
# A materialization's own copies of the model's table, which it renames or drops through the adapter.
_WORKING_COPY = re.compile(r"__dbt_(tmp|backup)", re.IGNORECASE)
_QUERIES_FROM_PYTHON = re.compile(r"\b(session|spark)\.(sql|table|read|execute)\b")


class NodeReader:
    def __init__(self, project: DbtProject, environment: Mapping[str, str]) -> None:
        self._renderer, self._environment = Renderer(project, environment), environment
        self._dialect = project.namespace.dialect

    def read(self, node: DbtNode) -> NodeSql:
        return _read_node(node, self._renderer, self._dialect, self._environment)

    def read_with_other_values(
        self, node: DbtNode, given_vars: Mapping[str, Any], environment: Mapping[str, str]
    ) -> NodeSql:
        """For vars that the manifest was not made with: its compiled SQL, and the hooks in config(), do not hold.

        The reader keeps these values.
        """
        context, self._environment = self._renderer.start(), environment
        context.use_values(given_vars, environment)
        _body(node, self._renderer)
        config = dict(node.config)
        for key in ("pre-hook", "post-hook"):
            given = context.configured.get(key.replace("-", "_")) or context.configured.get(key) or []
            hooks = given if isinstance(given, list) else [given]
            config[key] = [*config.get(key, [])[: -len(hooks) or None], *hooks]
        return self.read(replace(node, config=config, compiled_code=None))


def read_operation(project: DbtProject, command: DbtCommand, environment: Mapping[str, str]) -> ScriptLineage:
    """The SQL that `dbt run-operation` sends."""
    macro, arguments, dialect = command.macro or "", parse_vars(command.macro_args or ""), project.namespace.dialect
    if arguments is None or is_unknown(macro):
        return ScriptLineage(unknown=(Unknown("run-time", "its arguments are only known at run time"),))
    renderer, caller = Renderer(project, environment), DbtNode("", "operation", macro, project.name, (), "")
    if command.sql:
        renderings = renderer.render(command.sql, caller)
    else:
        renderings = renderer.render_macro_call(macro, arguments, caller)
    return merged([_lineage(renderings, dialect), _queried(renderings, dialect)])


def node_queries(
    project: DbtProject, nodes: Iterable[DbtNode], environment: Mapping[str, str]
) -> Iterator[tuple[DbtNode, str, bool]]:
    """Each node's query, once for each branch, and whether parts may be missing from it.

    dbt's own rendering is taken where ours depends on the warehouse.
    """
    renderer = Renderer(project, environment)
    for node in nodes:
        body = _body(node, renderer)
        is_sketch = any(rendering.problem or rendering.is_sketch for rendering in body)
        if node.compiled_code and (is_sketch or any(is_unknown(rendering.sql) for rendering in body)):
            # dbt compiled only one branch of an incremental model.
            yield node, node.compiled_code, "is_incremental" in node.raw_code
        else:
            yield from (
                (node, text, is_sketch) for text in dict.fromkeys(rendering.sql for rendering in body) if text.strip()
            )


def _body(node: DbtNode, renderer: Renderer) -> list[Rendering]:
    if node.kind == "function" and node.language == "sql":
        code = node.raw_code if _STARTS_A_STATEMENT.match(node.raw_code) else f"select (\n{node.raw_code}\n)"
        return renderer.render(code, node)
    is_sql = node.kind in ("model", "snapshot") and node.language == "sql"
    return renderer.render(_SNAPSHOT_TAG.sub("", node.raw_code), node) if is_sql else []


def _read_node(node: DbtNode, renderer: Renderer, dialect: str, environment: Mapping[str, str]) -> NodeSql:
    context = renderer.start()
    header = [text] if isinstance(text := node.config.get("sql_header"), str) else []
    hooks = [rendering for hook in (*header, *node.hooks) for rendering in renderer.render(hook, node)]
    if node.kind == "operation":
        hooks += renderer.render(node.raw_code, node)
    body = _body(node, renderer)
    mismatch = _mismatch(node, context)
    lineage = _body_lineage(body, dialect)
    if node.language == "python" and _QUERIES_FROM_PYTHON.search(node.raw_code):
        lineage = ScriptLineage(unknown=(Unknown("not-followed", "its Python queries the warehouse itself"),))
    if body and node.compiled_code:
        compiled = _without_ephemerals(read_script(node.compiled_code, dialect))
        # dbt's own rendering settles what ours could not, except in the branch that it did not take.
        settled = not compiled.unknown and "is_incremental" not in node.raw_code
        # Ours has the command's values, so it tells better which rows are read.
        ours = set(lineage.reads)
        both = merged([lineage, _without_reads(compiled, ours.__contains__)])
        lineage = replace(
            both,
            accesses=tuple(access for access in both.accesses if access.mode == "read"),
            unknown=() if settled else lineage.unknown,
        )
    beside = merged(
        [_lineage(hooks, dialect), _queried([*body, *hooks], dialect), _materialized(node, renderer, dialect)]
    )
    if node.routine:
        is_whole = len(body) == 1 and not body[0].problem
        beside = replace(beside, definitions=(Routine(node.routine.spelling, body[0].sql if is_whole else None),))
    # A hook or a header may make a temporary table for the body to read.
    lineage = _without_reads(lineage, lambda name: name in beside.collapsed)
    looked_up = {name: digest(environment.get(name)) for name in sorted(context.variables_used)}
    return NodeSql(lineage, beside, looked_up, tuple(sorted(context.vars_used)), mismatch)


def _mismatch(node: DbtNode, context: TemplateContext) -> str:
    given = {key: context.configured[key] for key in SHAPING_SETTINGS if key in context.configured}
    tags = given.pop("tags", [])
    new_tags = set(map(str, tags if isinstance(tags, list) else [tags])) - set(node.tags)
    settings = {key: str(value) for key, value in given.items() if str(value) != str(node.config.get(key))}
    references = context.referred ^ {parent for parent in node.parents if not parent.startswith("function.")}
    return digest(settings, sorted(new_tags), sorted(references)) if settings or new_tags or references else ""


def _materialized(node: DbtNode, renderer: Renderer, dialect: str) -> ScriptLineage:
    """What a materialization of the project's own does to other tables than the model's."""
    if node.kind != "model" or node.materialized in ("table", "view", "incremental", "ephemeral"):
        return ScriptLineage()
    renderings = [rendering._replace(sql="") for rendering in renderer.render_materialization(node)]
    script = merged([_lineage(renderings, dialect), _queried(renderings, dialect)])
    kept = (access for access in script.accesses if not _WORKING_COPY.search(access.relation.name))
    return replace(script, accesses=tuple(kept))


def _body_lineage(renderings: list[Rendering], dialect: str) -> ScriptLineage:
    """A wrong guess about the warehouse can give broken SQL, which is no loss if the other guess gives good SQL."""
    found = {rendering.sql: _lineage([rendering], dialect) for rendering in {r.sql: r for r in renderings}.values()}
    readable = {r.incremental for r in renderings if r.sql.strip() and not found[r.sql].unknown}
    kept = [r for r in renderings if r.incremental not in readable or not found[r.sql].unreadable]
    # Only its first run reads a table whole, so the incremental branch tells which rows it needs.
    usual = merged(found[r.sql] for r in kept if r.incremental)
    first = merged(found[r.sql] for r in kept if not r.incremental)
    return merged([usual, _without_reads(first, set(usual.reads).__contains__)])


def _lineage(renderings: list[Rendering], dialect: str) -> ScriptLineage:
    if not renderings:  # As with the hooks of most nodes.
        return ScriptLineage()
    scripts = (rendering.sql for rendering in renderings if rendering.sql.strip())
    problems = tuple(
        Unknown("unreadable", f"its Jinja cannot be rendered ({r.problem})") for r in renderings if r.problem
    )
    return _without_ephemerals(merged([read_session(scripts, dialect), ScriptLineage(unknown=problems)]))


def _queried(renderings: list[Rendering], dialect: str) -> ScriptLineage:
    sessions = dict.fromkeys(
        tuple(query or UNKNOWN for query in rendering.queries) for rendering in renderings if rendering.queries
    )
    return _without_ephemerals(merged(read_session(queries, dialect) for queries in sessions))


def _without_ephemerals(lineage: ScriptLineage) -> ScriptLineage:
    return _without_reads(lineage, lambda name: name[-1].lower().startswith(EPHEMERAL_PREFIX))


def _without_reads(lineage: ScriptLineage, is_left_out: Callable[[Name], bool]) -> ScriptLineage:
    kept = (access for access in lineage.accesses if access.mode != "read" or not is_left_out(access.relation.spelling))
    return replace(lineage, accesses=tuple(kept))
