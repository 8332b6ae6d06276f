"""Reading and writing files, with errors that name the file."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from gzip import GzipFile
from io import BufferedReader, TextIOWrapper
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError

MAX_TEXT_BYTES = 100_000_000
# A manifest or an export.
MAX_FILE_BYTES = 2_000_000_000
_DRAFT_PREFIX = ".writing-"
_NOT_THE_USERS_OWN = {"__pycache__", "dbt_modules", "dbt_packages", "node_modules", "site-packages"}
# Elsewhere than beside one of these files, such a folder may be a schema's.
_OUTPUT = {"logs", "target"}
_MAKES_OUTPUT = {"airflow.cfg", "build.sbt", "Cargo.toml", "dags", "dbt_project.yml", "pom.xml"}


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe or a device has no size, and may have no end.
            limit = limit if size else min(limit, MAX_TEXT_BYTES)
            data = b"" if size > limit else file.read() if size else file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{shown(path)}: cannot be read: {getattr(error, 'strerror', error)}") from error
    if max(size, len(data)) > limit:
        raise InputError(f"{shown(path)}: is larger than the limit of {limit // 1_000_000:,} MB for such a file")
    return data


def quickly_read(path: str) -> bytes:
    """For thousands of small files, where pathlib would take three times as long. Raises OSError."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
    finally:
        os.close(descriptor)


def text_stream(stream: BufferedReader | GzipFile, errors: str = "strict") -> TextIOWrapper:
    """Turns bytes into text as editors save it: UTF-8, -16 or -32, with or without a mark, and any line ends."""
    return TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors)


def decoded(data: bytes, errors: str = "replace") -> str:
    """`text_stream` for bytes in memory, such as a program's output."""
    return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n").replace("\r", "\n")


def encoded_like(text: str, original: bytes) -> bytes:
    """A text in the encoding and with the line ends of the file that it replaces."""
    encoding = json.detect_encoding(original)
    return text.replace("\n", "\r\n" if "\r\n" in original.decode(encoding, "replace") else "\n").encode(encoding)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    return _text_of_file(read_bytes(path, limit), path)


def _text_of_file(data: bytes, path: Path) -> str:
    try:
        return decoded(data, "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown(path)}:{line}: is not UTF-8 text; save it as UTF-8") from error


def read_json_bytes(path: Path) -> bytes:
    """UTF-8 for a JSON decoder, without the cost of decoding a large file that already is."""
    data = read_bytes(path)
    return data if data.startswith(b"{") and data[1:2] != b"\0" else _text_of_file(data, path).encode()


def changed_since(path: str | Path, moment: float) -> bool:
    """By the time of the last change of any kind, which copying or restoring a file cannot set back."""
    try:
        return os.stat(path).st_ctime >= moment
    except (OSError, ValueError):
        return False


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes other runs wait, where the system and the file system allow it. It leaves no file behind."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old content or the new, never a part."""
    with _draft(path, data) as draft:
        draft.replace(path.resolve())


def replace_together(files: Mapping[Path, tuple[bytes | None, bytes | None]]) -> None:
    """Writes files, given each one's content as it was read and its new content. None is no file.

    Nothing is replaced until every draft is on disk and every file is still as it was read. New files go first,
    since the others may import them, and files are deleted last.
    """
    for folder in {path.resolve().parent for path in files}:
        _remove_abandoned_drafts(folder)
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(_draft(path, new)) for path, (_, new) in files.items() if new is not None}
        for path, (old, _) in files.items():
            if (read_bytes(path) if path.exists() else None) != old:
                raise InputError(
                    f"{shown(path)}: changed after it was read, so nothing was written. Run the command again."
                )
        for path in sorted(drafts, key=Path.exists):
            drafts[path].replace(path.resolve())
        for path in files.keys() - drafts.keys():
            path.unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of a run that was killed. A draft's name holds its process's id."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}[0-9]*-*"):
        try:
            os.kill(int(draft.name.split("-")[1]), 0) if os.name == "posix" else None
        except ProcessLookupError:
            shutil.rmtree(draft, ignore_errors=True)
        except (OSError, OverflowError, ValueError):
            continue


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f"{_DRAFT_PREFIX}{os.getpid()}-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield draft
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
        has_output = folder == str(root) or not _MAKES_OUTPUT.isdisjoint([*files, *folders])
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _NOT_THE_USERS_OWN
            and not (has_output and name in _OUTPUT)
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        yield Path(folder), folders, sorted(files)
