"""Turns changes into the new content of files."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits import attached_module
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, ref_call, with_ref
from dbt_lineage_guard.features.fixes.edits.local_edits import copied_gate, edit_locally
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.edits.source_text import Import, NoSafeEditError, import_lines, literal
from dbt_lineage_guard.model.pipeline import Pipeline


class Edits(NamedTuple):
    # None deletes the file.
    files: dict[str, bytes | None]
    # The changes that went into an attached module, and those that could not be written, with the reason.
    attached: set[changes.Change]
    refused: dict[changes.Change, str]


class Fallbacks(NamedTuple):
    """The changes for which a plainer way of writing them had no effect."""

    by_assignment: Collection[changes.Change] = ()
    in_a_module: Collection[changes.Change] = ()


def path_of(change: changes.Change, pipeline: Pipeline) -> str:
    return change.ref.location.path if isinstance(change, changes.AddRef) else pipeline.dags[change.dag].location.path


def edits_for(wanted: Sequence[changes.Change], repository: Repository, fallbacks: Fallbacks | None = None) -> Edits:
    edits = Edits({}, set(), {})
    by_file: dict[str, list[changes.Change]] = {}
    for change in dict.fromkeys(wanted):
        by_file.setdefault(path_of(change, repository.pipeline), []).append(change)
    for path, own in by_file.items():
        data = repository.read(path)
        if data is None or not path.endswith((".py", ".sql")):
            edits.refused.update(dict.fromkeys(own, f"{path} is not here to be edited"))
        elif dag_changes := [change for change in own if not isinstance(change, changes.AddRef)]:
            _edit_dag_file(edits, path, data, dag_changes, repository, fallbacks or Fallbacks())
        else:
            _edit_model(edits, path, data, [change for change in own if isinstance(change, changes.AddRef)], repository)
    return edits


def _edit_model(edits: Edits, path: str, data: bytes, refs: Sequence[changes.AddRef], repository: Repository) -> None:
    for change in {change.ref.target_id: change for change in refs}.values():
        project = project_of(change.ref, repository.projects)
        try:
            data = edits.files[path] = with_ref(data, change.ref, project, repository.environment)
        except NoSafeEditError as error:
            edits.refused[change] = str(error)


def _edit_dag_file(
    edits: Edits,
    path: str,
    data: bytes,
    wanted: Sequence[changes.DagChange],
    repository: Repository,
    fallbacks: Fallbacks,
) -> None:
    module = attached_module.module_path(path, repository.dag_folders)
    earlier = repository.read(module)
    # An undo can leave a module behind that nothing imports.
    if earlier and attached_module.is_ours(earlier) and not attached_module.is_attached(module, data):
        earlier = edits.files[module] = None
    reasons = _edit_in_place(edits, path, wanted, repository, fallbacks)
    attached: list[changes.DagChange] = []
    for change, why_not_in_place in reasons.items():
        try:
            # Without that, the file holds no DAG that the module could find.
            if b"globals()" not in data and change not in fallbacks.in_a_module:
                raise NoSafeEditError
            edits.files[module] = attached_module.with_changes(earlier, module, [*attached, change], repository)
            edits.files[path] = attached_module.with_attachment(edits.files.get(path) or data, module)
            attached.append(change)
        except NoSafeEditError:
            edits.refused[change] = why_not_in_place
    edits.attached.update(attached)


def _edit_in_place(
    edits: Edits, path: str, wanted: Sequence[changes.DagChange], repository: Repository, fallbacks: Fallbacks
) -> dict[changes.DagChange, str]:
    """Gives the changes that cannot be made there, with the reason."""
    why = "the edit in place did not have the effect that it should"
    reasons = {change: why for change in wanted if change in fallbacks.in_a_module}
    others = [change for change in wanted if change not in reasons]
    with suppress(NoSafeEditError):
        if others:
            edits.files[path] = edit_locally(path, others, repository, fallbacks.by_assignment)
        return reasons
    made: list[changes.DagChange] = []
    for change in others:
        try:
            edits.files[path] = edit_locally(path, [*made, change], repository, fallbacks.by_assignment)
            made.append(change)
        except NoSafeEditError as error:
            reasons[change] = str(error)
    return reasons


def code_for(fix: changes.Fix, repository: Repository) -> str:
    """What to add by hand."""
    if isinstance(first := fix.changes[0], changes.AddRef):
        return f"{{{{ {ref_call(first.ref, project_of(first.ref, repository.projects))} }}}}"
    edits = [change for change in fix.changes if not isinstance(change, changes.AddRef)]
    lines: list[str] = []
    imports: set[Import] = set()
    for dag in dict.fromkeys(change.dag for change in edits):
        code = attached_module.code_by_task_id(dag, repository)
        code.copied_gate = lambda change: _gate_in_any_block(change, repository)
        for change in (change for change in edits if change.dag == dag):
            if isinstance(change, changes.UseDbtBuild):
                code.lines.append(f"# In the command of {literal(change.task)}, replace `dbt run` with `dbt build`.")
            elif isinstance(change, changes.RequireAsset):
                what = f"add `& {code.asset(change.asset)}`" if change.asset else "join the assets with & instead of |"
                code.lines.append(f"# In its `schedule`, {what}.")
            elif isinstance(change, changes.ScheduleOnAssets):
                assets = ", ".join(code.asset(asset) for asset, _ in change.assets)
                code.lines.append(f"# Where it is made, set `schedule=[{assets}]`.")
            else:
                # A helper that cannot be given the DAG finds it in the `with` block.
                code.needs_dag = not (isinstance(change, changes.AddTaskSensor) and change.by_helper)
                attached_module.add_by_task_id([change], code)
        lines += [f"# With `dag` as the DAG {literal(dag)}:", *code.lines]
        imports |= code.imports
    return "\n".join([*import_lines(imports), *[""] * bool(imports), *lines])


def _gate_in_any_block(change: changes.AddFreshnessGate, repository: Repository) -> str:
    for block in repository.dag_file(path_of(change, repository.pipeline)).blocks_of(change.dag):
        with suppress(NoSafeEditError):
            return copied_gate(change, block, repository)
    raise NoSafeEditError("the call that the gate copies was not found")
