"""A dbt project as one command runs it: parsed for its target, and rendered with its vars and environment."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.readers.dbt.command_sql import CommandSql
from dbt_lineage_guard.readers.dbt.invocations import Invocation, Names
from dbt_lineage_guard.readers.dbt.selection import Selection
from dbt_lineage_guard.readers.dbt.variants import NoVariantError, Variants


class DbtRun(NamedTuple):
    lineage: DbtLineage
    selection: Selection
    given: Invocation = Invocation()
    # Why its tables may be others.
    doubt: str | None = None

    def values_used_by(self, nodes: Iterable[DbtNode]) -> list[str]:
        used = self.given.limited_to(_names_in(map(self.lineage.sql_of, nodes)))
        return [str(value) for value in (*used.vars.values(), *used.env.values())]


def run_of(command: DbtCommand, usual: DbtLineage, selection: Selection) -> DbtRun:
    """`selection` is the command's in the usual project."""
    variants = usual.variants
    if variants is None:
        return DbtRun(usual, selection)
    given = _given(command, usual.project, variants)
    run, mismatching = _run_with(
        variants.shaping_part(given), command, DbtRun(usual, selection, given), by_markers=True
    )
    if mismatching != Names() and not run.doubt:
        # A node's config() or ref() depends on them, so only dbt can tell what comes of it.
        run, _ = _run_with(
            variants.shaping_part(given, mismatching), command, DbtRun(usual, selection, given), by_markers=False
        )
    return run


def with_values(project: DbtProject, given: Invocation) -> DbtProject:
    return replace(project, variables=project.variables | {"": project.variables.get("", {}) | given.vars})


def _given(command: DbtCommand, project: DbtProject, variants: Variants) -> Invocation:
    given = variants.invocation_of(command)
    # The `vars` of the settings stand in for those that cannot be read.
    if variants.vars_of(command) is not None or variants.opened.entry.vars:
        return given
    names = variants.shaping.vars | _names_in(project.sql.values()).vars
    return replace(given, vars=dict.fromkeys(sorted(names), UNKNOWN))


def _run_with(parsed_for: Invocation, command: DbtCommand, usual: DbtRun, *, by_markers: bool) -> tuple[DbtRun, Names]:
    """Also returns the names that the nodes use whose config() or ref() calls then differ from the manifest."""
    assert usual.lineage.variants
    run = usual
    try:
        if (lineage := usual.lineage.parsed_for(parsed_for, by_markers=by_markers)) is not usual.lineage:
            run = DbtRun(lineage, lineage.selector.select(command), usual.given)
    except NoVariantError as error:
        run = usual._replace(doubt=str(error))
    before, rendered = run.lineage.project.sql, _rendered_again(run, usual.lineage.variants.command_sql)
    mismatching = [sql for key, sql in rendered.items() if sql.mismatch not in ("", before[key].mismatch)]
    return run._replace(lineage=run.lineage.with_sql(rendered)), _names_in(mismatching)


def _rendered_again(run: DbtRun, known: CommandSql) -> dict[str, NodeSql]:
    """The SQL of the nodes that it builds or refers to, where they ask for a value that it changes."""
    lineage, project = run.lineage, run.lineage.project
    usual_vars = project.variables.get("", {})
    changed = Invocation(
        vars={name: value for name, value in run.given.vars.items() if (name, value) not in usual_vars.items()},
        env={name: value for name, value in run.given.env.items() if lineage.environment.get(name) != value},
    )
    if not changed.vars and not changed.env:
        return {}
    selected = [project.nodes[key] for key in run.selection.run]
    inlined = [inner for node in selected for inner in lineage.ephemerals_in(node)]
    keys = {key for node in (*selected, *inlined, *lineage.run_hooks) for key in (node.id, *node.parents)}
    found = {}
    for key in sorted(keys & project.sql.keys()):
        usual = project.sql[key]
        if changed.vars.keys() & usual.vars or changed.env.keys() & usual.environment:
            sql = _sql_with(changed, project.nodes[key], lineage, known)
            found[key] = usual if _is_settled_by_dbt(sql, usual, changed) else sql
    return found


def _sql_with(changed: Invocation, node: DbtNode, lineage: DbtLineage, known: CommandSql) -> NodeSql:
    usual = lineage.sql_inputs
    inputs = usual._replace(vars={**usual.vars, **changed.vars}, environment={**usual.environment, **changed.env})

    def read() -> NodeSql:
        return lineage.reader.read_with_other_values(node, inputs.vars, inputs.environment)

    return known.sql_of(node, lineage.project.sql[node.id], inputs, read)


def _is_settled_by_dbt(sql: NodeSql, usual: NodeSql, changed: Invocation) -> bool:
    """True if only dbt's compiled SQL has all of the node's tables, and the other values show no new one."""
    is_worse = bool(sql.body.unknown) and not usual.body.unknown and sql.mismatch == usual.mismatch
    is_known = not is_unknown(str(changed.limited_to(_names_in([sql]))))
    return is_worse and is_known and set(sql.body.reads) <= set(usual.body.reads)


def _names_in(rendered: Iterable[NodeSql]) -> Names:
    found = list(rendered)
    return Names(
        frozenset(name for sql in found for name in sql.vars),
        frozenset(name for sql in found for name in sql.environment),
    )
