"""Writes changes into the DAG's own file, as its author would have."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.copied_gate import gate_call
from dbt_lineage_guard.features.fixes.edits.dag_block import DagBlock
from dbt_lineage_guard.features.fixes.edits.dag_file import DagFile
from dbt_lineage_guard.features.fixes.edits.habits import sensor_call
from dbt_lineage_guard.features.fixes.edits.python_code import Code
from dbt_lineage_guard.features.fixes.edits.python_files import callee_name, keyword_value
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, SourceText, literal
from dbt_lineage_guard.model.job_ids import job_id


def edit_locally(
    path: str,
    edits: Sequence[changes.DagChange],
    repository: Repository,
    by_assignment: Collection[changes.Change] = (),
) -> bytes:
    """The changes in `by_assignment` are made to the finished task, since an edit of its call had no effect."""
    file = repository.dag_file(path)
    written = [
        _write_dag(file, [change for change in edits if change.dag == dag], repository, by_assignment)
        for dag in dict.fromkeys(change.dag for change in edits)
    ]
    # DAGs that the same code makes, and that get the same lines, share them.
    groups: dict[tuple[int, tuple[str, ...]], list[tuple[DagBlock, Code]]] = {}
    for block, code in written:
        key = id(block.body) if block.is_shared else id(block)
        groups.setdefault((key, tuple(code.lines)), []).append((block, code))
    for (_, lines), group in groups.items():
        if lines:
            group[0][0].append(_only_for([code.dag.id for _, code in group], lines, group[0][0]))
    imports = {imported for _, code in written for imported in code.imports}
    file.source.add_imports(imports, min(block.first_line for block, _ in written))
    return file.source.edited()


def _only_for(dags: Sequence[str], lines: Sequence[str], block: DagBlock) -> Sequence[str]:
    if not block.is_shared or sorted(dags) == block.dags:
        return lines
    test = f"== {literal(dags[0])}" if len(dags) == 1 else f"in ({', '.join(map(literal, dags))})"
    gap = [""] * lines[0].startswith("def ")
    return [f"if {block.dag_variable()}.dag_id {test}:", *gap, *(line and f"    {line}" for line in lines)]


def _write_dag(
    file: DagFile, edits: Sequence[changes.DagChange], repository: Repository, by_assignment: Collection[changes.Change]
) -> tuple[DagBlock, Code]:
    """Edits the calls, and gives the lines to append and where."""
    errors, dag = [], edits[0].dag
    edges = [change for change in edits if isinstance(change, changes.AddEdge)]
    tasks = {task for edge in edges for task in (edge.upstream, edge.downstream)}
    for block in chain(file.group_around(dag, tasks) if len(edges) == len(edits) else (), file.blocks_of(dag)):
        variables, taken = dict(file.variables), set(file.taken)
        try:
            with file.source.all_or_nothing():
                return block, _write_block(block, edits, repository, by_assignment)
        except NoSafeEditError as error:
            file.variables, file.taken = variables, taken
            errors.append(error)
    raise errors[0] if errors else NoSafeEditError("the DAG is made by a factory that does not give it back")


def _write_block(
    block: DagBlock,
    edits: Sequence[changes.DagChange],
    repository: Repository,
    by_assignment: Collection[changes.Change],
) -> Code:
    source, dag = block.file.source, repository.pipeline.dags[edits[0].dag]
    code = Code(repository.style, dag, block.reference, block.free_variable, block.dag_variable)
    code.copied_gate = lambda change: copied_gate(change, block, repository)
    # Calls are edited first: one that has been edited is then not moved out of its chain.
    assigned = []
    for change in edits:
        if isinstance(change, changes.UseDbtBuild):
            _use_build(source, block.call_of(change.task)[1])
        elif isinstance(change, changes.AddOutlet):
            _add_outlet(source, block.call_of(change.task)[1], code.asset(change.asset))
        elif isinstance(change, changes.NewArguments) and (
            change in by_assignment or not _edit_call(change, block, code, repository)
        ):
            assigned.append(change)
    if schedules := [change for change in edits if isinstance(change, changes.NewSchedule)]:
        _change_schedule(source, block.dag_call, schedules, code)
    code.functions = {} if block.is_shared else block.functions()
    for change in assigned:
        code.assign_arguments(change, block.operator(change.task))
    for change in edits:
        if isinstance(change, changes.AddEdge):
            code.add_edge(change)
    for change in edits:
        if isinstance(change, changes.NewTask):
            code.needs_dag = block.dag_argument is not None
            code.add_task(change)
    if code.lines:
        block.indent()
        if block.is_shared:
            block.dag_variable()
    return code


def copied_gate(change: changes.AddFreshnessGate, block: DagBlock, repository: Repository) -> str:
    job = repository.pipeline.jobs[job_id(change.dag, change.gate.copy_of or "")]
    return gate_call(block.file.source, block.call_of(job.task)[1], job, change)


def _edit_call(change: changes.NewArguments, block: DagBlock, code: Code, repository: Repository) -> bool:
    """False if the call is shared, or does not take the arguments."""
    job, files = repository.pipeline.jobs[job_id(change.dag, change.task)], repository.files
    # A function for this call alone goes before it.
    own = Code(code.style, code.dag, code.task, code.variable)
    try:
        sensor = sensor_call(job, files) if isinstance(change, changes.RepairSensor) else None
        helper = sensor and sensor.helper
        call = sensor.call if sensor and helper and not helper.module else block.call_of(change.task)[1]
        statement = block.statement_of(call)
    except NoSafeEditError:
        return False
    wanted, function = own.new_arguments(change, helper), files.function_called(call.func, block.file.path)
    arguments = {(helper.parameter_for(name) if helper else name) or "": value for name, value in wanted.items()}
    positional = function.positional if function and not function.node.decorator_list else []
    given = {*positional[: len(call.args)], *(keyword.arg for keyword in call.keywords)}
    is_taken = function is None or (not function.node.decorator_list and all(map(function.takes, arguments)))
    # What is not written out may come from **options.
    is_hidden = None in given and isinstance(change, changes.RepairSensor) and not given.issuperset(arguments)
    if "" in arguments or is_hidden or callee_name(call).endswith("Group"):
        return False
    if not is_taken or (function is None and _is_taskflow(call, block)):
        return isinstance(change, changes.SetTriggerRule) and _override(call, wanted, block)
    block.file.source.set_arguments(call, arguments, positional)
    block.insert_before(statement, own.lines)
    code.imports |= own.imports
    return True


def _is_taskflow(call: ast.Call, block: DagBlock) -> bool:
    functions = (node for node in ast.walk(block.file.source.tree) if isinstance(node, ast.FunctionDef))
    return any(function.name == callee_name(call) and function.decorator_list for function in functions)


def _override(call: ast.Call, arguments: Mapping[str, str | None], block: DagBlock) -> bool:
    """A TaskFlow call takes its task's arguments through `override`."""
    source = block.file.source
    if not _is_taskflow(call, block):
        return False
    if isinstance(call.func, ast.Call) and ast.unparse(call.func.func).endswith(".override"):
        source.set_arguments(call.func, arguments)
    elif isinstance(call.func, ast.Name):
        end = source.span(call.func)[1]
        source.replace(end, end, f".override({', '.join(f'{name}={value}' for name, value in arguments.items())})")
    else:
        return False
    return True


def _use_build(source: SourceText, call: ast.Call) -> None:
    start, end = source.span(call)
    # After the word dbt, or at the start of a helper's arguments. A bare "run" is often the task's id.
    verbs = list(re.compile(r"""(?:\bdbt\s+|["'](?=run\s+-))(run)(?![\w-])""").finditer(source.text, start, end))
    if len(verbs) != 1:
        raise NoSafeEditError("its dbt command is not written out in the call")
    source.replace(*verbs[0].span(1), "build")


def _add_outlet(source: SourceText, call: ast.Call, asset: str) -> None:
    outlets = keyword_value(call, "outlets")
    source.set_arguments(call, {"outlets": f"[{asset}]" if outlets is None else _with_items(source, outlets, [asset])})


def _with_items(source: SourceText, given: ast.expr, items: Sequence[str]) -> str:
    old = [source.text_of(elt) for elt in given.elts] if isinstance(given, ast.List) else [f"*{source.text_of(given)}"]
    return f"[{', '.join([*old, *items])}]"


def _change_schedule(source: SourceText, call: ast.Call, wanted: Sequence[changes.NewSchedule], code: Code) -> None:
    schedule = keyword_value(call, "schedule")
    if schedule is None and not keyword_value(call, "schedule_interval"):
        raise NoSafeEditError("the DAG's schedule is not written out here")
    required = [change.asset for change in wanted if isinstance(change, changes.RequireAsset)]
    assets = [code.asset(asset) for asset in required if asset]
    if instead := [change for change in wanted if isinstance(change, changes.ScheduleOnAssets)]:
        written = f"[{', '.join(code.asset(asset) for asset, _ in instead[0].assets)}]"
    elif schedule is None:
        raise NoSafeEditError("the DAG's schedule is not written out here")
    elif isinstance(schedule, ast.List):
        written = _with_items(source, schedule, assets)
    elif None in required:
        if len(parts := _alternatives(schedule)) < 2:
            raise NoSafeEditError("the DAG's assets are not written out here")
        written = " & ".join([*(_operand(source, part) for part in parts), *assets])
    else:
        written = " & ".join([_operand(source, schedule), *assets])
    source.set_arguments(call, {"schedule_interval": None, "schedule": written})


def _alternatives(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return [*_alternatives(node.left), *_alternatives(node.right)]
    return list(node.args) if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Any") else [node]


def _operand(source: SourceText, node: ast.expr) -> str:
    return (
        f"({source.text_of(node)})"
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)
        else source.text_of(node)
    )
