"""A content cache outside the project. Losing or damaging it costs time, never a result."""

import os
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import write_atomically

T = TypeVar("T")
_DIGEST_LENGTH = 32


def digest(*parts: object) -> str:
    return _digest_bytes(msgspec.json.encode(parts, enc_hook=str, order="deterministic"))


def _digest_bytes(data: bytes) -> str:
    return blake2b(data, digest_size=_DIGEST_LENGTH // 2).hexdigest()


def file_digest(path: Path) -> str:
    try:
        return _digest_bytes(path.read_bytes())
    except OSError:
        return ""


@cache
def _product_digest() -> str:
    """Changes with our own code, so that no release, and no edit between releases, reuses old results."""
    package = Path(__file__).parents[1]
    return digest([file_digest(path) for path in sorted(package.rglob("*")) if path.suffix in (".py", ".yml")])


def cache_home() -> Path:
    if chosen := os.environ.get("LINEAGE_GUARD_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lineage-guard").absolute()


class Cache:
    """One workspace's entries. With no folder it holds nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    @classmethod
    def for_workspace(cls, root: Path, *, enabled: bool) -> "Cache":
        return cls(cache_home() / digest(root) if enabled else None)

    def get_bytes(self, slot: str, key: str) -> bytes | None:
        if self._folder is None:
            return None
        try:
            stored = (self._folder / slot).read_bytes()
        except OSError:
            return None
        seal, data = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        return data if seal == _seal(key, data) else None

    def put_bytes(self, slot: str, key: str, data: bytes) -> None:
        """A slot keeps only its latest entry, so the cache does not grow with every edit."""
        if self._folder is not None:
            with suppress(InputError, OSError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self._folder / slot, _seal(key, data) + data)

    def get(self, slot: str, key: str, kind: type[T]) -> T | None:
        data = self.get_bytes(slot, key)
        return None if data is None else msgspec.json.decode(data, type=kind)

    def put(self, slot: str, key: str, value: object) -> None:
        self.put_bytes(slot, key, msgspec.json.encode(value))


def _seal(key: str, data: bytes) -> bytes:
    return digest(_product_digest(), key, _digest_bytes(data)).encode()
