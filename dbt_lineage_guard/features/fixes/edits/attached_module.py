"""The last resort, for a DAG that a factory puts into its file's globals: a module that changes it by task id."""

import posixpath
import re
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.python_code import Code
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.edits.source_text import Import, NoSafeEditError, SourceText, literal

_FIRST_LINE = '"""Waits for the DAGs of the file that imports this one, written by lineage-guard."""'
_START = f'''{_FIRST_LINE}

from {{}} import DAG


def attach_waits(names):
    """`names` are the globals of the DAG file, which need not make every DAG."""
    dags = {{{{dag.dag_id: dag for dag in names.values() if isinstance(dag, DAG)}}}}
'''


def module_path(dag_file: str, dag_folders: Sequence[str]) -> str:
    """At the top of the DAG folder, which is the one place that every DAG file can import from."""
    around = (folder for folder in dag_folders if not posixpath.relpath(dag_file, folder).startswith(".."))
    folder = max(around, key=len, default=".")
    folder = posixpath.dirname(folder) or "." if folder == dag_file else folder
    slug = re.sub(r"\W+", "_", posixpath.relpath(dag_file, folder).removesuffix(".py"), flags=re.ASCII)
    return posixpath.normpath(f"{folder}/lineage_guard_waits_{slug}.py")


def is_attached(module: str, dag_file: bytes) -> bool:
    return f"from {_name_of(module)} import".encode() in dag_file


def is_ours(module: bytes) -> bool:
    return module.startswith(b'"""Waits for the DAGs of the file that imports this one')


def _name_of(module: str) -> str:
    return posixpath.basename(module).removesuffix(".py")


def with_attachment(data: bytes, module: str) -> bytes:
    source = SourceText(data)
    if not is_attached(module, data):
        attachment = f"from {_name_of(module)} import attach_waits  # noqa: E402"
        source.append_lines(["", attachment, "", "attach_waits(globals())"])
    return source.edited()


def with_changes(data: bytes | None, path: str, edits: Sequence[changes.DagChange], repository: Repository) -> bytes:
    source = SourceText(
        data or _START.format("airflow.sdk" if repository.style.airflow_major > 2 else "airflow").encode()
    )
    if "    dags = {" not in source.text:
        source.append_lines(["", _START.splitlines()[-1].strip().format()], "    ")
    imports: set[Import] = set()
    for dag in dict.fromkeys(change.dag for change in edits):
        code = code_by_task_id(dag, repository)
        code.path = path
        add_by_task_id([change for change in edits if change.dag == dag], code)
        gap = [""] * code.lines[0].startswith("def ")
        lines = ["", f"if dag := dags.get({literal(dag)}):", *gap, *(line and f"    {line}" for line in code.lines)]
        source.append_lines(lines, "    ")
        imports |= code.imports
    source.add_imports(imports, source.tree.body[-1].lineno)
    return source.edited()


def code_by_task_id(dag: str, repository: Repository) -> Code:
    """For statements that work on any DAG object named `dag`."""
    return Code(
        repository.style,
        repository.pipeline.dags[dag],
        lambda task: f"dag.get_task({literal(task)})",
        lambda name: re.sub(r"\W", "_", name),
        needs_dag=True,
    )


def add_by_task_id(edits: Sequence[changes.DagChange], code: Code) -> None:
    for change in edits:
        if isinstance(change, changes.AddEdge):
            code.add_edge(change)
        elif isinstance(change, changes.NewTask):
            code.add_task(change)
        elif isinstance(change, changes.AddOutlet):
            code.lines.append(f"{code.task(change.task)}.add_outlets([{code.asset(change.asset)}])")
        elif isinstance(change, changes.NewArguments):
            code.assign_arguments(change, code.task(change.task))
        else:
            raise NoSafeEditError("it can only be changed where the DAG or the task is made")
