"""From a task's attributes or Python to full names: in which database and schema its tables are."""

import pytest

from dbt_lineage_guard.model.access import relations_in
from dbt_lineage_guard.model.airflow import Location, ProbedTask
from dbt_lineage_guard.model.evidence import SqlUse, TableUse
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.names import Namespace
from dbt_lineage_guard.model.settings import Connection, Settings
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.sql_work import add_sql
from dbt_lineage_guard.project.work import Work
from tests.code.python.test_interpreter import read
from tests.project.following import read_task

CONNECTIONS = {
    "pg": Connection(dialect="postgres", database="app"),
    "rs": Connection(dialect="redshift", database="dw"),
    "sf": Connection(dialect="snowflake", database="an"),
    "dbx": Connection(dialect="databricks", database="main"),
}
IMPORTS = """
import awswrangler as wr, boto3, duckdb, pandas as pd, psycopg2, snowflake.connector, sqlalchemy as sa
from airflow.hooks.base import BaseHook
from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook
from google.cloud import bigquery
def work(name):
    pg, df, bq = PostgresHook("pg"), pd.DataFrame(), bigquery.Client(project="p")
"""
COPY = "insert into b select * from a"
LOADED = "> app.public.b"


def tables(clues):
    """As `reads > writes`, with a question mark if there may be more."""
    work, namespaces = Work(), Namespaces(CONNECTIONS, [Namespace("duckdb", "shop", "main")], [], {})
    add_sql(work, [clue for clue in clues if isinstance(clue, (SqlUse, TableUse))], namespaces, Location("d.py"))
    reads, writes = (
        sorted(map(str, relations))
        for relations in (relations_in(work.accesses, "read"), relations_in(work.accesses, "write"))
    )
    is_partial = bool(work.unknowns) or any(isinstance(clue, Unknown) for clue in clues)
    return " ".join([*reads, ">", *writes, *"?" * is_partial]).lower()


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("SQLExecuteQuery", {"conn_id": "pg", "hook_params": {"options": "-c search_path=s,x"}}, "app.s.a > app.s.b"),
        ("SQLExecuteQuery", {"conn_id": "pg", "hook_params": {"options": "-c x=1"}}, "app.public.a > app.public.b"),
        ("Postgres", {"conn_id": "pg", "runtime_parameters": {"search_path": "s"}}, "app.s.a > app.s.b"),
        ("SQLExecuteQuery", {"conn_id": "dbx", "hook_params": {"catalog": "c", "schema": "s"}}, "c.s.a > c.s.b"),
        ("Snowflake", {"conn_id": "sf", "sql": "create temp table t (x int); select * from public.t, s.t"}, "an.s.t >"),
        ("Bash", {"bash_command": f"PGDATABASE=d PGOPTIONS=--search_path=s psql -c '{COPY}'"}, "d.s.a > d.s.b"),
    ],
)
def test_operators(kind, fields, expected):
    assert tables(operator(f"{kind}Operator", {"sql": COPY, **fields})) == expected


def operator(kind, fields):
    task = ProbedTask("t", (f"airflow.x.{kind}",), Location("d.py"), instances=(fields,))
    return read_task(DagExport(), Settings(), "d:t", task).clues


def test_a_transfer_prepares_its_destination():
    fields = {"source_conn_id": "pg", "sql": "select * from s.a", "destination_conn_id": "rs"}
    fields |= {"destination_table": "s.b", "preoperator": ["insert into s.log select * from s.ids"]}
    assert tables(operator("GenericTransfer", fields)) == "app.s.a dw.s.ids > dw.s.b dw.s.log"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        # What a connection is opened with
        ("PostgresHook('pg', options='-c search_path=s').run(COPY)", "app.s.a > app.s.b"),
        ("df.to_sql('b', sa.create_engine(pg.get_uri(), connect_args={'options': '-csearch_path=s'}))", "> app.s.b"),
        ("df.to_sql('b', sa.create_engine('postgresql://h/d?options=-csearch_path%3Ds'))", "> d.s.b"),
        ("df.to_sql('b', sa.create_engine(f'snowflake://{name}@account/d/s?role=r'))", "> d.s.b"),
        ("snowflake.connector.connect(database='d', schema='s').execute_string(COPY)", "d.s.a > d.s.b"),
        (
            "psycopg2.connect(host=BaseHook.get_connection('pg').host, dbname='d').cursor().execute(COPY)",
            "d.public.a > d.public.b",
        ),
        ("boto3.client('redshift-data').execute_statement(Database='d', Sql=COPY)", "d.public.a > d.public.b"),
        (
            "boto3.client('athena').start_query_execution(QueryString=COPY, QueryExecutionContext={'Database': 's'})",
            "s.a > s.b",
        ),
        ("wr.s3.to_parquet(wr.athena.read_sql_query('select * from a', 's'), database='s', table='b')", "s.a > s.b"),
        # Each call of a hook has a session of its own, and an open connection has one
        ("pg.run('set search_path to s'); pg.bulk_load('b', name)", "> app.public.b"),
        ("pg.run('create temp table a (x int)'); pg.run(COPY)", "app.public.a > app.public.b"),
        ("c = pg.get_conn(); c.cursor().execute('set search_path to s'); c.cursor().copy_from(name, 'b')", "> app.s.b"),
        ("c = pg.get_conn().cursor(); c.execute('create temp table a (x int)'); c.execute(COPY)", "> app.public.b"),
        ("c = pg.get_conn(); c.cursor().execute(COPY); c.rollback()", "app.public.a >"),
        ("c = pg.get_conn(); c.cursor().execute(COPY); c.commit(); c.rollback()", "app.public.a > app.public.b"),
        ("c = pg.get_conn(); c.autocommit = True; c.execute(COPY); c.rollback()", "app.public.a > app.public.b"),
        (
            "c = pg.get_conn()\n    try: c.execute(COPY)\n    except OSError: c.rollback()",
            "app.public.a > app.public.b",
        ),
        ("df.to_sql('a', pg.get_sqlalchemy_engine()); pg.run(COPY); pg.run('drop table a')", "> app.public.b"),
        ("pg.bulk_load('b', name); pg.run('drop table b'); pg.bulk_load('b', name)", "> app.public.b"),
        (
            "bq.load_table_from_json([], 'p.s.a'); bq.query('insert s.b select * from s.a'); bq.delete_table('s.a')",
            "> p.s.b",
        ),
        ("pg.bulk_load('b', name); pg.get_first('table b'); pg.run('drop table b'); pg.bulk_load('b', name)", LOADED),
        (
            "for t in 'x', 'y': pg.bulk_load('a', t); pg.run(f'insert into {t} table a'); pg.run('drop table a')",
            "> app.public.x app.public.y",
        ),
        (
            "pg.bulk_load('b', name)\n    if not pg.get_first('table b'): pg.run('drop table b'); raise OSError",
            "app.public.b > app.public.b",
        ),
        (
            "try: pg.run('create table b as table s.a'); pg.get_first('table b')\n"
            "    except OSError: pg.run('DROP TABLE b;'); pg.run('truncate s.log'); raise",
            "app.public.b app.s.a > app.public.b app.s.log",
        ),
        ("try: pg.bulk_load('a', name); pg.run(COPY)\n    finally: pg.run('drop table a')", LOADED),
        (
            "PostgresHook('pg', options='-c search_path=s').run(f'set search_path to x; reset all; {COPY}')",
            "app.s.a > app.s.b",
        ),
        # Tables that objects name
        ("bq.copy_table(bq.dataset('s').table('a'), bigquery.DatasetReference('q', 's').table('b'))", "p.s.a > q.s.b"),
        ("bq.insert_rows_json(bq.get_table(f'{bq.project}.s.b'), [])", "> p.s.b"),
        ("bq.insert_rows_json(bigquery.Table(bq.dataset(name).table('b')), [])", "> ?"),
        ("pg.get_sqlalchemy_engine().execute(sa.insert(sa.Table('b', sa.MetaData(schema='s'))).values())", "> app.s.b"),
        ("duckdb.connect('d.duckdb').table('a').filter('x > 1').create('b')", "d.main.a > d.main.b"),
        ("duckdb.connect('d.duckdb').sql('from a').df().to_sql('b', pg.get_uri())", "d.main.a > app.public.b"),
        ("SnowflakeHook('sf').get_snowpark_session().table(['s', 'a']).write.save_as_table('s.b')", "an.s.a > an.s.b"),
        ("SnowflakeHook('sf').get_snowpark_session().table('s.a').merge(df)", "an.s.a > ?"),
        # Texts
        ("[pg.run(each) for each in filter(None, map(str.strip, 'truncate s.b; '.split(';')))]", "> app.s.b"),
        ("table = 's.b'; pg.run('truncate {table}'.format(**locals()))", "> app.s.b"),
    ],
)
def test_callables(body, expected):
    assert tables(read(f"{IMPORTS}    {body}\nCOPY = {COPY!r}")) == expected


@pytest.mark.parametrize(
    "body",
    [
        "from dbt.cli.main import dbtRunner; dbtRunner().invoke(['run'], select=['a', 'b'])",
        "import subprocess, sys; subprocess.run([sys.executable, '-m', 'dbt.cli.main', 'run', '-s', 'a b'])",
    ],
)
def test_dbt_from_python(body):
    [command] = read(f"def work():\n    {body}")
    assert (command.verb, command.select, command.exclude, command.selector) == ("run", ("a", "b"), (), None)
