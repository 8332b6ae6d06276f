"""Joins ES modules into one script, which a content security policy can allow by its digest.

Each module keeps a scope of its own. Only `import { a, b } from "./file.js";` and `export` before a function, a class
or a `const` are understood, and imports may not form a cycle.
"""

import json
import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

_IMPORT = re.compile(r'^import (\{\s*\w+(?:,\s*\w+)*,?\s*\}) from "(\.[\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
_NOT_UNDERSTOOD = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


class _Module(NamedTuple):
    imports: list[str]
    # A statement that runs it, and stores its exports in `$modules`.
    statement: str


def joined_modules(folder: Path, entry: str) -> str:
    """A script that runs `entry`, after all that it imports."""
    modules: dict[str, _Module] = {}
    queue = [entry]
    for name in queue:
        if name not in modules:
            modules[name] = _read_module(folder, name)
            queue += modules[name].imports
    order = TopologicalSorter({name: module.imports for name, module in modules.items()}).static_order()
    return "const $modules = {};\n" + "".join(modules[name].statement for name in order)


def _read_module(folder: Path, name: str) -> _Module:
    source = (folder / name).read_text(encoding="utf-8")

    def imported(statement: re.Match[str]) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), statement[2]))

    if other := _NOT_UNDERSTOOD.search(_EXPORT.sub("", _IMPORT.sub("", source))):
        raise ValueError(f"{name}: this form of import or export cannot be joined: {other[0]}")
    body = _IMPORT.sub(lambda statement: f"const {statement[1]} = $modules[{json.dumps(imported(statement))}];", source)
    body = _EXPORT.sub(r"\1", body)
    exports = ", ".join(declaration[2] for declaration in _EXPORT.finditer(source))
    return _Module(
        imports=[imported(statement) for statement in _IMPORT.finditer(source)],
        statement=f"$modules[{json.dumps(name)}] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();\n",
    )
