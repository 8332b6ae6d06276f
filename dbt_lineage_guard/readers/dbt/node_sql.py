"""The tables that one node's SQL names: in its body, in both branches, in its hooks and in its queries."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.scripts import read_script, read_session
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN, Name, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage, merged
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.readers.dbt.templates import Renderer, Rendering
from dbt_lineage_guard.system.cache import digest
from dbt_lineage_guard.system.yaml_files import parse_yaml

_SNAPSHOT_TAG = re.compile(r"\{%-?\s*(?:end)?snapshot\b.*?%\}")
_QUERIES_FROM_PYTHON = re.compile(r"\b(session|spark)\.(sql|table|read|execute)\b")


def read_nodes(project: DbtProject, ids: Iterable[str], environment: Mapping[str, str]) -> dict[str, NodeSql]:
    renderer = Renderer(project, environment)
    return {key: _read_node(project.nodes[key], renderer, project.namespace.dialect, environment) for key in ids}


def read_operation(
    project: DbtProject, macro: str, arguments: str | None, environment: Mapping[str, str]
) -> ScriptLineage:
    """The SQL that `dbt run-operation` sends."""
    try:
        given = parse_yaml(arguments or "{}", "--args")
    except InputError:
        given = None
    if not isinstance(given, dict) or is_unknown(macro):
        return ScriptLineage(unknown=(Unknown("run-time", "its arguments are only known at run time"),))
    caller = DbtNode("", "operation", macro, project.name, (), "")
    renderings = Renderer(project, environment).render_macro_call(macro, given, caller)
    return merged([_lineage(renderings, project.namespace.dialect), _queried(renderings, project.namespace.dialect)])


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
    is_sql = node.kind in ("model", "snapshot") and node.language == "sql"
    return renderer.render(_SNAPSHOT_TAG.sub("", node.raw_code), node) if is_sql else []


def _read_node(node: DbtNode, renderer: Renderer, dialect: str, environment: Mapping[str, str]) -> NodeSql:
    renderer.variables_used.clear()
    header = [text] if isinstance(text := node.config.get("sql_header"), str) else []
    hooks = [rendering for hook in (*header, *node.hooks) for rendering in renderer.render(hook, node)]
    if node.kind == "operation":
        hooks += renderer.render(node.raw_code, node)
    body = _body(node, renderer)
    lineage = _body_lineage(body, dialect)
    if node.language == "python" and _QUERIES_FROM_PYTHON.search(node.raw_code):
        lineage = ScriptLineage(unknown=(Unknown("not-followed", "its Python queries the warehouse itself"),))
    if body and node.compiled_code:
        compiled = _without_ephemerals(read_script(node.compiled_code, dialect))
        # dbt's own rendering settles what ours could not, except in the branch that it did not take.
        settled = not compiled.unknown and "is_incremental" not in node.raw_code
        both = merged([lineage, compiled])
        lineage = ScriptLineage(
            tuple(access for access in both.accesses if access.mode == "read"),
            unknown=() if settled else lineage.unknown,
        )
    beside = merged([_lineage(hooks, dialect), _queried([*body, *hooks], dialect)])
    # A hook or a header may make a temporary table for the body to read.
    lineage = _without_reads(lineage, lambda name: name in beside.collapsed)
    return NodeSql(lineage, beside, {name: digest(environment.get(name)) for name in sorted(renderer.variables_used)})


def _body_lineage(renderings: list[Rendering], dialect: str) -> ScriptLineage:
    """A wrong guess about the warehouse can give broken SQL, which is no loss if the other guess gives good SQL."""
    found = {rendering.sql: _lineage([rendering], dialect) for rendering in {r.sql: r for r in renderings}.values()}
    readable = {r.incremental for r in renderings if r.sql.strip() and not found[r.sql].unknown}
    kept = (found[r.sql] for r in renderings if r.incremental not in readable or not found[r.sql].unreadable)
    return merged(kept)


def _lineage(renderings: list[Rendering], dialect: str) -> ScriptLineage:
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
