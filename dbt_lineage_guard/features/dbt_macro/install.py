"""`dbt install`: copies the dbt package into each project, and lists it there."""

import re
from pathlib import Path

from dbt_lineage_guard.features.dbt_macro.results import DbtFiles
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.system.files import read_bytes, read_text, relative, replace_together, shown
from dbt_lineage_guard.system.yaml_files import parse_yaml

_PACKAGE = Path(__file__).parents[2] / "dbt_package"
_PLACE = "local_packages/lineage_guard"


def install_package(workspace: Workspace) -> DbtFiles:
    folders = [workspace.path(entry.project) for entry in workspace.settings.dbt or () if entry.project]
    if not folders:
        raise InputError("no dbt project was found to install into; name one under `dbt` with `project`")
    wanted: dict[Path, bytes] = {}
    for folder in folders:
        existing = folder / _PLACE / "dbt_project.yml"
        if existing.exists() and not re.search(r"^name: lineage_guard$", read_text(existing), re.MULTILINE):
            raise InputError(f"{shown(existing)}: belongs to another package, so nothing was installed")
        files = (path for path in sorted(_PACKAGE.rglob("*")) if path.suffix in (".sql", ".yml"))
        wanted |= {folder / _PLACE / path.relative_to(_PACKAGE): path.read_bytes() for path in files}
        listing = _listing_file(folder)
        wanted[listing] = _listed(read_bytes(listing) if listing.exists() else b"", shown(listing))
    old = {path: read_bytes(path) if path.exists() else None for path in wanted}
    changed = {path: (old[path], new) for path, new in wanted.items() if new != old[path]}
    replace_together(changed)
    names = {path: relative(path, workspace.root) for path in wanted}
    return DbtFiles(
        tuple(names[path] for path in changed), tuple(name for path, name in names.items() if path not in changed)
    )


def _listing_file(folder: Path) -> Path:
    """dbt refuses a project that lists packages in both files."""
    packages, dependencies = folder / "packages.yml", folder / "dependencies.yml"
    lists_some = dependencies.exists() and re.search(r"^packages\s*:", read_text(dependencies), re.MULTILINE)
    return dependencies if lists_some or (dependencies.exists() and not packages.exists()) else packages


def _listed(data: bytes, origin: str) -> bytes:
    """The text is spliced, since writing YAML back would change its layout."""
    text = data.decode("utf-8", "surrogateescape")
    before = _packages_in(text, origin)
    if any(_PLACE in str(entry) or "dbt_lineage_guard/dbt_package" in str(entry) for entry in before):
        return data
    newline = "\r\n" if "\r\n" in text else "\n"
    key = re.search(r"^\ufeff?packages[ \t]*:[ \t]*(?:(\[)|[^\n]*\n?)", text, re.MULTILINE)
    if key and key[1]:
        new = f"{text[: key.end()]}{{local: {_PLACE}}}{', ' if before else ''}{text[key.end() :]}"
    else:
        head, tail = (text[: key.end()], text[key.end() :]) if key else (text, "")
        head += newline * (bool(head) and not head.endswith("\n")) + ("" if key else f"packages:{newline}")
        indent = first[1] if before and (first := re.search(r"^([ \t]*)-", tail, re.MULTILINE)) else "  "
        new = f"{head}{indent}- local: {_PLACE}{newline}{tail}"
    try:
        is_right = _packages_in(new, origin) == [{"local": _PLACE}, *before]
    except InputError:
        is_right = False
    if not is_right:
        raise InputError(
            f"{origin}: its layout is unusual. Add `- local: {_PLACE}` to its packages, and run this again."
        )
    return new.encode("utf-8", "surrogateescape")


def _packages_in(text: str, origin: str) -> list[object]:
    document = parse_yaml(text.removeprefix("\ufeff"), origin, repeats=True) or {}
    packages = (document.get("packages") or []) if isinstance(document, dict) else None
    if not isinstance(packages, list):
        raise InputError(f"{origin}: does not hold a list of `packages`")
    return packages
