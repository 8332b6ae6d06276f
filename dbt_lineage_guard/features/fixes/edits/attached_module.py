"""For a DAG that comes from a factory: a small module that changes it by task id, and the line that attaches it."""

import posixpath
import re
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.python_code import Code, Style, import_lines, literal
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, SourceText

# Where DAG and DagContext are, on Airflow 2 and on 3.
_MODULES = (("airflow", "airflow.models.dag"), ("airflow.sdk", "airflow.sdk.definitions._internal.contextmanager"))
_START = '''"""Waits for the DAGs of the file that imports this one. lineage-guard wrote it; edit it as you like."""

from {0} import DAG
from {1} import DagContext


def find_dag(names, dag_id):
    """A DAG that the file keeps in a variable, or that registered itself."""
    made = [*names.values(), *(dag for dag, _ in DagContext.autoregistered_dags)]
    return next(dag for dag in made if isinstance(dag, DAG) and dag.dag_id == dag_id)


def attach_waits(names):
    """`names` are the globals of the DAG file."""
'''


def module_path(dag_file: str, dags_folder: str) -> str:
    """At the top of the DAG folder, which is the one place that every DAG file can import from."""
    slug = re.sub(r"\W+", "_", posixpath.relpath(dag_file, dags_folder).removesuffix(".py"), flags=re.ASCII)
    return posixpath.normpath(f"{dags_folder}/lineage_guard_waits_{slug}.py")


def with_attachment(data: bytes, module: str) -> bytes:
    name = posixpath.basename(module).removesuffix(".py")
    source = SourceText(data)
    if name not in source.text:
        source.append_lines(["", f"from {name} import attach_waits  # noqa: E402", "", "attach_waits(globals())"])
    return source.edited()


def with_changes(data: bytes | None, path: str, edits: Sequence[changes.DagChange], style: Style) -> bytes:
    source = SourceText(data or _START.format(*_MODULES[style.airflow_major > 2]).encode())
    imports: set[tuple[str, str]] = set()
    for dag in dict.fromkeys(change.dag for change in edits):
        code = by_task_id([change for change in edits if change.dag == dag], style, path.count("/"))
        source.append_lines(["", f"dag = find_dag(names, {literal(dag)})", *code.lines], "    ")
        imports |= code.imports
    source.add_imports(imports, source.tree.body[-2].lineno)
    return source.edited()


def by_task_id(edits: Sequence[changes.DagChange], style: Style, depth: int) -> Code:
    """Statements that work on any DAG object named `dag`."""
    code = Code(
        style, lambda task: f"dag.get_task({literal(task)})", "dag", lambda name: re.sub(r"\W", "_", name), depth
    )
    for change in edits:
        if isinstance(change, changes.AddEdge):
            code.add_edge(change)
        elif isinstance(change, changes.NewTask):
            code.add_task(change)
        elif isinstance(change, changes.AddOutlet):
            code.lines.append(f"{code.task(change.task)}.add_outlets([{code.asset(change.asset)}])")
        elif isinstance(change, (changes.RequireAsset, changes.UseDbtBuild)):
            raise NoSafeEditError("it can only be changed where the DAG or the task is made")
        else:
            code.lines += _assignments(change, code)
    return code


def _assignments(
    change: changes.RepairSensor | changes.SetTriggerRule | changes.WaitForCompletion, code: Code
) -> list[str]:
    arguments = dict(code.new_arguments(change))
    if isinstance(change, changes.RepairSensor):
        # The constructor would have copied a single task's id into the list, which is what the sensor uses.
        tasks = change.new.tasks
        arguments["external_task_ids"] = f"[{', '.join(map(literal, tasks))}]" if tasks else None
    return [f"{code.task(change.task)}.{name} = {value}" for name, value in arguments.items()]


def stand_alone_code(edits: Sequence[changes.DagChange], style: Style, depth: int) -> str:
    """What to add by hand."""
    lines, imports = [], set()
    for dag in dict.fromkeys(change.dag for change in edits):
        own = [change for change in edits if change.dag == dag]
        code = by_task_id(
            [change for change in own if not isinstance(change, (changes.RequireAsset, changes.UseDbtBuild))],
            style,
            depth,
        )
        for change in own:
            if isinstance(change, changes.UseDbtBuild):
                code.lines.append(f"# In the command of {literal(change.task)}, replace `dbt run` with `dbt build`.")
            elif isinstance(change, changes.RequireAsset):
                what = f"add `& {code.asset(change.asset)}`" if change.asset else "join the assets with & instead of |"
                code.lines.append(f"# In its `schedule`, {what}.")
        lines += [f"# With `dag` as the DAG {literal(dag)}:", *code.lines]
        imports |= code.imports
    return "\n".join([*import_lines(imports), *[""] * bool(imports), *lines])
