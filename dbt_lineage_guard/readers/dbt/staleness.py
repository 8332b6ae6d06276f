"""Whether a manifest still describes the files of its project."""

from pathlib import Path

from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles


def why_stale(project: DbtProject, manifest: Path, files: ProjectFiles) -> str | None:
    """SQL is compared by content. The manifest does not hold the YAML, so that is compared by time."""
    if files.folder is None:
        return None
    own = [node for node in project.nodes.values() if node.package == project.name and node.path]
    code = {node.path: node.raw_code for node in own if node.kind == "model"}
    described = {path for node in own for path in (node.path, node.patch_path) if path and node.kind != "operation"}
    written = manifest.stat().st_mtime
    prefix = len(str(files.folder)) + 1

    def path_of(file: Path) -> str:
        return str(file)[prefix:].replace("\\", "/")

    for file in (*files.top_files(), *files.resource_files()):
        path = path_of(file)
        described.discard(path)
        if path in code:
            if _lines(files.text_of(path) or "") != _lines(code[path]):
                return f"{path} has changed"
        elif _changed_at(file) > written:
            return f"{path} is newer"
    if gone := sorted(path for path in described if not (files.folder / path).exists()):
        return f"{gone[0]} is gone"
    if not (files.folder / ".dbtignore").exists():
        models = (path_of(file) for file in files.resource_files("model-paths") if file.suffix.lower() == ".sql")
        known = {node.path for node in own} | project.disabled_paths
        return next((f"{path} is new" for path in models if path not in known and _is_model(path, files)), None)
    return None


def _is_model(path: str, files: ProjectFiles) -> bool:
    return bool((files.text_of(path) or "").strip())


def _changed_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return 0


def _lines(code: str) -> list[str]:
    return code.strip().splitlines()
