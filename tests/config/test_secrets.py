import ast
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


CREDENTIALS = [
    "curl -H 'Authorization: Bearer {}' https://example.com",
    'curl -H "X-Api-Key: {}" https://example.com',
    "curl -sSu bot:{} https://example.com",
    "curl --user 'bot:{}' https://example.com",
    "curl 'https://example.com/a?x=1&access_token={}&y=2'",
    "curl https://hooks.slack.com/services/T0/B0/{}",
    "git clone https://ghostly0{}@example.com/a.git",
    "dbt run --vars '{{api_token: {}}}'",
    "mysql -h db \\\n -u bot -p{} -e 'select 1'",
    "mysqldump -p'{}' shop",
    "sqlcmd -S db -U bot -P {} -Q 'select 1'",
    "sqlplus -s bot/{}@db @load.sql",
    "sshpass -p {} ssh -p 2222 host",
    "docker login -u bot -p {} registry",
    "echo {} | docker login --password-stdin",
    "redis-cli -h db -a {} flushdb",
    "mongoexport -u bot -p {}",
    "lftp -u bot,{} host",
    "aws configure set aws_secret_access_key {}",
    "spark-submit --conf spark.hadoop.fs.s3a.secret.key={} job.py",
    "java -Ddb.password={} -jar a.jar",
    "echo 'db:5432:*:bot:{}' > ~/.pgpass",
    "Server=db;Uid=bot;Pwd={};",
    "https://a.blob.core.windows.net/c?sv=1&sig={}",
    "AccountName=a;AccountKey={};",
    "[client]\npassword = {}\n",
    "create user bot identified by '{}'",
    "alter user bot identified with caching_sha2_password by '{}'",
    "alter role bot with password '{}'",
    "copy t from 's3://b' credentials 'aws_access_key_id=x;aws_secret_access_key={}'",
    "create stage s credentials = (aws_key_id = 'x' aws_secret_key = '{}')",
    "-----BEGIN RSA PRIVATE KEY-----\nabcdefgh\n{}\n-----END RSA PRIVATE KEY-----",
    "send ghp_0123456789{}",
]


@pytest.mark.parametrize("way", CREDENTIALS)
def test_a_credential_is_masked_as_its_tool_takes_it(way):
    text = way.format("Mint7Quartz")
    masked = Secrets({}).masked(text)
    assert ("Quartz" in masked, masked[:4], masked.count("\n")) == (False, text[:4], text.count("\n"))


@pytest.mark.parametrize(
    "text",
    [
        "psql -p 5432 -c 'delete from raw.api_tokens' \"dbname\"; mkdir -p out; ssh -p 22 host",
        "mysql -u bot -p shop -P 3306 -e 'truncate password_resets'",
        "select a.token::text from api_token a join b on a.token=b.token where secret = other_column",
        'update users set\n  password = new_password\nfrom "raw"."secret" "s"',
        "load.py --table token_refunds --token-table raw.tokens password_resets=raw.password_resets",
        "for table in 'api_token' 'orders'; do load $table; done",
        "select * from analytics.orders join raw.analytics using (id)",
        'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASSWORD" abfss://a-very-long-container@account',
    ],
)
def test_a_tables_name_is_no_secret(text):
    assert Secrets({"PGPASSWORD": "analytics"}, {"tables": {"token_refunds": "token_refunds"}}).masked(text) == text


def test_data_is_masked_by_key_and_value_together():
    names = {"password_resets": "raw.resets", "TOKEN_TABLE": "tokens", "tokens": "select 1", "secret_santa": {"a": "b"}}
    secrets = [
        {"api_token": "abc", "PASSWORD_FOR_MAIL": "horse", "keyfile_dict": {"a": "b"}, "auth": ["bot", "abc"]},
        {"name": "DB_PASSWORD", "value": "abc"},
        ["load", "--password", "abc", "--table", "orders"],
    ]
    assert Secrets({}).masked_data(names) == names
    assert json.loads(json.dumps(Secrets({}).masked_data(secrets)).replace(UNKNOWN, "?")) == [
        {"api_token": "?", "PASSWORD_FOR_MAIL": "?", "keyfile_dict": "?", "auth": ["bot", "?"]},
        {"name": "DB_PASSWORD", "value": "?"},
        ["load", "--password", "?", "--table", "orders"],
    ]


@pytest.mark.parametrize(
    ("name", "command", "left"),
    [
        ("ssh_key_cmd", '\n  mkdir .ssh &&\n  echo "$KEY" > .ssh/id', '\n  mkdir .ssh &&\n  echo "$KEY" > .ssh/id'),
        ("sql_proxy_command", "cloud_sql_proxy -instances=a:b", "cloud_sql_proxy -instances=a:b"),
        ("get_token_command", "login --password Mint7Quartz", f"login --password {UNKNOWN}"),
        ("PASSWORD_CMD", "echo -n Mint7Quartz", UNKNOWN),
    ],
)
def test_a_command_that_deals_with_a_secret_is_not_itself_one(name, command, left):
    assert Secrets({}).masked_data({name: command}) == {name: left}


@pytest.mark.parametrize(
    "line",
    [
        "get(url, auth=('bot', 'Mint7Quartz'))",
        "ftp.login('bot', 'Mint7Quartz')",
        "run(['sqlcmd', '-P', 'Mint7Quartz', '-Q', query])",
        "V1EnvVar(name='API_TOKEN', value='Mint7Quartz')",
        "headers = {'Authorization': 'Basic Mint7Quartz'}",
        "run('mysql -pMint7Quartz')  # password: Mint7Quartz",
    ],
)
def test_python_keeps_its_lines_and_its_tables(line):
    masked = Secrets({}).masked_python(f"{line}\ntoken_refunds = 'raw.token_refunds'\n")
    assert ("Quartz" in masked, ast.parse(masked).body[1].value.value) == (False, "raw.token_refunds")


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
