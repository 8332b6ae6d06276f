"""Adds what a dbt command does to a job's work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode
from dbt_lineage_guard.model.names import Name, Relation, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.tables import View
from dbt_lineage_guard.model.unknowns import INCOMPLETE_VIEW, Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage, Touched
from dbt_lineage_guard.project.dbt_runs import DbtRun, run_of, with_values
from dbt_lineage_guard.project.dbt_targets import projects_meant
from dbt_lineage_guard.project.dbt_writes import dated, days_given, write_kind
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.dbt.invocations import parse_vars
from dbt_lineage_guard.readers.dbt.selection import Selection
from dbt_lineage_guard.readers.dbt.selector_syntax import SelectionError


def add_command(
    work: Work, command: DbtCommand, projects: Sequence[DbtLineage], environment: Mapping[str, str]
) -> None:
    # Its environment is needed only here, and may hold what is private.
    work.dbt_commands.append(replace(command, environment=()))
    try:
        run = _run_of(work, command, projects)
    except SelectionError as error:
        _add_doubt(work, command, f"dbt would refuse it: {error}")
        return
    if run is None:
        return
    if run.doubt:
        work.unknowns.append(Unknown("run-time", f"`{_shown(command)}`: {run.doubt}"))
    if command.verb == "run-operation":
        _add_operation(work, command, run, environment)
        return
    lineage, selection = run.lineage, run.selection
    if selection.doubt:
        _add_doubt(work, command, selection.doubt)
    elif _selects_nothing(command, selection):
        work.empty_selections.append(_shown(command))
    if command.verb in ("run", "build", "snapshot", "seed"):
        work.dbt_builds.append(frozenset(key for key in selection.run if key in lineage.relations))
    if command.verb == "run":
        skipped = (lineage.project.nodes[key] for key in selection.matched - selection.run)
        work.skips_seeds_or_snapshots |= any(node.kind in ("seed", "snapshot") for node in skipped)
    for key in sorted(selection.run):
        _add_node(work, lineage.project.nodes[key], command, run)
    if selection.run and command.verb != "freshness":
        for hook in lineage.run_hooks:
            _add_touched(work, lineage.beside(hook), "an on-run hook")
            _add_views(work, lineage.sql_of(hook).beside, lineage)


def _run_of(work: Work, command: DbtCommand, projects: Sequence[DbtLineage]) -> DbtRun | None:
    candidates = [projects[index] for index in projects_meant(command, [lineage.project for lineage in projects])]
    selections = [(lineage, lineage.selector.select(command)) for lineage in _with_selector(command, candidates)]
    is_operation = command.verb == "run-operation"
    fitting = [pair for pair in selections if pair[1].matched or is_operation] or selections[:1]
    if len(fitting) != 1:
        cause = "it fits several dbt projects; add --project-dir" if fitting else "no dbt project was found"
        _add_doubt(work, command, cause)
        return None
    return run_of(command, *fitting[0])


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


def _add_node(work: Work, node: DbtNode, command: DbtCommand, run: DbtRun) -> None:
    lineage = run.lineage
    if node.kind == "source":
        if node.has_freshness_rule:
            work.add("guard", [lineage.relations[node.id]])
            work.add("check-first", [] if work.dbt_nodes else [lineage.relations[node.id]])
    elif node.kind in ("test", "unit_test"):
        work.dbt_tests.add(node.id)
        work.gating_tests.update([node.id] if command.verb == "build" else [])
        work.add("inspect", [lineage.relations[key] for key in node.parents if key in lineage.relations])
    elif node.is_built_here and node.materialized != "ephemeral":
        work.dbt_nodes.add(node.id)
        _add_touched(work, lineage.beside(node), f"a hook or query of {node.name}")
        _add_views(work, lineage.sql_of(node).beside, lineage)
        work.add("define", filter(None, [lineage.pointer_of(node)]))
        for inner in lineage.ephemerals_in(node):
            lineage.note_built(inner)
        if node.holds_no_data:
            lineage.note_built(node)
            work.add("define", [lineage.relations[node.id]])
            work.accesses += [replace(read, mode="view-read") for read in lineage.body_reads(node)]
        else:
            _add_touched(work, _built(node, command, run), lineage.project.path_of(node))


def _built(node: DbtNode, command: DbtCommand, run: DbtRun) -> Touched:
    lineage, nodes = run.lineage, run.lineage.project.nodes
    given = days_given(run.values_used_by([node, *lineage.ephemerals_in(node)]))
    parents = (key for key in node.parents if key in lineage.relations)
    with_event_time = {lineage.relations[key] for key in parents if nodes[key].config.get("event_time")}
    reads, days = dated(node, command, lineage.body_reads(node), given, with_event_time)
    kind = write_kind(node, command, lineage.accesses_to_itself(node))
    # dbt commits each node by itself, and a retry of the task runs them all again.
    is_followed = kind == "append" and not run.selection.run.isdisjoint(lineage.selector.descendants([node.id]))
    write = Access(lineage.relations[node.id], "write", kind, days=days, node=node.name, commits_early=is_followed)
    files = (replace(write, relation=location) for location in lineage.locations_of(node))
    return Touched(tuple(reads), (write, *files), lineage.body_unknown(node))


def _add_touched(work: Work, touched: Touched, where: str) -> None:
    work.accesses += [*touched.reads, *touched.writes]
    work.unknowns += [unknown.within(where) for unknown in touched.unknown]


def _add_views(work: Work, script: ScriptLineage, lineage: DbtLineage) -> None:
    """Adds those that a hook or a macro creates or refreshes, which are no nodes of dbt's."""

    def relations(names: Iterable[Name]) -> list[Relation]:
        return list(filter(None, map(lineage.relation_of, names)))

    work.refreshed.update(relations(script.refreshed))
    for view in script.materialized:
        work.materialized |= dict.fromkeys(relations([view.name]), relations(view.reads))
    for view in script.views:
        for relation in relations([view.name]):
            unknown = () if view.complete else (INCOMPLETE_VIEW,)
            work.views[relation] = View(tuple(relations(view.reads)), "view", None, unknown, is_plain=view.is_plain)
            work.add("define", [relation])


def _add_operation(work: Work, command: DbtCommand, run: DbtRun, environment: Mapping[str, str]) -> None:
    if _stages_sources(command):
        _add_staging(work, command, run.lineage)
        return
    script = run.lineage.followed(_operation(command, run, environment))
    _add_touched(work, run.lineage.touched_by(script), f"`{_shown(command)}`")
    _add_views(work, script, run.lineage)


def operation_scripts(
    clues: Iterable[object], projects: Sequence[DbtLineage]
) -> Iterator[tuple[DbtLineage, ScriptLineage]]:
    """What each `dbt run-operation` among the clues sends, for the catalog of definitions."""
    commands = (clue for clue in clues if isinstance(clue, DbtCommand) and clue.verb == "run-operation")
    for command in dict.fromkeys(commands):
        if not _stages_sources(command) and (run := _run_of(Work(), command, projects)):
            yield run.lineage, _operation(command, run, {})


def _operation(command: DbtCommand, run: DbtRun, environment: Mapping[str, str]) -> ScriptLineage:
    from dbt_lineage_guard.readers.dbt.node_sql import read_operation  # Jinja and sqlglot are slow to import.

    variables = {**environment, **run.lineage.environment, **run.given.env}
    return read_operation(with_values(run.lineage.project, run.given), command, variables)


def _stages_sources(command: DbtCommand) -> bool:
    return (command.macro or "").removeprefix("dbt_external_tables.") == "stage_external_sources"


def _add_staging(work: Work, command: DbtCommand, lineage: DbtLineage) -> None:
    """dbt-external-tables defines a table over each source's files, and refreshes those that list their files."""
    arguments = parse_vars(command.macro_args or "")
    if arguments is None or is_unknown(str(arguments.get("select"))):
        _add_doubt(work, command, "its arguments are only known at run time")
        return
    wanted = set(str(arguments.get("select") or "").split())
    for node in lineage.project.nodes.values():
        is_selected = not wanted or wanted & {str(node.source_name), f"{node.source_name}.{node.name}"}
        if node.kind == "source" and node.locations and is_selected:
            work.add("write" if node.needs_refresh else "define", [lineage.relations[node.id]])
            work.add("read", lineage.locations_of(node) if node.needs_refresh else ())
