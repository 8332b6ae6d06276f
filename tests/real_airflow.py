"""Real Airflow for tests: a migrated database, its command line, its scheduler and its web server."""

import atexit
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import urllib3


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def _environment(python, home):
    return os.environ | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__EXECUTE_TASKS_NEW_PYTHON_INTERPRETER": "False",
        # SequentialExecutor starts tasks with the `airflow` that is on PATH.
        "PATH": os.pathsep.join([str(Path(python).parent), os.environ["PATH"]]),
    }


@cache
def _migrated_database(python):
    """Migrating takes seconds, so each process does it once for each Airflow."""
    home = Path(tempfile.mkdtemp(prefix="airflow-"))
    atexit.register(shutil.rmtree, home)
    command = [Path(python).with_name("airflow"), "db", "migrate"]
    subprocess.run(command, env=_environment(python, home), check=True, timeout=300)
    return home / "airflow.db"


class Airflow:
    """`connections` become AIRFLOW_CONN_*. Anything else can be added to `environment`."""

    def __init__(self, python, home, dags, **connections):
        self.home, self.python, self.is_2 = home, python, str(python) != sys.executable
        self._program = Path(python).with_name("airflow")
        self.environment = _environment(python, home) | {
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            **{f"AIRFLOW_CONN_{name.upper()}": json.dumps(value) for name, value in connections.items()},
        }
        home.mkdir(parents=True, exist_ok=True)
        self._copy_migrated_database()

    def _copy_migrated_database(self):
        with closing(sqlite3.connect(_migrated_database(str(self.python)))) as empty, closing(self._database()) as own:
            empty.backup(own)

    def __call__(self, *arguments):
        return subprocess.run([self._program, *arguments], env=self.environment, timeout=300).returncode

    def run_python(self, code):
        """Many `dag.test()` calls in one process pay for Airflow's import only once."""
        subprocess.run([self.python, "-c", code], env=self.environment, timeout=600, check=True)

    def _database(self):
        return sqlite3.connect(self.home / "airflow.db", timeout=60)

    def rows(self, sql):
        with closing(self._database()) as database, database:
            return database.execute(sql).fetchall()

    def query(self, sql):
        return dict(self.rows(sql))

    def states(self, dag):
        return self.query(f"select task_id, state from task_instance where dag_id = '{dag}'")

    def unpause(self, dag):
        until(lambda: dag in self.query("select dag_id, is_paused from dag"))
        self.query(f"update dag set is_paused = false where dag_id = '{dag}'")

    @contextmanager
    def running(self, *arguments):
        """Airflow's children start process groups of their own, so they are ended one by one."""
        process = psutil.Popen([self._program, *arguments], env=self.environment, start_new_session=True)
        try:
            yield process
        finally:
            family = _stopped_family(process)
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()

    def scheduling(self):
        return self.running("scheduler", "--skip-serve-logs")

    @contextmanager
    def serving(self, user, password):
        """The address of its web server, whose REST API admits that user."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        if self.is_2:
            self.environment["AIRFLOW__API__AUTH_BACKENDS"] = "airflow.api.auth.backend.basic_auth"
            person = ("-f", user, "-l", user, "-e", f"{user}@example.com")
            assert self("users", "create", "-r", "Public", "-u", user, "-p", password, *person) == 0
            command, health = ("webserver", "--hostname"), "health"
        else:
            self.environment["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = f"{user}:viewer"
            (self.home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({user: password}))
            command, health = ("api-server", "--host"), "api/v2/version"
        url = f"http://127.0.0.1:{port}"
        with self.running(*command, "127.0.0.1", "--port", port, "--workers", "1") as server:
            until(lambda: server.poll() is not None or answers(f"{url}/{health}"))
            assert server.poll() is None
            if self.is_2:  # The role exists only once the server has started.
                self.rows("update ab_user_role set role_id = (select id from ab_role where name = 'Viewer')")
            yield url


def _stopped_family(process):
    """Each is stopped before its children are listed, so that none can start another unseen."""
    try:
        process.suspend()
        return [process, *(member for child in process.children() for member in _stopped_family(child))]
    except psutil.NoSuchProcess:
        return []


def answers(url):
    try:
        return urllib3.PoolManager().request("GET", url, retries=False, timeout=30).status == 200
    except urllib3.exceptions.HTTPError:
        return False
