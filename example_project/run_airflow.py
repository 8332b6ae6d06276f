"""Runs Airflow 3 on loopback, with a copy of the example, the plugin and the DAG that keeps its report current."""

import argparse
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

PROGRAMS = Path(sys.executable).parent
USER = "admin"
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Running(NamedTuple):
    url: str
    password: str
    home: Path
    server: subprocess.Popen


@contextmanager
def running_airflow(port: int = 0) -> Iterator[Running]:
    """Nothing is left behind. With port 0, a free one is taken."""
    try:
        with socket.create_server(("127.0.0.1", port)) as free:
            port = free.getsockname()[1]
    except (OSError, OverflowError) as error:
        sys.exit(f"Port {port} cannot be used ({error}). Choose another with --port.")
    url, password = f"http://127.0.0.1:{port}", secrets.token_urlsafe(9)
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as folder, ExitStack() as stack:
        home, project = Path(folder), Path(folder, "project")
        generated = shutil.ignore_patterns("target", "logs", "*.duckdb", "__pycache__")
        shutil.copytree(Path(__file__).parent, project, ignore=generated)
        shutil.copy(str(files("lineage_guard_airflow") / "example_dags/lineage_guard_report.py"), project / "dags")
        (home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({USER: password}))
        log = stack.enter_context((home / "output.log").open("a"))
        quietly = {"env": _environment(home, project, url), "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}

        def fail(what: str) -> None:
            sys.exit(f"{(home / 'output.log').read_text()[-4000:]}\n{what} failed.")

        for program, *arguments in (
            ("airflow", "db", "migrate"),
            ("python", project / "build.py"),
            ("lineage-guard", "-C", project, "report", "--out", home / "lineage_guard"),
        ):
            if subprocess.run([PROGRAMS / program, *arguments], **quietly).returncode:
                fail(program)
        services: list[subprocess.Popen] = []
        stack.callback(_stop, services)

        def start(*arguments: str) -> None:
            services.append(subprocess.Popen([PROGRAMS / "airflow", *arguments], start_new_session=True, **quietly))

        start("api-server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1")
        start("dag-processor")
        while not _answers(f"{url}/api/v2/version"):
            if any(service.poll() is not None for service in services):
                fail("Starting Airflow")
            time.sleep(0.5)
        # A task fails if it starts before the API server.
        start("scheduler", "--skip-serve-logs")
        yield Running(url, password, home, services[0])


def _environment(home: Path, project: Path, url: str) -> dict[str, str]:
    """Settings that are meant for another Airflow are left out: they may name its database."""
    warehouse = {"conn_type": "duckdb", "host": str(project / "warehouse/shop.duckdb")}
    return {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "PATH": os.pathsep.join([str(PROGRAMS), os.environ["PATH"]]),
        "LINEAGE_GUARD_CACHE_DIR": str(home / "cache"),
        "DO_NOT_TRACK": "1",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONN_WAREHOUSE": json.dumps(warehouse),
        "AIRFLOW_CONN_FS_DEFAULT": "fs://",
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__DAGS_FOLDER": str(project / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        # DuckDB takes one writer at a time.
        "AIRFLOW__CORE__PARALLELISM": "1",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
    }


def _answers(url: str) -> bool:
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10):
        return True
    return False


def _stop(services: list[subprocess.Popen]) -> None:
    for service in services:
        service.terminate()
    for service in services:
        with suppress(subprocess.TimeoutExpired):
            service.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(service.pid, signal.SIGKILL)


def _interrupt_once(_signal: int, _frame: object) -> None:
    """A second Ctrl-C would cut the stopping short, and leave Airflow running."""
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    with suppress(OSError):  # The terminal may be gone.
        print("\nStopping Airflow...", flush=True)
    raise KeyboardInterrupt


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    port = parser.parse_args().port
    for ending in ENDINGS:
        signal.signal(ending, _interrupt_once)
    print("Starting Airflow, which takes about half a minute...", flush=True)
    with suppress(KeyboardInterrupt), running_airflow(port) as airflow:
        print(f"Open {airflow.url}/plugin/lineage-guard and log in as {USER}, with the password {airflow.password}")
        print("The example's DAGs are paused. Unpause them to see them run.")
        print(f"Airflow's output is in {airflow.home / 'output.log'}. Press Ctrl-C to stop.", flush=True)
        sys.exit(f"Airflow's web server ended with status {airflow.server.wait()}.")
