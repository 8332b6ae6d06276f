"""Reading and writing files, with errors that name the file."""

import codecs
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError

_NOT_THE_USERS_OWN = {"__pycache__", "dbt_modules", "dbt_packages", "logs", "node_modules", "site-packages", "target"}


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot be read: {error.strerror}") from error


def read_text(path: Path) -> str:
    """Text as editors on any system save it: with or without a byte-order mark, and any line ends."""
    data = read_bytes(path)
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown(path)}:{line}: is not UTF-8 text; save it as UTF-8") from error


def read_json_bytes(path: Path) -> bytes:
    """UTF-8 for a JSON decoder, without the cost of decoding a large file that already is."""
    data = read_bytes(path)
    return data if data.startswith(b"{") and data[1:2] != b"\0" else read_text(path).encode()


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old content or the new, never a part."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(data)
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot be written: {error.strerror}") from error


def relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def shown(path: Path) -> str:
    """A path for a message: short when it is below the working folder."""
    absolute = Path(os.path.abspath(path))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute)


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Like os.walk, in a fixed order, leaving out hidden folders, environments and build output."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _NOT_THE_USERS_OWN
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        yield Path(folder), folders, sorted(files)
