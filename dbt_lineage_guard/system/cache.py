"""A content cache outside the project. Losing or damaging it costs time, never a result."""

import os
import re
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import quickly_read, write_atomically

T = TypeVar("T")
_DIGEST_LENGTH = 32
_LARGEST_SCRIPT = 100_000
_DEFAULT_MEGABYTES = 1000
# Eviction frees this much more than it must, so that it is rare.
_SHARE_KEPT = 0.8
# The cache's home -> about how many bytes it holds.
_sizes: dict[Path, int] = {}


def digest(*parts: object) -> str:
    try:
        return digest_bytes(msgspec.json.encode(parts, enc_hook=str, order="deterministic"))
    except (TypeError, ValueError):  # YAML's keys need not be text, nor a file's name Unicode.
        return digest_bytes(ascii(parts).encode())


def in_order(value: object) -> str:
    """For a value without sets in which the order of keys counts, since `digest` sorts them."""
    try:
        return digest_bytes(msgspec.json.encode(value, enc_hook=str))
    except (TypeError, ValueError):
        return digest(ascii(value))


def digest_bytes(data: bytes) -> str:
    return blake2b(data, digest_size=_DIGEST_LENGTH // 2).hexdigest()


def file_digest(path: Path) -> str:
    try:
        return digest_bytes(path.read_bytes()) if path.is_file() else ""
    except (OSError, ValueError):
        return ""


def program_identity(program: str, folder: Path | None) -> str:
    """Changes when a program is replaced, or when a shim such as pyenv's would start another."""
    path = Path(program)
    try:
        status = path.stat()
    except OSError:
        return ""
    pins = [folder / name for name in (".python-version", ".tool-versions") if folder]
    # A script counts by its text, so that a cache outlives an environment that is made again.
    itself = file_digest(path) if status.st_size < _LARGEST_SCRIPT else (status.st_size, status.st_mtime_ns)
    return digest(itself, list(map(file_digest, [path.parent.parent / "pyvenv.cfg", *pins])))


@cache
def _product_digest() -> str:
    """Changes with our own code, so that no edit reuses old results, and with the parsers that it leans on."""
    own = []
    for folder, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        own += [f"{folder}/{name}" for name in sorted(names) if name.endswith((".py", ".yml"))]
    versions = [
        Path(spec.origin).with_name(file)
        for library, file in (("sqlglot", "_version.py"), ("jinja2", "__init__.py"))
        if (spec := find_spec(library)) and spec.origin
    ]
    return digest(sys.version, digest_bytes(b"".join(map(quickly_read, own))), list(map(file_digest, versions)))


def cache_home() -> Path:
    if chosen := os.environ.get("LINEAGE_GUARD_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lineage-guard").absolute()


class Cache:
    """One workspace's entries. With no folder it holds nothing."""

    def __init__(self, folder: Path | None, original: Path | None = None) -> None:
        self._folder, self._original = folder, original

    @classmethod
    def for_workspace(cls, root: Path, *, enabled: bool) -> "Cache":
        """For a temporary copy, `root` is the original's with a name such as `--base` below it."""
        if not enabled:
            return cls(None)
        return cls(cache_home() / digest(root), cache_home() / digest(root.parent) if root.name[:2] == "--" else None)

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    @property
    def original(self) -> "Cache":
        """The cache of the workspace that this one's is a copy of. It is empty if there is none."""
        return Cache(self._original)

    def section(self, name: object) -> "Cache":
        """Slots of its own, for entries that must not take the place of those under another name."""
        folders = (self._folder, self._original)
        return Cache(*(folder and folder.with_name(digest(folder.name, name)) for folder in folders))

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be stored, if so."""
        if self._folder is None:
            return None
        try:
            _make_folder(self._folder)
        except OSError as error:
            cause = error.strerror
        else:
            is_full = not shutil.disk_usage(self._folder).free
            cause = "the disk is full" if is_full else None if os.access(self._folder, os.W_OK) else "it is read-only"
        return cause and f"{self._folder.parent} cannot be written ({cause}). Set LINEAGE_GUARD_CACHE_DIR"

    def get_bytes(self, slot: str, key: str) -> bytes | None:
        if self._folder is None:
            return None
        try:
            stored = (self._folder / slot).read_bytes()
        except OSError:
            return None
        seal, data = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        if seal != _seal(key, data):
            return None
        with suppress(OSError):  # Eviction goes by the time of the last use, which few file systems keep by themselves.
            os.utime(self._folder / slot, ns=(time.time_ns(), (self._folder / slot).stat().st_mtime_ns))
        return data

    def put_bytes(self, slot: str, key: str, data: bytes) -> None:
        """A slot keeps only its latest entry, so the cache does not grow with every edit."""
        if self._folder is not None:
            limit = size_limit()
            with suppress(InputError, OSError):
                _clear_the_way(self._folder, slot)
                write_atomically(self._folder / slot, _seal(key, data) + data)
                _keep_within(limit, self._folder.parent, len(data))

    def get(self, slot: str, key: str, kind: type[T]) -> T | None:
        data = self.get_bytes(slot, key)
        return None if data is None else msgspec.json.decode(data, type=kind)

    def put(self, slot: str, key: str, value: object) -> None:
        if self._folder is not None:
            with suppress(UnicodeEncodeError):
                self.put_bytes(slot, key, msgspec.json.encode(value))


def size_limit() -> int:
    """In bytes, for all workspaces together."""
    given = os.environ.get("LINEAGE_GUARD_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", given):
        raise InputError(f"LINEAGE_GUARD_CACHE_MB is a number of megabytes, not {given[:40]!r}")
    return int(float(given) * 1_000_000)


def stored_entries(home: Path) -> list[tuple[int, int, Path]]:
    """The last use, size and path of each entry, the longest unused first. Others' files in the folder are not ours."""
    entries = []
    for path in home.glob("[0-9a-f]" * _DIGEST_LENGTH + "/*"):
        with suppress(OSError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                entries.append((max(status.st_atime_ns, status.st_mtime_ns), status.st_size, path))
    return sorted(entries)


def _keep_within(limit: int, home: Path, added: int) -> None:
    """Looks at the folder on the first write, and again when what was written since could have filled it."""
    if home in _sizes and _sizes[home] + added + _DIGEST_LENGTH <= limit:
        _sizes[home] += added + _DIGEST_LENGTH
        return
    entries = stored_entries(home)
    total = sum(size for _, size, _ in entries)
    for _, size, path in entries if total > limit else ():
        if total > limit * _SHARE_KEPT:
            path.unlink(missing_ok=True)
            total -= size
            with suppress(OSError):
                path.parent.rmdir()
    _sizes[home] = total


def _make_folder(folder: Path) -> None:
    if folder.is_file():
        folder.unlink()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _clear_the_way(folder: Path, slot: str) -> None:
    """Removes whatever stands where the folder or the entry belongs: that is damage too."""
    _make_folder(folder)
    if (folder / slot).is_symlink():
        (folder / slot).unlink()
    elif (folder / slot).is_dir():
        shutil.rmtree(folder / slot)


def _seal(key: str, data: bytes) -> bytes:
    return digest(_product_digest(), key, digest_bytes(data)).encode()
