"""A project that stays loaded until one of its files changes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from dbt_lineage_guard.api._loading import load_folder, workspace_of
from dbt_lineage_guard.features.relationships.finding import Survey, survey
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.steps import redactor_for
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.columns.graph import column_graph
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.system.files import walk
from dbt_lineage_guard.system.programs import quiet

FileStamp = tuple[str, int, int]


class Revision:
    def __init__(self, loaded: Loaded, stamps: list[FileStamp]) -> None:
        self.loaded, self.stamps = loaded, stamps

    @cached_property
    def survey(self) -> Survey:
        return survey(self.loaded)

    def columns_of(self, relation: Relation) -> Sequence[str]:
        assembled = self.loaded.assembled
        flows = FlowGraph(flows_of(assembled.pipeline, assembled.lineages), assembled.pipeline.tables)
        return column_graph(self.loaded, flows, flows.before([relation])).columns.get(relation, ())

    @cached_property
    def redactor(self) -> Redactor:
        return redactor_for(self.loaded)


class WatchedProject:
    def __init__(self, folder: Path, airflow_python: str | None, use_cache: bool) -> None:
        self.folder, self.airflow_python, self.use_cache = folder, airflow_python, use_cache
        self._revision: Revision | None = None

    def current(self) -> Revision:
        stamps = list(_stamps(self.folder))
        if self._revision is None or self._revision.stamps != stamps:
            self._revision = Revision(load_folder(self.folder, self.airflow_python, self.use_cache, quiet), stamps)
        return self._revision


def _stamps(folder: Path) -> Iterator[FileStamp]:
    """Of every file of the project, and of the manifests and catalogs that lie in folders which are passed over."""
    workspace = workspace_of(folder)
    paths = [inner / name for inner, _, names in walk(workspace.root) for name in names]
    for entry in workspace.settings.dbt or ():
        target = (
            workspace.path(entry.manifest).parent if entry.manifest else workspace.path(entry.project or ".") / "target"
        )
        paths += target.glob("*.json")
    paths += [workspace.path(export)] if (export := workspace.settings.airflow.export) else []
    for path in sorted(filter(Path.is_file, paths)):
        status = path.stat()
        yield str(path), status.st_mtime_ns, status.st_size
