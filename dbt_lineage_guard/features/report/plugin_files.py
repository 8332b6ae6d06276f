"""`plugin`: the Airflow plugin as files for a plugins folder, where nothing can be installed."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from dbt_lineage_guard import page
from dbt_lineage_guard.features.report.results import PluginFiles
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import read_bytes, replace_together, shown

_PACKAGE = "lineage_guard_airflow"
_LOADER = "lineage_guard_plugin.py"
_LOADER_TEXT = f'''"""Written by `lineage-guard plugin`, with the folder beside it. Run that again to upgrade."""

from {_PACKAGE}.plugin import LineageGuardPlugin

__all__ = ["LineageGuardPlugin"]
'''


def write_plugin(folder: Path) -> PluginFiles:
    # It is only located: the command line may have no Airflow to import it with.
    spec = find_spec(_PACKAGE)
    if spec is None or spec.origin is None:
        raise InputError(f"the package {_PACKAGE} is missing; install dbt-lineage-guard again")
    source = Path(spec.origin).parent
    if (folder / _PACKAGE).resolve() == source.resolve():
        raise InputError(f"{shown(folder)}: holds the installed plugin itself; name Airflow's plugins folder")
    if (folder / _LOADER).exists() and _PACKAGE.encode() not in read_bytes(folder / _LOADER):
        raise InputError(f"{shown(folder / _LOADER)}: was not written by lineage-guard, so nothing was written")

    files = dict([*_copies(source, _PACKAGE), *_copies(Path(page.__file__).parent, f"{_PACKAGE}/page")])
    # Airflow runs every other Python file in the folder as a module of its own. Plain names suit both syntaxes.
    modules = sorted({name.rpartition("/")[2] for name in files if name.endswith(".py")})
    files[f"{_PACKAGE}/.airflowignore"] = "".join(f"{name}\n" for name in modules).encode()
    files[_LOADER] = _LOADER_TEXT.encode()
    paths = {folder / name: data for name, data in files.items()}
    replace_together({path: (read_bytes(path) if path.exists() else None, data) for path, data in paths.items()})
    return PluginFiles(shown(folder), tuple(sorted(files)))


def _copies(source: Path, place: str) -> Iterator[tuple[str, bytes]]:
    """A folder's files by their new paths, importing the page from inside the plugin.

    So the copy can never shadow an installed dbt_lineage_guard.
    """
    for path in sorted(source.rglob("*")):
        name = path.relative_to(source)
        if path.is_file() and not {"__pycache__", "example_dags"} & set(name.parts):
            data = path.read_bytes()
            yield f"{place}/{name.as_posix()}", data.replace(page.__name__.encode(), f"{_PACKAGE}.page".encode())
