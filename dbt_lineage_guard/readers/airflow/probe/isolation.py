"""Keeps DAG files off the network, redirects the paths that they hard-code, and notes what they read.

This guards against accidents, not attacks: a DAG file is a program, and runs as the user.
"""

from __future__ import annotations

import builtins
import ctypes
import functools
import io
import os
import pathlib
import re
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

from . import path_kind

REACHES_PRODUCTION = re.compile(
    r"AIRFLOW_CONFIG|AIRFLOW__(DATABASE|SECRETS|LOGGING|METRICS|TRACES|SENTRY|LINEAGE|OPENLINEAGE|WORKERS)__.*"
    r"|AIRFLOW__CORE__(SQL_ALCHEMY.*|EXECUTOR|XCOM_BACKEND|AUTH_MANAGER|FERNET_KEY)|AIRFLOW__.*_(CMD|SECRET)"
)
NETWORK_REFUSED = "lineage-guard loads DAG files without a network"

_NEW_NETWORK, _NEW_USER = 0x40000000, 0x10000000
_IS_INSTALLED = re.compile(r"[/\\](site-packages|dist-packages|__pycache__)([/\\]|$)")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def leave_network() -> None:
    """On Linux, where it is allowed, this also stops C libraries and child processes."""
    if sys.platform != "linux":
        return
    with suppress(OSError, AttributeError):
        unshare = ctypes.CDLL(None).unshare
        user, group = os.getuid(), os.getgid()
        if unshare(_NEW_NETWORK) != 0 and unshare(_NEW_USER | _NEW_NETWORK) == 0:
            for name, text in (
                ("setgroups", "deny"),
                ("uid_map", f"{user} {user} 1"),
                ("gid_map", f"{group} {group} 1"),
            ):
                pathlib.Path("/proc/self", name).write_text(text)


def keep_bytecode_of_packages() -> None:
    """uv installs none, and compiling Airflow on every run takes longer than loading it. The repository gets none."""
    write = SourceFileLoader.set_data

    def write_if_installed(loader: SourceFileLoader, path: str, *args: Any, **kwargs: Any) -> None:
        if "-packages" + os.sep in path:
            write(loader, path, *args, **kwargs)

    SourceFileLoader.set_data = write_if_installed  # type: ignore[assignment, method-assign]
    sys.dont_write_bytecode = False


class Watcher:
    def __init__(self, path_map: dict[str, str], scratch: str, airflow_home: str) -> None:
        self._airflow_home, self._stat, self._lstat = airflow_home, os.stat, os.lstat
        self._path_map = {os.path.abspath(old): new for old, new in path_map.items()}
        self._longest_first = sorted(self._path_map, key=len, reverse=True)
        self._ignored = (scratch, "/proc/", "/sys/", "/dev/", os.path.dirname(os.__file__) + os.sep)
        self._seen: dict[str, set[str]] = {"read": set(), "listed": set(), "replaced": set()}
        # What each path was when it was first met, which it must still be.
        self._kinds: dict[str, str] = {}
        self._ran_a_program = False

    def install(self, *, allow_network: bool) -> None:
        def audit(event: str, details: tuple[Any, ...]) -> None:
            if event == "open":
                self._note("read", details[0])
            elif event in ("os.listdir", "os.scandir"):
                self._note("listed", details[0] or ".")
            elif event in ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "sqlite3.connect"):
                self._ran_a_program = self._ran_a_program or not _only_asks_about_the_machine()
            elif not allow_network and event.startswith("socket.") and _uses_network(event, details):
                raise ConnectionRefusedError(NETWORK_REFUSED)

        sys.addaudithook(audit)
        # Python 3.10 and older keep their own references to these functions for pathlib.
        accessor = getattr(pathlib, "_NormalAccessor", None)
        for owner, names in (
            (os, ("stat", "lstat", "listdir", "scandir", "access", "chdir", "open")),
            (io, ("open",)),
            (builtins, ("open",)),
        ):
            for name in names:
                original = getattr(owner, name)
                redirected = self._redirected(original, looks=name in ("stat", "lstat", "access"))
                setattr(owner, name, redirected)
                if accessor and getattr(accessor, name, None) is original:
                    setattr(accessor, name, staticmethod(redirected))
                for features in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                    if original in features:
                        features.add(redirected)

    def _redirected(self, original: Callable[..., Any], *, looks: bool) -> Callable[..., Any]:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            if args and isinstance(args[0], (str, os.PathLike)) and kwargs.get("dir_fd") is None:
                args = (self._mapped(args[0]), *args[1:])
                if looks:
                    self._note("looked_for", args[0])
            return original(*args, **kwargs)

        # A built-in function stored on a class does not become a method, and a partial does not either.
        return functools.update_wrapper(functools.partial(call), original)

    def _mapped(self, path: Any) -> Any:
        if not path or not isinstance(os.fspath(path), str):
            return path
        if not os.path.isabs(path) and not self._exists(path) and self._exists(os.path.join(self._airflow_home, path)):
            return os.path.join(self._airflow_home, path)  # Airflow's images start in its home.
        if not self._path_map:
            return path
        start = current = os.path.abspath(path)
        for _ in range(2):  # A mapped folder may hold a manifest that is itself mapped.
            old = next((old for old in self._longest_first if (current + os.sep).startswith(old + os.sep)), None)
            if old is None or (current != start and current != old):
                break
            current = self._path_map[old] + current[len(old) :]
            self._seen["replaced"].add(old)
        return path if current == start else current

    def _exists(self, path: Any) -> bool:
        self._note("looked_for", path)
        with suppress(OSError, ValueError):
            return bool(self._stat(path))
        return False

    def _note(self, how: str, path: object) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        absolute = os.path.abspath(os.fsdecode(path))
        if not absolute.startswith(self._ignored) and not _IS_INSTALLED.search(absolute):
            self._seen.get(how, set()).add(absolute)
            if absolute not in self._kinds:
                self._kinds[absolute] = path_kind(absolute, self._stat, self._lstat)

    def inputs(self) -> dict[str, Any] | None:
        """Everything that the result depends on, or None if that cannot be known."""
        for module in list(sys.modules.values()):
            self._note("read", getattr(module, "__dict__", {}).get("__file__"))
        # The names in site-packages carry the version of everything that is installed.
        self._seen["listed"].update(map(os.path.abspath, sys.path))
        found = {how: sorted(paths) for how, paths in self._seen.items()}
        return None if self._ran_a_program else {**found, "kinds": dict(self._kinds)}


def _only_asks_about_the_machine() -> bool:
    """Python runs `file`, `uname` and `ldconfig` for libraries such as croniter. No edit changes their answers."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(name in ("platform", "ctypes.util", "uuid") for name in callers)


def _uses_network(event: str, details: tuple[Any, ...]) -> bool:
    if event in ("socket.connect", "socket.sendto"):
        return details[0].family in (socket.AF_INET, socket.AF_INET6)
    return event in _LOOKUPS and details[0] not in (None, "", "localhost", "127.0.0.1", "::1", socket.gethostname())
