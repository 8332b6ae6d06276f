"""Airflow's web servers with the plugin, in each way that it can be installed."""

import atexit
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import urllib3

from tests.real_airflow import Airflow, until
from tests.support import ROOT, copy_project, guard, write

PASSWORD = "a test's password"
_FAB = "airflow.providers.fab.auth_manager"
# `limited` may read one DAG, and has the grants that docs/plugin.md asks for.
_ADD_USERS = f"""
from airflow import __version__
from airflow.cli.cli_parser import get_parser
from {_FAB}.cli_commands.utils import get_application_builder

def airflow(*words):
    arguments = get_parser().parse_args(words)
    arguments.func(arguments)

if __version__ >= "3":
    airflow("fab-db", "migrate")
airflow("dags", "reserialize")
with get_application_builder() as builder:
    manager = builder.sm
    manager.sync_roles()
    readable = ("Website", "Plugins", "DAG:daily_report", "DAG Runs", "Task Instances")
    grants = [("can_read", name) for name in readable] + [("menu_access", "Browse"), ("menu_access", "Lineage Guard")]
    manager.bulk_sync_roles([{{"role": "Limited", "perms": grants}}])
    for name in ("admin", "limited"):
        role = manager.find_role(name.title())
        assert manager.add_user(name, name, name, f"{{name}}@example.com", role, {PASSWORD!r})
"""


@cache
def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="plugin-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def reported_example():
    """A copy of the example, with its report in `out`. Tests must leave it as it is."""
    folder = copy_project(ROOT / "example_project", _scratch() / "example")
    done = guard(folder, "report", "--out", "out")
    assert done.returncode == 0, done.stderr
    return folder


@cache
def _installed():
    folder = _scratch() / "installed"
    subprocess.run(["uv", "pip", "install", "-q", "--no-deps", "--target", folder, ROOT], check=True)
    return folder


@cache
def _database_with_users(python):
    airflow = _airflow(python, Path(tempfile.mkdtemp(dir=_scratch())))
    airflow.run_python(_ADD_USERS)
    return airflow.home / "airflow.db"


def _airflow(python, home):
    airflow = Airflow(python, home, reported_example() / "dags")
    airflow.environment |= {
        "AIRFLOW__CORE__AUTH_MANAGER": f"{_FAB}.fab_auth_manager.FabAuthManager",
        "AIRFLOW__FAB__AUTH_RATE_LIMITED": "False",
    }
    return airflow


class Server(NamedTuple):
    url: str
    is_2: bool
    report: Path


def from_a_plugins_folder(airflow):
    """Where our package and its libraries cannot be imported, even if this environment has them."""
    assert guard(airflow.home, "plugin", "--out", "plugins").returncode == 0
    absent = {f"{name}.py": "raise ImportError('not installed')" for name in ("dbt_lineage_guard", "sqlglot")}
    # The tests' own Airflow 3 has the plugin installed, so there the copy is put before it.
    first = [] if airflow.is_2 else [airflow.home / "plugins"]
    airflow.environment["PYTHONPATH"] = ":".join(map(str, [write(airflow.home / "absent", absent), *first]))


@contextmanager
def serving(python, home, *, prefix, is_installed, settings=()):
    """It starts with a report that is cut off."""
    airflow = _airflow(python, home)
    airflow.environment.update(settings)
    shutil.copy(_database_with_users(python), home / "airflow.db")
    report = write(home, {"lineage_guard/report.json": '{"format": "lineage-guard-rep'}) / "lineage_guard/report.json"
    if not is_installed:
        from_a_plugins_folder(airflow)
    elif python != sys.executable:
        airflow.environment["PYTHONPATH"] = str(_installed())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    url = f"http://127.0.0.1:{port}{prefix}"
    airflow.environment["AIRFLOW__WEBSERVER__BASE_URL" if airflow.is_2 else "AIRFLOW__API__BASE_URL"] = url
    command, health = (
        (("webserver", "--hostname"), "health") if airflow.is_2 else (("api-server", "--host"), "api/v2/version")
    )
    with airflow.running(*command, "127.0.0.1", "--port", port, "--workers", "1") as process:
        until(lambda: process.poll() is not None or _answers(f"{url}/{health}"))
        assert process.poll() is None
        yield Server(url, airflow.is_2, report)


def _answers(url):
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.PoolManager().request("GET", url, retries=False, timeout=30).status == 200
