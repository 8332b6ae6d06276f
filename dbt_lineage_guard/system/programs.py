"""Finding other programs, and the environment that they run in."""

import atexit
import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Called with a short sentence whenever long work moves on.
Progress = Callable[[str], None]

NO_TELEMETRY = {
    "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "False",
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
    "OPENLINEAGE_DISABLED": "true",
    "SCARF_ANALYTICS": "false",
}


_running: set["subprocess.Popen[bytes]"] = set()
_is_ending = threading.Event()


class Notice(str):
    """Progress that people should get to read, such as why the cache was not used."""


def quiet(_message: str) -> None:
    """The progress of a caller who wants none."""


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A program in a process group of its own. The whole group is ended with the block, or by `stop_programs`."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    _running.add(process)
    try:
        if _is_ending.is_set():
            raise KeyboardInterrupt
        yield process
    finally:
        _running.discard(process)
        _kill(process)
        process.wait()


def stop_programs() -> None:
    """Ends the programs that any thread is running, and lets no more start. For a process that is about to end."""
    _is_ending.set()
    for process in list(_running):
        _kill(process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()


def find_program(name: str, root: Path) -> str | None:
    """A path is taken from `root`; a bare name from PATH, else from beside our own interpreter.

    Links are not resolved: a virtual environment's python is one.
    """
    if os.sep in name or "/" in name:
        return shutil.which(os.path.abspath(root / os.path.expanduser(name)))
    found = shutil.which(name) or shutil.which(name, path=str(Path(sys.executable).parent))
    return os.path.abspath(found) if found else None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Counted(str):
    """Progress that says how much of the work is done, for a display that can draw a bar."""

    done: int
    total: int

    def __new__(cls, what: str, done: int, total: int) -> "Counted":
        message = super().__new__(cls, f"{what}: {done} of {total}")
        message.done, message.total = done, total
        return message


def collect_garbage_rarely() -> None:
    """For our own short-lived processes, where the collector would walk a large manifest again and again.

    Young objects are still collected often: syntax trees are cycles, and are cheapest to free while in the CPU's cache.
    """
    gc.set_threshold(3000, 1000, 1000)
    atexit.register(gc.freeze)  # It would do so once more as the process ends.
