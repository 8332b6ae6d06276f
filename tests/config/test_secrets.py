import json

import pytest

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.names import UNKNOWN
from tests.readers.dbt.manifests import manifest, model
from tests.support import guard, with_compat, write

ENVIRONMENT = {
    "API_TOKEN": "hunter/1",
    "AIRFLOW_CONN_A": "postgres://reporting:hunter%402@host/analytics?sslkey=hunter-3",
    "AIRFLOW_CONN_B": json.dumps({"password": "hunter4", "extra": {"database": "analytics", "key": "hunter5"}}),
    "AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES": "pin",
    "DOOR_PIN": "hunter6",
    "SECRET_TABLE": "customers",
    "PGPASSWORD": "postgres",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hunter/1 hunter%2F1 HUNTER/1 hunter@2 hunter-3 hunter4 hunter5 hunter6 hunter7", "? ? ? ? ? ? ? ? ?"),
        ("PGPASSWORD=abc psql --password abc mysql://u:abc@h", "PGPASSWORD=? psql --password ? mysql://u:?@h"),
        ("copy a from 's3://b' secret_access_key 'abc'", "copy a from 's3://b' secret_access_key '?'"),
        ("select token from analytics.customers, postgres.reporting", None),
        ("PGPASSWORD=$OTHER psql", None),
    ],
)
def test_secrets_go_and_names_stay(text, expected):
    masked = Secrets(ENVIRONMENT, {"settings": {"api_key": "hunter7"}}).masked(text)
    assert masked.replace(UNKNOWN, "?") == (expected or text)


@pytest.mark.slow
def test_no_secret_reaches_an_output_an_export_or_the_cache(tmp_path, airflow2, monkeypatch):
    dag = """
        import os
        from airflow.hooks.base import BaseHook
        from airflow.operators.python import PythonOperator
        from airflow_compat import BASE, DAG, BashOperator, Variable, sql

        DB_PASSWORD = "hunter8"
        a, b = BaseHook.get_connection("a"), BaseHook.get_connection("b")
        leaks = f"{a.password} {a.extra} {b.get_uri()} {DB_PASSWORD}"
        leaks += f" {Variable.get('api_key')} {os.environ['API_TOKEN']}"

        def work(plain):
            import house
            house.send(leaks, token="hunter9")

        with DAG("d", schedule="0 2 * * *", **BASE):
            BashOperator(task_id="dbt", bash_command=f"dbt run --vars '{os.environ['DOOR_PIN']}'; echo {leaks}")
            PythonOperator(task_id="python", python_callable=work, op_kwargs={"plain": leaks, "connection": b})
            sql("broken", "select from from " + a.password + " {{ var.value.api_key }}")
            sql("read", f"select * from s.m where note = '{b.password}'")
        """
    settings = {"python": airflow2, "variables": {"api_key": "hunter7"}, "env": ENVIRONMENT}
    files = {
        "dags/d.py": dag,
        "lineage_guard.yml": json.dumps({"dbt": [{"manifest": "m.json"}], "airflow": settings}),
        "m.json": manifest(
            model("m", "from s.{{ env_var('API_TOKEN') }}"), model("n", "{{ env_var('AIRFLOW_CONN_A') }}")
        ),
    }
    folder, out = with_compat(tmp_path / "repository", files), tmp_path / "out"
    monkeypatch.setenv("LINEAGE_GUARD_CACHE_DIR", str(out / "cache"))
    commands = [("jobs",), ("check", "--format", "json"), ("suggest",), ("probe", "--out", out / "dags.json")]
    runs = [guard(folder, *command) for command in commands]
    write(folder, {"dags/fails.py": "import d  # airflow dag\nraise ValueError(d.leaks)"})
    runs.append(guard(folder, "check"))

    assert [done.returncode for done in runs] == [0, 1, 0, 0, 3]
    assert f"ValueError: {UNKNOWN}" in runs[-1].stdout
    assert {path.name[:4] for path in out.glob("cache/*/*")} >= {"dags", "sql-"}
    texts = [*(path.read_text() for path in out.rglob("*") if path.is_file()), *(r.stdout + r.stderr for r in runs)]
    assert [text[max(0, at - 80) : at + 20] for text in texts if (at := text.lower().find("hunter")) >= 0] == []
