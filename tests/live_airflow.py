"""A whole Airflow at work: the scheduler, the triggerer and tasks side by side, for which SQLite will not do."""

import socket
import uuid
from contextlib import ExitStack, closing, contextmanager

import psycopg2

from tests.real_airflow import Airflow, answers, until

# With `catchup`, a daily DAG then has exactly one run, whenever the test is run. Only the live Airflow is given the
# end_date, since a check would find that the DAG has ended.
_END = "datetime(2025, 3, 5, 23) if __import__('os').getenv('ONE_DAY_ONLY') else None"
ONE_DAY = f"dict(start_date=datetime(2025, 3, 5), end_date={_END}, catchup=True)"


class LiveAirflow(Airflow):
    def __init__(self, python, home, dags, postgres, **connections):
        super().__init__(python, home, dags, **connections)
        (self._port, run_sql), self._name = postgres, f"airflow_{uuid.uuid4().hex}"
        run_sql(f"create database {self._name}")
        self.environment |= {
            "ONE_DAY_ONLY": "1",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"postgresql+psycopg2://test@127.0.0.1:{self._port}/{self._name}",
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__CORE__PARALLELISM": "3",
            # Airflow 2 cannot encrypt a trigger's arguments with the newest `cryptography`.
            "AIRFLOW__CORE__FERNET_KEY": "",
            "AIRFLOW__API_AUTH__JWT_SECRET": uuid.uuid4().hex * 2,
        }

    def _copy_migrated_database(self):
        """Its database is PostgreSQL's, and is migrated when it starts."""

    def rows(self, sql):
        address = {"host": "127.0.0.1", "port": self._port, "user": "test", "dbname": self._name}
        with closing(psycopg2.connect(**address)) as database, database, database.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def runs(self):
        """Each DAG that has a run, and the state of its latest."""
        return self.query("select dag_id, state from dag_run order by id")

    def finish(self, *dags):
        """Unpauses them, and waits until their runs are over."""
        for dag in dags:
            self.unpause(dag)
        until(lambda: all(self.runs().get(dag) in ("success", "failed") for dag in dags))

    @contextmanager
    def at_work(self):
        assert self("db", "migrate") == 0
        with ExitStack() as services:
            if not self.is_2:
                with socket.create_server(("127.0.0.1", 0)) as free:
                    port = str(free.getsockname()[1])
                url = self.environment["AIRFLOW__API__BASE_URL"] = f"http://127.0.0.1:{port}"
                arguments = ("--apps", "execution", "--host", "127.0.0.1", "--port", port, "--workers", "1")
                services.enter_context(self.running("api-server", *arguments))
                services.enter_context(self.running("dag-processor"))
                until(lambda: answers(f"{url}/execution/health"))
            services.enter_context(self.scheduling())
            services.enter_context(self.running("triggerer", "--skip-serve-logs"))
            yield self
