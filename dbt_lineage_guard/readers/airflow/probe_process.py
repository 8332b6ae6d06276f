"""Runs the probe in the user's Airflow interpreter, and survives DAG files that hang or kill it."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.readers.airflow.probe import EVENT_PREFIX
from dbt_lineage_guard.system.files import decoded, read_text
from dbt_lineage_guard.system.programs import Progress

# The probe's source arrives on standard input, so a container needs no copy of it.
_BOOTSTRAP = """
import json, sys
from importlib import import_module
from importlib.machinery import ModuleSpec
sys.path[:] = [path for path in sys.path if path]
sys.dont_write_bytecode = True
sent = json.loads(sys.stdin.buffer.read())
class Sent:
    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self, is_package="." not in name) if name in sent["modules"] else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(sent["modules"][module.__name__], "<" + module.__name__ + ">", "exec"), vars(module))
sys.meta_path.insert(0, Sent())
import_module("_lineage_guard_probe.main").main(sent["request"])
"""
_SECONDS_TO_START = 300
# Airflow's own time limit gives a better message, so it gets the first chance.
_GRACE_SECONDS = 15


class Launch(NamedTuple):
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    seconds_for_a_file: float
    # A path -> what DAG files get in its place.
    replacements: Mapping[Path, bytes] = {}


class NoAirflowError(InputError):
    """The interpreter runs, but has no Airflow."""


def run_probe(launch: Launch, request: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    """The probe's last event. A file that stops the probe is added to its failures, and left out of the next try."""
    fatal: dict[str, str] = {}
    while True:
        with (
            tempfile.TemporaryDirectory(prefix="lineage-guard-airflow-", ignore_cleanup_errors=True) as home,
            # These hold secrets, so they have no name and cannot be left behind.
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as log,
        ):
            paths = request["path_map"] | dict(_placed(launch.replacements, Path(home)))
            whole = {**request, "skip": list(fatal), "home": home, "path_map": paths}
            given.write(json.dumps({"modules": _probe_modules(), "request": whole}).encode())
            given.seek(0)
            loading, outcome = _one_try(launch, given, log, progress)
        if isinstance(outcome, dict):
            stopped = [{"path": path, "line": 1, "cause": cause} for path, cause in fatal.items()]
            return {**outcome, "failures": [*outcome["failures"], *stopped]}
        if loading is None:
            error = NoAirflowError if "No module named 'airflow'" in outcome else InputError
            raise error(f"{launch.command[0]}: Airflow could not be started to load the DAGs: {outcome}")
        fatal[loading] = outcome


def _placed(replacements: Mapping[Path, bytes], home: Path) -> Iterator[tuple[str, str]]:
    for number, (usual, data) in enumerate(replacements.items()):
        (home / f"{number}.json").write_bytes(data)
        yield str(usual), str(home / f"{number}.json")


def _one_try(
    launch: Launch, given: IO[bytes], log: IO[bytes], progress: Progress
) -> tuple[str | None, dict[str, Any] | str]:
    """The file that was being loaded, and the result or why there is none."""
    try:
        process = subprocess.Popen(
            [*launch.command, "-c", _BOOTSTRAP],
            cwd=launch.folder,
            env=launch.environment,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return None, str(getattr(error, "strerror", error))
    loading = None
    try:
        for event in _events(process, launch.seconds_for_a_file + _GRACE_SECONDS):
            if event["event"] == "done":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)  # It removes its throwaway home.
                return None, event
            if event["event"] == "failed":
                return loading, str(event["cause"])
            loading = event.get("path")
            if loading:
                progress(f"Loading DAG file {event['number']} of {event['total']}: {loading}")
        status = process.wait(5)
        log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
        last_words = decoded(log.read()).strip().rpartition("\n")[2]
        return loading, f"it ended the Python process (status {status})" + ("" if loading else f": {last_words}")
    except (Empty, subprocess.TimeoutExpired):
        return loading, f"it timed out after {launch.seconds_for_a_file if loading else _SECONDS_TO_START:g} seconds"
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()


def _events(process: "subprocess.Popen[bytes]", patience: float) -> Iterator[dict[str, Any]]:
    """Raises Empty when the probe has been silent for too long."""
    lines: SimpleQueue[bytes | None] = SimpleQueue()

    def pass_on(stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if line.startswith(EVENT_PREFIX.encode()):
                    lines.put(line[len(EVENT_PREFIX) :])
        lines.put(None)

    threading.Thread(target=pass_on, args=(process.stdout,), daemon=True).start()
    limit: float = _SECONDS_TO_START
    while (line := lines.get(timeout=limit)) is not None and line.endswith(b"\n"):
        event = json.loads(line)
        limit = patience if event["event"] == "loading" else _SECONDS_TO_START
        yield event


def _probe_modules() -> dict[str, str]:
    return {
        f"_lineage_guard_probe.{path.stem}".removesuffix(".__init__"): read_text(path)
        for path in (Path(__file__).parent / "probe").glob("*.py")
    }
