"""Adds what a dbt command does to a job's work."""

import posixpath
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode, NodeSql
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import INCOMPLETE_VIEW, Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage, Touched
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.dbt.selection import Selection
from dbt_lineage_guard.readers.dbt.selector_syntax import SelectionError


def add_command(
    work: Work, command: DbtCommand, projects: Sequence[DbtLineage], environment: Mapping[str, str]
) -> None:
    work.dbt_commands.append(command)
    candidates = _projects_meant(command, projects)
    if command.verb == "run-operation" and len(candidates) == 1:
        _add_operation(work, command, candidates[0], environment)
        return
    try:
        selections = [(lineage, lineage.selector.select(command)) for lineage in _with_selector(command, candidates)]
    except SelectionError as error:
        _add_doubt(work, command, f"dbt would refuse it: {error}")
        return
    fitting = [pair for pair in selections if pair[1].matched] or selections[:1]
    if len(fitting) != 1:
        cause = "it fits several dbt projects; add --project-dir" if fitting else "no dbt project was found"
        _add_doubt(work, command, cause)
        return
    lineage, selection = fitting[0]
    if selection.doubt:
        _add_doubt(work, command, selection.doubt)
    elif _selects_nothing(command, selection):
        work.empty_selections.append(_shown(command))
    for key in sorted(selection.run):
        _add_node(work, lineage.project.nodes[key], lineage, command.verb)
    if selection.run and command.verb != "freshness":
        for hook in lineage.run_hooks:
            _add_touched(work, lineage.beside(hook), "an on-run hook")


def _projects_meant(command: DbtCommand, projects: Sequence[DbtLineage]) -> Sequence[DbtLineage]:
    """The folder in production is rarely the one in the repository, so the longest shared ending decides."""
    with_node = [lineage for lineage in projects if command.node_id in lineage.project.sql]
    wanted = posixpath.normpath(command.project_dir or "?").split("/")[::-1]

    def shared_ending(lineage: DbtLineage) -> int:
        shared = len(posixpath.commonprefix([wanted, (lineage.project.folder or "").split("/")[::-1]]))
        return 2 * shared + (wanted[0] == lineage.project.name)

    best = max(map(shared_ending, with_node or projects), default=0)
    return [lineage for lineage in with_node or projects if shared_ending(lineage) == best]


def _with_selector(command: DbtCommand, projects: Sequence[DbtLineage]) -> Sequence[DbtLineage]:
    return [lineage for lineage in projects if command.selector in lineage.project.selectors] or projects


def _selects_nothing(command: DbtCommand, selection: Selection) -> bool:
    """`dbt test` or `dbt seed` beside a `dbt run` of the same models often has nothing to do, and that is fine."""
    has_selection = command.select or command.selector or command.exclude
    return bool(has_selection) and not (selection.run if command.verb in ("run", "build") else selection.matched)


def _shown(command: DbtCommand) -> str:
    options = {
        "--select": " ".join(command.select),
        "--exclude": " ".join(command.exclude),
        "--selector": command.selector,
    }
    verb = "source freshness" if command.verb == "freshness" else command.verb
    words = ["dbt", verb, command.macro or "", *(f"{name} {value}" for name, value in options.items() if value)]
    return " ".join("…" if is_unknown(word) else word for word in " ".join(words).split())


def _add_doubt(work: Work, command: DbtCommand, doubt: str) -> None:
    work.unknowns.append(Unknown("not-followed", f"`{_shown(command)}`: {doubt}"))
    work.has_unknown_selection |= command.verb not in ("test", "freshness", "seed", "run-operation")


def _add_node(work: Work, node: DbtNode, lineage: DbtLineage, verb: str) -> None:
    if node.kind == "source":
        if node.has_freshness_rule:
            work.add("guard", [lineage.relations[node.id]])
            work.add("check-first", [] if work.dbt_nodes else [lineage.relations[node.id]])
    elif node.kind in ("test", "unit_test"):
        work.dbt_tests.add(node.id)
        work.gating_tests.update([node.id] if verb == "build" else [])
        work.add("inspect", [lineage.relations[key] for key in node.parents if key in lineage.relations])
    elif node.is_built_here and node.materialized != "ephemeral":
        work.dbt_nodes.add(node.id)
        _add_touched(work, lineage.beside(node), f"a hook or query of {node.name}")
        _add_views(work, lineage.project.sql.get(node.id, NodeSql()).beside, lineage)
        if node.holds_no_data:
            work.add("define", [lineage.relations[node.id]])
            work.accesses += [replace(read, mode="view-read") for read in lineage.body_reads(node)]
        else:
            built = Touched(lineage.body_reads(node), (lineage.relations[node.id],), lineage.body_unknown(node))
            _add_touched(work, built, lineage.project.path_of(node))


def _add_touched(work: Work, touched: Touched, where: str) -> None:
    work.accesses += touched.reads
    work.add("write", touched.writes)
    work.unknowns += [unknown.within(where) for unknown in touched.unknown]


def _add_views(work: Work, script: ScriptLineage, lineage: DbtLineage) -> None:
    """Those that a hook or a macro creates, which are no nodes of dbt's."""
    for view in script.views:
        if relation := lineage.relation_of(view.name):
            unknown = () if view.complete else (INCOMPLETE_VIEW,)
            work.views[relation] = View(
                tuple(filter(None, map(lineage.relation_of, view.reads))), "view", None, unknown
            )
            work.add("define", [relation])


def _add_operation(work: Work, command: DbtCommand, lineage: DbtLineage, environment: Mapping[str, str]) -> None:
    from dbt_lineage_guard.readers.dbt.node_sql import read_operation  # Jinja and sqlglot are slow to import.

    script = read_operation(lineage.project, command.macro or "", command.macro_args, environment)
    _add_touched(work, lineage.touched_by(script), f"`{_shown(command)}`")
    _add_views(work, script, lineage)
