import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT


def pytest_addoption(parser):
    parser.addoption("--extra", action="store_true", help="also run the slow variants that CI has no time for")


def pytest_collection_modifyitems(config, items):
    def is_extra(item):
        mark = item.get_closest_marker("extra")
        case = item.callspec.id if hasattr(item, "callspec") else ""
        return mark and (not mark.args or case.startswith(mark.args))

    if not config.getoption("extra"):
        config.hook.pytest_deselected(items=list(filter(is_extra, items)))
        items[:] = [item for item in items if not is_extra(item)]


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
        patch.setenv("LINEAGE_GUARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
        patch.setenv("AIRFLOW__COSMOS__ENABLE_TELEMETRY", "False")
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder, in place of the one that all tests share."""
    monkeypatch.setenv("LINEAGE_GUARD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def airflow2():
    python = ROOT / ".venvs/airflow2/bin/python"
    assert python.exists(), "`python3 dev.py test` sets up Airflow 2"
    return str(python)


@pytest.fixture(scope="session", params=["airflow2", "airflow3"])
def airflow_python(request):
    return request.getfixturevalue("airflow2") if request.param == "airflow2" else sys.executable


@pytest.fixture(scope="session")
def postgres():
    """Its port, and a function that runs SQL."""
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, *arguments], check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL
            )

        run("initdb", "-D", "data", "-U", "test", "-A", "trust", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c logging_collector=on"
        run("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")
        try:
            psql = ("psql", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "test")
            yield port, lambda sql, database="postgres": run(*psql, database, "-c", sql)
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")
