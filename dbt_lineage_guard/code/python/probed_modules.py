"""The modules that DAG files imported. Each question is noted, so that a cache can ask it again."""

from collections.abc import Mapping
from typing import Literal

from dbt_lineage_guard.model.export import DagExport, SourceModule

ModuleQuestion = tuple[Literal["at", "names_of", "import_of", "has", "has_python_under"], str]


class ProbedModules:
    def __init__(self, export: DagExport) -> None:
        self._modules, self._import_names = export.modules, export.import_names
        self.asked: set[ModuleQuestion] = set()

    def at(self, path: str) -> SourceModule | None:
        self.asked.add(("at", path))
        return self._modules.get(path)

    def names_of(self, path: str) -> list[str]:
        self.asked.add(("names_of", path))
        return [name for name, file in self._import_names.items() if file == path]

    def import_of(self, dotted: str) -> tuple[str, str] | None:
        self.asked.add(("import_of", dotted))
        return import_among(self._import_names, dotted)

    def has(self, path: str) -> bool:
        self.asked.add(("has", path))
        return path in self._modules

    def has_python_under(self, folder: str) -> bool:
        self.asked.add(("has_python_under", folder))
        return any(path.startswith(f"{folder}/") and path.endswith(".py") for path in self._modules)


def import_among(import_names: Mapping[str, str], dotted: str) -> tuple[str, str] | None:
    """The name and the file of that module, or else of one inside the package of that name."""
    if dotted in import_names:
        return dotted, import_names[dotted]
    return next(((name, path) for name, path in import_names.items() if name.startswith(f"{dotted}.")), None)
