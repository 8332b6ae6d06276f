"""What a real Airflow cannot be made to do on demand. tests/features/runs/test_recorded.py pulls from real ones."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from dbt_lineage_guard import api
from tests.recordings import at, project
from tests.support import guard

TOKEN = "s3cret-t0ken"
INSTANCES = [
    {"dag_id": "d", "task_id": task, "dag_run_id": "r", "state": "success", "start_date": at(1), "end_date": at(1)}
    | {"rendered_fields": {"sql": "select 'hunter2'"}}
    for task in "abc"
]


class Handler(BaseHTTPRequestHandler):
    """An Airflow 2 whose list of all task instances comes in another order for each page."""

    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        server.asked.append(address.path)
        status, offset = (
            server.faults.pop(0) if server.faults else 200,
            int(dict(parse_qsl(address.query)).get("offset", 0)),
        )
        if status == "hang":
            server.is_over.wait()
            return
        pages = {
            "/api/v1/version": {"version": "2.10.5"},
            "/api/v1/dags/~/dagRuns": {"dag_runs": [{"dag_id": "d", "dag_run_id": "r"}], "total_entries": 1},
            "/api/v1/dags/~/dagRuns/~/taskInstances": {
                "task_instances": INSTANCES[: 2 - offset // 2],
                "total_entries": 3,
            },
            "/api/v1/dags/d/dagRuns/r/taskInstances": {"task_instances": INSTANCES, "total_entries": 3},
        }
        self.send_response(404 if status == 200 and address.path not in pages else status)
        self.send_header("Retry-After", "9999")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        page = pages.get(address.path) if status == 200 else {"detail": self.headers["Authorization"]}
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    project(tmp_path, {"d:a": "select 1"})
    monkeypatch.setenv("LINEAGE_GUARD_AIRFLOW_TOKEN", TOKEN)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults, server.pauses, server.is_over = [], [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=server.pauses.append))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.is_over.set()
        server.shutdown()


def test_a_busy_server_is_asked_again_and_nothing_is_missed_or_stored_that_should_not_be(server, tmp_path):
    server.faults += [429, 503]
    result = api.runs_pull(tmp_path, url=f"{server.url}/api/v1/")
    assert (result.airflow_version, result.pulled, server.pauses) == ("2.10.5", 3, [60, 60])
    assert api.runs_pull(tmp_path, url=server.url).kept == 3
    text = (tmp_path / result.path).read_text()
    assert not any(secret in text for secret in (TOKEN, "hunter2", "127.0.0.1"))


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        (429, 4, r"it answered 429 \(too many requests\), 4 times running"),
        ("hang", 4, r"it timed out after 0\.5 s"),
        (401, 1, r"refused the login \(401\)\. Check LINEAGE_GUARD_AIRFLOW_TOKEN"),
        (302, 1, "redirects"),
        (500, 1, "answered 500"),
        (404, 2, "has no REST API of Airflow 2 or 3"),
    ],
)
def test_a_failure_is_explained_after_a_bounded_number_of_requests(server, tmp_path, fault, requests, message):
    server.faults += [fault] * 10
    with pytest.raises(api.InputError, match=message) as raised:
        api.runs_pull(tmp_path, url=server.url, timeout=0.5 if fault == "hang" else 30)
    assert (len(server.asked), TOKEN in str(raised.value)) == (requests, False)
    assert not (tmp_path / "lineage_guard_task_runs.jsonl").exists()


def test_a_password_in_the_address_is_refused_and_not_repeated(server, tmp_path):
    done = guard(tmp_path, "runs", "pull", "--url", server.url.replace("//", "//jo:hunter2@"))
    assert (done.returncode, server.asked, "hunter2" in done.stderr) == (2, [], False)
    assert "must hold no login" in done.stderr


def test_a_file_that_is_not_ours_is_not_replaced(server, tmp_path):
    (tmp_path / "lineage_guard_task_runs.jsonl").write_text("my notes\n")
    with pytest.raises(api.InputError, match=r"lineage_guard_task_runs\.jsonl:1: is not as `runs pull` wrote it"):
        api.runs_pull(tmp_path, url=server.url)
