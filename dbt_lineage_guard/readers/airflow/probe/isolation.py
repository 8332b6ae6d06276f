"""Keeps DAG files away from production and off the network.

This guards against accidents, not attacks: a DAG file is a program, and runs as the user.
"""

from __future__ import annotations

import ctypes
import functools
import os
import pathlib
import re
import socket
import sys
import time
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

from .paths import is_installed

REACHES_PRODUCTION = re.compile(
    r"AIRFLOW_CONFIG|AIRFLOW__(DATABASE|SECRETS|LOGGING|METRICS|TRACES|SENTRY|LINEAGE|OPENLINEAGE|WORKERS)__.*"
    r"|AIRFLOW__CORE__(SQL_ALCHEMY.*|EXECUTOR|XCOM_BACKEND|AUTH_MANAGER|FERNET_KEY)|AIRFLOW__.*_(CMD|SECRET)"
)
NETWORK_REFUSED = "lineage-guard loads DAG files without a network"

_NEW_NETWORK, _NEW_USER = 0x40000000, 0x10000000
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def leave_network() -> None:
    """Takes the network from C libraries and child processes too, on Linux and where that is allowed."""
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
    """Lets Python write bytecode for packages only. uv installs none, and compiling Airflow is slow."""
    write = SourceFileLoader.set_data

    def write_if_installed(loader: SourceFileLoader, path: str, *args: Any, **kwargs: Any) -> None:
        if is_installed(path):
            write(loader, path, *args, **kwargs)

    SourceFileLoader.set_data = write_if_installed  # type: ignore[assignment, method-assign]
    sys.dont_write_bytecode = False


def refuse_sockets() -> None:
    """Clients pause before they try again, for a quarter of a minute in all. That would be in vain, and is skipped."""
    sleep, was_refused = time.sleep, False

    def audit(event: str, details: tuple[Any, ...]) -> None:
        nonlocal was_refused
        if event.startswith("socket.") and _uses_network(event, details):
            was_refused = True
            raise ConnectionRefusedError(NETWORK_REFUSED)

    @functools.wraps(sleep)
    def sleep_unless_refused(seconds: float) -> None:
        nonlocal was_refused
        sleep(0 if was_refused else seconds)
        was_refused = False

    sys.addaudithook(audit)
    # A partial, since a function that is stored on a class would become a method.
    time.sleep = functools.partial(sleep_unless_refused)


def _uses_network(event: str, details: tuple[Any, ...]) -> bool:
    if event in ("socket.connect", "socket.sendto"):
        return details[0].family in (socket.AF_INET, socket.AF_INET6)
    return event in _LOOKUPS and details[0] not in (None, "", "localhost", "127.0.0.1", "::1", socket.gethostname())
