"""Writes changes into the DAG's own block, as its author would have."""

import ast
import re
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.dag_block import DagBlock
from dbt_lineage_guard.features.fixes.edits.python_code import Code, Style, literal
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, SourceText
from dbt_lineage_guard.model.pipeline import Pipeline


def edit_locally(data: bytes, path: str, edits: Sequence[changes.DagChange], pipeline: Pipeline, style: Style) -> bytes:
    source = SourceText(data)
    in_file = [job for job in pipeline.jobs.values() if job.location.path == path]
    imports: set[tuple[str, str]] = set()
    first_lines = []
    for dag in dict.fromkeys(change.dag for change in edits):
        block = DagBlock(source, pipeline.dags[dag], in_file)
        own = [change for change in edits if change.dag == dag]
        _edit_block(
            source, block, own, Code(style, str, variable=block.free_variable, depth=path.count("/"), imports=imports)
        )
        first_lines.append(block.first_line)
    source.add_imports(imports, min(first_lines))
    return source.edited()


def _edit_block(source: SourceText, block: DagBlock, edits: Sequence[changes.DagChange], code: Code) -> None:
    code.task = lambda task: block.reference(task, literal(task))
    # Calls are edited first: one that has been edited is then not moved out of its chain.
    for change in edits:
        if isinstance(change, changes.UseDbtBuild):
            _use_build(source, block.call_of(change.task)[1])
        elif isinstance(change, changes.AddOutlet):
            _add_outlet(source, block.call_of(change.task)[1], code.asset(change.asset))
        elif isinstance(change, (changes.RepairSensor, changes.SetTriggerRule, changes.WaitForCompletion)):
            statement, call = block.call_of(change.task)
            source.set_arguments(call, code.new_arguments(change))
            if code.lines:
                block.insert_before(statement, code.lines)
                code.lines = []
    if required := [change for change in edits if isinstance(change, changes.RequireAsset)]:
        _require_assets(source, block.dag_call, required, code)
    for change in edits:
        if isinstance(change, changes.AddEdge):
            code.add_edge(change)
        elif isinstance(change, changes.NewTask):
            code.dag_argument = block.dag_argument
            code.add_task(change)
    if code.lines:
        block.append(code.lines)


def _argument(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _use_build(source: SourceText, call: ast.Call) -> None:
    start, end = source.span(call)
    # After the word dbt, or at the start of a helper's arguments. A bare "run" is often the task's id.
    verbs = list(re.compile(r"""(?:\bdbt\s+|["'](?=run\s+-))(run)(?![\w-])""").finditer(source.text, start, end))
    if len(verbs) != 1:
        raise NoSafeEditError("its dbt command is not written out in the call")
    source.replace(*verbs[0].span(1), "build")


def _add_outlet(source: SourceText, call: ast.Call, asset: str) -> None:
    outlets = _argument(call, "outlets")
    source.set_arguments(call, {"outlets": f"[{asset}]" if outlets is None else _with_items(source, outlets, [asset])})


def _with_items(source: SourceText, given: ast.expr, items: Sequence[str]) -> str:
    old = [source.text_of(elt) for elt in given.elts] if isinstance(given, ast.List) else [f"*{source.text_of(given)}"]
    return f"[{', '.join([*old, *items])}]"


def _require_assets(source: SourceText, call: ast.Call, required: Sequence[changes.RequireAsset], code: Code) -> None:
    schedule = _argument(call, "schedule")
    if schedule is None:
        raise NoSafeEditError("the DAG's schedule is not written out here")
    assets = [code.asset(change.asset) for change in required if change.asset]
    if isinstance(schedule, ast.List):
        written = _with_items(source, schedule, assets)
    elif len(assets) < len(required):
        written = " & ".join([*(_operand(source, part) for part in _alternatives(schedule)), *assets])
    else:
        written = " & ".join([_operand(source, schedule), *assets])
    source.set_arguments(call, {"schedule": written})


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
