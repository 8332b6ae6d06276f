"""Runs each piece of work in a forked process of its own, so that none can harm the next."""

from __future__ import annotations

import gc
import mmap
import os
import pickle
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from typing import Any

AskForTime = Callable[[], None]
_MORE_SECONDS = 240


class Worker:
    def __init__(self, work: Callable[[AskForTime], object], seconds: float, scratch: str) -> None:
        self._deadline = time.monotonic() + seconds
        # Shared with the forked process, which sets it when it asks for more time.
        self._wants_time = mmap.mmap(-1, 1)
        # What the work returned; None if it hung, or ended its process with `status`.
        self.result: Any = None
        self.status: int | None = None
        # It may hold secrets, so it has no name and cannot be left behind.
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        gc.freeze()  # A collection would touch every object, and so copy all the memory that the two share.
        self._process = os.fork()
        if not self._process:
            self._work(work)

    def _work(self, work: Callable[[AskForTime], object]) -> None:
        process, status = os.getpid(), 1
        try:
            result = work(lambda: self._wants_time.write_byte(1))
            if os.getpid() == process:  # A DAG file may have forked.
                self._file.write(pickle.dumps(result))
                self._file.flush()
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)  # A DAG file may have left threads running.

    def is_over(self) -> bool:
        ended, status = os.waitpid(self._process, os.WNOHANG)
        if not ended and time.monotonic() < self._deadline + _MORE_SECONDS * self._wants_time[0]:
            return False
        with self._file, self._wants_time:
            if ended:
                self.status = os.waitstatus_to_exitcode(status)
                self._file.seek(0)
                data = self._file.read()
                self.result = pickle.loads(data) if data and self.status == 0 else None
            else:
                os.kill(self._process, signal.SIGKILL)
                os.waitpid(self._process, 0)
        return True
