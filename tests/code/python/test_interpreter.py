import ast
import textwrap

import msgspec
import pytest

from dbt_lineage_guard.code.python import state
from dbt_lineage_guard.code.sql.statements.scripts import read_session
from dbt_lineage_guard.model.airflow import Location, ProbedTask
from dbt_lineage_guard.model.evidence import SqlUse, TableUse, TakenDefault
from dbt_lineage_guard.model.export import DagExport, SourceModule
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.unknowns import Unknown
from tests.project.following import read_task

HOOK = "from airflow.providers.postgres.hooks.postgres import PostgresHook\n"
HELPERS = """
import psycopg2

class Database:
    schema = "raw"

    def __init__(self, hook):
        self.hook = hook

    def __enter__(self):
        return self

    def save(self, rows, table, schema=None):
        self.hook.run(f"insert into {schema or self.schema}.{table} values (1)")

def opaque(rows, table, schema="landing"):
    raise NotImplementedError
"""


def read(source, *, op_kwargs=None, settings=None, kind="PythonOperator"):
    """The clues of the function `work`."""
    source = HOOK + textwrap.dedent(source)
    line = next(node.lineno for node in ast.walk(ast.parse(source)) if getattr(node, "name", "") == "work")
    modules = {"dags/d.py": SourceModule("d", source), "lib/helpers.py": SourceModule("lib.helpers", HELPERS)}
    export = DagExport(modules=modules, import_names={"lib.helpers": "lib/helpers.py"}, variables={"table": "v"})
    function = {"$": "function", "path": "dags/d.py", "line": line, "name": "work", "closure": {}, "defaults": {}}
    fields = {"python_callable": function, "op_kwargs": op_kwargs or {}, "params": {"name": "p"}}
    task = ProbedTask("t", (f"airflow.x.{kind}",), Location("dags/d.py"), instances=(fields,))
    return read_task(export, msgspec.convert(settings or {}, Settings), "d:t", task, {"STAGE": "prod"}).clues


def texts(clues):
    clues = [clue for clue in clues if not isinstance(clue, TakenDefault)]
    return sorted(
        clue.text if isinstance(clue, SqlUse) else clue.name if isinstance(clue, TableUse) else "?" for clue in clues
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("run('a' + 'b')", ["ab"]),
        ("run('{}.{}'.format('a'))", [f"a.{UNKNOWN}"]),
        ("run('%s.%s' % ('a', 'b')); run('{}.{x}'.format('c', x='d'))", ["a.b", "c.d"]),
        ("[run(f'{k}.{v}') for k, v in {'a': 1, 'b': 2}.items()]", ["a.1", "b.2"]),
        ("run('a' if unknown else 'b'); run('c' if 1 else 'd')", ["a", "b", "c"]),
        ("parts = ['a']\nif unknown:\n    parts.append('b')\nrun(' '.join(parts))", ["a", "a b"]),
        ("for name in ('a', 'b'):\n    if name == 'a':\n        continue\n    run(name)", ["b"]),
        (
            "match 'b':\n    case 'a':\n        run('a')\n"
            "    case 'b' | 'c':\n        run('b')\n    case _:\n        run('c')",
            ["b"],
        ),
        ("try:\n    run('a')\nexcept Exception:\n    run('b')\nfinally:\n    run('c')", ["a", "b", "c"]),
        ("return\nrun('a')", []),
        ("run(context['params']['name'])", ["p"]),
        ("run(f\"a {context['ti'].xcom_pull('x')}\")", [f"a {UNKNOWN}"]),
        ("import os\nrun(os.environ['STAGE'] + os.getenv('OTHER', 'x'))", ["prodx"]),
        ("import json, os\nif json.loads(os.getenv('SHOPS', '[]')):\n    run('a')", ["a"]),
        ("import json\nfrom airflow.sdk import Variable\nif json.loads(Variable.get('s', '{}')):\n    run('a')", ["a"]),
        ("from airflow.models import Variable\nrun(Variable.get('table')); run(Variable.get('other'))", [UNKNOWN, "v"]),
        ("from psycopg2 import sql\nrun(sql.SQL('from {}').format(sql.Identifier('s', 'T')))", ['from "s"."T"']),
        (
            "import enum\nclass Kind(enum.Enum):\n    A = 'a'\n    B = 'b'\nfor kind in Kind:\n    run(kind.value)",
            ["a", "b"],
        ),
        ("import concurrent.futures as f\nf.ThreadPoolExecutor().map(lambda t: run(t), ['a', 'b'])", ["a", "b"]),
        ("def again(n):\n    run('a')\n    again(n)\nagain(1)", ["a"]),
        (
            "import random\nclass A:\n    def load(self):\n        run('a')\nrandom.choice([A()]).load()",
            ["?"],
        ),
        ("a, b = ('a', 'x') if unknown else ('b', 'y')\nrun(a + b)", ["ax", "by"]),
        ("a = 'a' if unknown else 'b'\nb = 'x' if unknown else 'y'\nrun(a + b)", ["ax", "by"]),
        ("name = 'a'\nfor row in unknown:\n    run(name)\n    name = 'b'", ["a", "a", "b"]),
        ("n = 0\nwhile unknown:\n    n += 1\nrun(f't{n}')", [f"t{UNKNOWN}"]),
        ("def load(skip):\n    return not skip\nnew = len(unknown) > 1\nif new and load(new):\n    run('a')", []),
        ("a = 'a' if unknown else 'b'\ntry:\n    pass\nfinally:\n    if unknown:\n        return\nrun(a)", ["b"]),
        ("run(str.lower('A') + str.join('-', map(str.strip, [' b', 'c '])))", ["ab-c"]),
        ("run(context['dag_run'].logical_date.date().isoformat())", ["2001-02-03"]),
        ("run(list({'a', 'b'})[0])", [UNKNOWN, "a", "b"]),
        ("run(f'{unknown}.a.b'.split('.')[1]); run(f'{unknown}.a'.split('.')[-1].upper())", ["A", UNKNOWN]),
        ("print('select * from a'); raise_later = ValueError('delete from b')", []),
    ],
)
def test_python_is_followed(body, expected):
    source = "def work(unknown, **context):\n    run = PostgresHook('wh').run\n" + textwrap.indent(body, "    ")
    assert texts(read(source)) == expected


def test_helpers_in_other_files_are_followed_with_their_connection():
    source = """
    def work(table):
        from lib.helpers import Database
        with Database(PostgresHook(postgres_conn_id="wh")) as database:
            database.save([], table)
    """
    [use] = read(source, op_kwargs={"table": "orders"})
    assert (use.text, use.place.connection, use.place.dialect) == (
        "insert into raw.orders values (1)",
        "wh",
        "postgres",
    )


def test_a_described_function_gets_its_own_defaults():
    source = "from lib import helpers\ndef work():\n    helpers.opaque([], 'tickets')"
    assert [clue.subject for clue in read(source) if "opaque" in clue.reason] == ["lib.helpers.opaque"]
    assert texts(read(source, settings={"functions": {"helpers.opaque": {"writes": "{schema}.{table}"}}})) == [
        "landing.tickets"
    ]


def test_an_installed_function_is_described_by_its_arguments():
    source = "import acme\ndef work():\n    acme.Client().save('a', schema='s')"
    entry = {"args": ["table"], "writes": "{schema}.{table}"}
    assert texts(read(source)) == ["?"]
    assert texts(read(source, settings={"functions": {"acme.Client.save": entry}})) == ["s.a"]
    assert texts(read(source, settings={"functions": {"acme.*": {}}})) == []


def test_pandas_takes_the_connection_of_its_engine():
    source = """
    import os
    import pandas as pd
    from sqlalchemy import create_engine
    def work():
        frame = pd.read_sql("select * from a", PostgresHook("app").get_conn())
        frame = frame.drop(columns="x")
        if "y" not in frame.columns:
            raise ValueError
        frame.to_sql("B", create_engine(os.environ["REPORTS_DB_URL"]), schema="s")
    """
    query, table = read(source)
    assert (query.place.connection, table.place.connection, table.name, table.exact) == (
        "app",
        "REPORTS_DB_URL",
        "s.B",
        True,
    )


def test_sqlalchemy_models_name_their_tables():
    source = """
    from sqlalchemy import insert, select
    class Order:
        __tablename__ = "orders"
        __table_args__ = {"schema": "shop"}
    class User:
        __tablename__ = "users"
    def work():
        with PostgresHook("wh").get_sqlalchemy_engine().begin() as connection:
            connection.execute(insert(Order).values(connection.execute(select(User))))
    """
    assert {(use.name, use.access) for use in read(source)} == {("shop.orders", "write"), ("users", "read")}


def test_a_bash_task_runs_what_it_returns():
    source = """
    def work(skip):
        if skip:
            return "echo 'dbt build skipped'"
        return "dbt build -s a+"
    """
    assert [command.select for command in read(source, kind="_BashDecoratedOperator")] == [("a+",)]


@pytest.mark.parametrize(
    ("body", "is_unknown"),
    [
        ("import logging; logging.info(len([1]))", False),
        ("from airflow.providers.slack.hooks.slack import SlackHook; SlackHook().call('x')", False),
        ("import requests; requests.post('x')", True),
        ("import requests, boto3; boto3.client('s3').head_bucket(requests.get('x').text)", False),
        ("import boto3; boto3.client('glue').start_job_run()", True),
        ("import legacy; legacy.go()", True),
        ("eval('1')", True),
        ("raise RuntimeError", True),
    ],
)
def test_only_what_was_read_whole_counts_as_touching_nothing(body, is_unknown):
    assert [type(clue) for clue in read(f"def work():\n    {body}")] == [Unknown] * is_unknown


def test_runaway_code_ends_as_unknown(monkeypatch):
    monkeypatch.setattr(state, "MAX_STEPS", 5000)
    loops = "".join(f"{'    ' * depth}for n{depth} in range(50):\n" for depth in range(1, 6))
    assert "too involved" in read(f"def work():\n{loops}{'    ' * 6}text = 'a' + 'b'")[0].reason


def test_nothing_of_the_task_is_run(tmp_path):
    marker = tmp_path / "ran"
    read(f"import os, pathlib\ndef work():\n    pathlib.Path({str(marker)!r}).touch()\n    os.system('touch {marker}')")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if unknown:\n    box.name = 'b'\nrun(box.name)", ["a", "b"]),
        ("if unknown:\n    box.new = 'b'\nelse:\n    box.new = 'c'\nrun(box.new)", ["b", "c"]),
        ("if unknown:\n    box.name = 'b'\nelse:\n    run(box.name)", ["a"]),
        (
            "if unknown:\n    if other:\n        box.name = 'b'\nelse:\n    box.name = 'c'\nrun(box.name)",
            ["a", "b", "c"],
        ),
        ("if unknown:\n    box = Box('b')\nrun(box.name)", ["a", "b"]),
        ("run(getattr(box, 'get_' + 'name')())", ["a"]),
        ("run({'x': 'a', 'y': 'b'}[unknown])", ["a", "b"]),
        ("run({'x': 'a'}.get(unknown))", [UNKNOWN, "a"]),
        ("run({'x': 'a', **other}[unknown])", [UNKNOWN, "a"]),
        ("def first():\n    for each in unknown:\n        return 'a'\n    raise ValueError\nrun(first())", ["a"]),
    ],
)
def test_objects_and_mappings_under_unknown_conditions(body, expected):
    source = """
class Box:
    def __init__(self, name):
        self.name = name

    def get_name(self):
        return self.name

def work(unknown, other):
    run, box = PostgresHook('wh').run, Box('a')
"""
    assert texts(read(source + textwrap.indent(body, "    "))) == expected


def test_a_hook_that_may_be_none_keeps_its_connection():
    source = """
    def work(unknown):
        hook = PostgresHook("wh") if unknown else None
        if hook:
            hook.run("delete from a")
    """
    assert [use.place.connection for use in read(source)] == ["wh"]


def test_a_call_that_cannot_be_traced_is_shown_by_its_line():
    [gap] = read("def work(handlers):\n    handle = getattr(handlers, 'a')\n    handle()")
    assert gap.reason == "it calls handle at dags/d.py:4, which could not be traced to its source"


def test_duckdb_reads_a_variable_as_no_table():
    source = """
    import duckdb, pandas
    def work():
        frame, orders = pandas.DataFrame(), "text"
        duckdb.connect("shop.duckdb").execute("insert into a select * from frame join orders using (id)")
    """
    lineage = read_session([use.text for use in read(source)], "duckdb")
    assert (lineage.reads, lineage.writes) == ((("orders",),), (("a",),))


def test_a_model_that_has_no_source_brings_its_table():
    model = {"$": "import", "name": "x.Answers", "table": {"name": "answers", "schema": "raw"}}
    source = "import sqlalchemy\ndef work(model):\n    sqlalchemy.insert(model)"
    assert [(use.access, use.name) for use in read(source, op_kwargs={"model": model})] == [("write", "raw.answers")]


def test_creating_a_schema_touches_no_table():
    source = """
    from sqlalchemy.sql.ddl import CreateSchema
    def work():
        PostgresHook("wh").get_sqlalchemy_engine().connect().execute(CreateSchema("raw"))
    """
    assert read(source) == ()


@pytest.mark.parametrize(
    ("attributes", "expected"), [({"name": "a"}, "raw.a"), ({"name": "a", "table": "changed.a"}, "changed.a")]
)
def test_a_mapped_operator_gets_what_its_constructor_would_set(attributes, expected):
    source = """
class Load:
    def __init__(self, name, **kwargs):
        self.name, self.table, self.hook = name, f"raw.{name}", PostgresHook("wh")

    def execute(self, context):
        self.hook.insert_rows(self.table)
"""
    export = DagExport(modules={"d.py": SourceModule("d", HOOK + source)})
    fields = {**attributes, "__class__": {"$": "class", "path": "d.py", "name": "Load"}}
    task = ProbedTask("t", ("d.Load",), Location("d.py"), instances=(fields,))
    [use] = read_task(export, Settings(), "d:t", task).clues
    assert (use.name, use.place.connection) == (expected, "wh")


@pytest.mark.parametrize("call", ["execute('delete from xcom')", "query(Connection).count()"])
def test_airflows_own_database_is_not_the_warehouse(call):
    source = f"""
    from airflow import settings
    from airflow.models import Connection
    def work():
        settings.Session().{call}
        PostgresHook("wh").run("delete from a")
    """
    assert texts(read(source)) == ["delete from a"]


def test_a_long_call_does_not_make_the_caller_forget_which_way_it_took():
    checks = "".join(f"\n        if hook.get_first('select {number}'): raise ValueError" for number in range(40))
    source = f"""
    def check(hook):{checks}
    def load(hook, is_new):
        if is_new:
            return False
        check(hook)
        return True
    def work():
        hook = PostgresHook("w")
        is_new = bool(hook.get_first("select 1"))
        if load(hook, is_new) and is_new:
            hook.run("drop table never")
    """
    assert "drop table never" not in texts(read(source))
