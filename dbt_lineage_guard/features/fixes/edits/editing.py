"""Turns changes into the new content of files."""

import difflib
import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.attached_module import module_path, with_attachment, with_changes
from dbt_lineage_guard.features.fixes.edits.dbt_edits import project_of, with_ref
from dbt_lineage_guard.features.fixes.edits.local_edits import edit_locally
from dbt_lineage_guard.features.fixes.edits.python_code import Style
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.pipeline import Pipeline


class Repository(NamedTuple):
    pipeline: Pipeline
    projects: Sequence[DbtProject]
    style: Style
    dag_folders: Sequence[str]
    # A file's content, or None if there is no such file.
    read: Callable[[str], bytes | None]


class Edits(NamedTuple):
    files: dict[str, bytes]
    # The changes that went into an attached module, and those that could not be written, with the reason.
    attached: set[changes.Change]
    refused: dict[changes.Change, str]


def path_of(change: changes.Change, pipeline: Pipeline) -> str:
    return change.ref.location.path if isinstance(change, changes.AddRef) else pipeline.dags[change.dag].location.path


def edits_for(
    wanted: Sequence[changes.Change], repository: Repository, not_locally: Collection[changes.Change] = ()
) -> Edits:
    edits = Edits({}, set(), {})
    by_file: dict[str, list[changes.Change]] = {}
    for change in dict.fromkeys(wanted):
        by_file.setdefault(path_of(change, repository.pipeline), []).append(change)
    for path, own in by_file.items():
        data = repository.read(path)
        if data is None or not path.endswith((".py", ".sql")):
            edits.refused.update(dict.fromkeys(own, f"{path} is not here to be edited"))
        elif dag_changes := [change for change in own if not isinstance(change, changes.AddRef)]:
            _edit_dag_file(edits, path, data, dag_changes, repository, not_locally)
        else:
            _edit_model(edits, path, data, [change for change in own if isinstance(change, changes.AddRef)], repository)
    return edits


def _edit_model(edits: Edits, path: str, data: bytes, refs: Sequence[changes.AddRef], repository: Repository) -> None:
    for change in {change.ref.target_id: change for change in refs}.values():
        try:
            data = edits.files[path] = with_ref(data, change.ref, project_of(change.ref, repository.projects))
        except NoSafeEditError as error:
            edits.refused[change] = str(error)


def _edit_dag_file(
    edits: Edits,
    path: str,
    data: bytes,
    wanted: Sequence[changes.DagChange],
    repository: Repository,
    not_locally: Collection[changes.Change],
) -> None:
    pipeline, style = repository.pipeline, repository.style
    folder = max(
        (folder for folder in repository.dag_folders if not posixpath.relpath(path, folder).startswith("..")),
        key=len,
        default=".",
    )
    module = module_path(path, posixpath.dirname(folder) or "." if folder == path else folder)
    local: list[changes.DagChange] = []
    attached: list[changes.DagChange] = []
    for change in wanted:
        try:
            if change in not_locally:
                raise NoSafeEditError("the edit in place did not have the effect that it should")
            edits.files[path] = edit_locally(data, path, [*local, change], pipeline, style)
            local.append(change)
        except NoSafeEditError as why_not_locally:
            try:
                edits.files[module] = with_changes(repository.read(module), module, [*attached, change], style)
                attached.append(change)
            except NoSafeEditError:
                edits.refused[change] = str(why_not_locally)
    if attached:
        edits.files[path] = with_attachment(edits.files.get(path, data), module)
        edits.attached.update(attached)


def diff_of(files: Mapping[str, bytes], read: Callable[[str], bytes | None]) -> str:
    """A patch that `git apply` takes."""
    lines: list[bytes] = []
    for path, new in sorted(files.items()):
        old = read(path)
        names = (f"a/{path}" if old is not None else "/dev/null").encode(), f"b/{path}".encode()
        lines += difflib.diff_bytes(difflib.unified_diff, (old or b"").splitlines(True), new.splitlines(True), *names)
    ended = (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return b"".join(ended).decode(errors="replace")
