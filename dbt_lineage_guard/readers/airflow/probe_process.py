"""Runs the probe in the user's Airflow interpreter."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.readers.airflow.probe import EVENT_PREFIX, REPLACEMENTS
from dbt_lineage_guard.system.files import decoded, read_text
from dbt_lineage_guard.system.programs import Progress, running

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

Event = dict[str, Any]


class Launch(NamedTuple):
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    # A path -> what DAG files get in its place. The call may wait for dbt, so Airflow is started first.
    replacements: Callable[[], Mapping[Path, bytes]] = dict


class NoAirflowError(InputError):
    """The interpreter runs, but has no Airflow."""


def run_probe(launch: Launch, request: Mapping[str, Any], progress: Progress) -> Iterator[Event]:
    """`started` once Airflow is on its way, a `loaded` event for each DAG file, and then `done`."""
    with (
        tempfile.TemporaryDirectory(prefix="lineage-guard-airflow-", ignore_cleanup_errors=True) as home,
        # These hold secrets, so they have no name and cannot be left behind.
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as log,
    ):
        given.write(json.dumps({"modules": _probe_modules(), "request": {**request, "home": home}}).encode())
        given.seek(0)
        command = [*launch.command, "-c", _BOOTSTRAP]
        streams: dict[str, Any] = {"stdin": given, "stdout": subprocess.PIPE, "stderr": log}
        try:
            with running(command, cwd=launch.folder, env=launch.environment, **streams) as process:
                events = _events(_event_lines(process), process, log, _SECONDS_TO_START + request["timeout"])
                yield {"event": "started"}
                _hand_over(launch.replacements(), Path(home))
                for event in events:
                    if event["event"] == "failed":
                        raise (NoAirflowError if event.get("has_no_airflow") else InputError)(event["cause"])
                    if event["event"] == "loading":
                        progress(f"Loading DAG file {event['number']} of {event['total']}: {event['path']}")
                    else:
                        yield event
        except (OSError, ValueError) as error:
            raise InputError(str(getattr(error, "strerror", error))) from error


def _hand_over(replacements: Mapping[Path, bytes], home: Path) -> None:
    """The probe waits for their list once it has imported Airflow."""
    paths, draft = {}, home / "draft.json"
    with suppress(FileNotFoundError):  # A probe that has failed meanwhile has removed its home, and will say why.
        for number, (usual, data) in enumerate(replacements.items()):
            (home / f"{number}.json").write_bytes(data)
            paths[str(usual)] = str(home / f"{number}.json")
        draft.write_text(json.dumps(paths))
        draft.rename(home / REPLACEMENTS)


def _event_lines(process: "subprocess.Popen[bytes]") -> "SimpleQueue[bytes | None]":
    """None follows the last."""
    lines: SimpleQueue[bytes | None] = SimpleQueue()

    def pass_on(stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if line.startswith(EVENT_PREFIX.encode()):
                    lines.put(line[len(EVENT_PREFIX) :])
        lines.put(None)

    threading.Thread(target=pass_on, args=(process.stdout,), daemon=True).start()
    return lines


def _events(
    lines: "SimpleQueue[bytes | None]", process: "subprocess.Popen[bytes]", log: IO[bytes], patience: float
) -> Iterator[Event]:
    """Ends with `done` or `failed`."""
    try:
        while (line := lines.get(timeout=patience)) is not None and line.endswith(b"\n"):
            event = json.loads(line)
            yield event
            if event["event"] == "done":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)  # It removes its throwaway home.
                return
        status = process.wait(5)
    except (Empty, subprocess.TimeoutExpired):
        yield {"event": "failed", "cause": f"it timed out after {patience:g} seconds"}
    else:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
        last_words = decoded(log.read()).strip().rpartition("\n")[2]
        yield {"event": "failed", "cause": f"it ended the Python process (status {status}): {last_words}"}


def _probe_modules() -> dict[str, str]:
    return {
        f"_lineage_guard_probe.{path.stem}".removesuffix(".__init__"): read_text(path)
        for path in (Path(__file__).parent / "probe").glob("*.py")
    }
