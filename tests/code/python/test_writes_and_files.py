"""Kinds of write, dates and locations, as the libraries' calls give them."""

import pytest

from dbt_lineage_guard.model.evidence import SqlUse, TableUse, TakenDefault
from dbt_lineage_guard.model.names import UNKNOWN
from tests.code.python.test_interpreter import read, texts

START = """
import boto3, dlt, pandas as pd, sqlalchemy as sa
from datetime import datetime, timedelta
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.google.cloud.hooks.gcs import GCSHook
from google.cloud import bigquery, storage
from pyspark.sql import SparkSession, functions as F
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, declarative_base
class User(declarative_base()):
    __tablename__ = "users"
    id = sa.Column(sa.Integer)
@dlt.resource(write_disposition="merge")
def issues():
    yield {}
def work(unknown, ds, logical_date=None, **context):
    pg, df, bq = PostgresHook("pg"), pd.DataFrame(), bigquery.Client()
    spark = SparkSession.builder.appName("a").config("b", "c").getOrCreate()
    """


def uses(body):
    def shown(clue):
        if isinstance(clue, TableUse):
            return f"{clue.access if clue.kind == 'unknown' else clue.kind} {clue.name}"
        return clue.text if isinstance(clue, SqlUse) else "?"

    return ", ".join(map(shown, read(START + body)))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pg.insert_rows('t', [])", "append t"),
        ("pg.insert_rows('t', [], replace=True)", "merge t"),
        ("df.to_sql('t', pg.get_uri(), if_exists='replace')", "replace t"),
        ("df.to_sql('t', pg.get_uri(), if_exists=unknown)", "write t"),
        ("df.to_gbq('d.t', if_exists='append')", "append d.t"),
        ("bq.load_table_from_dataframe(df, 'd.t', job_config=bigquery.LoadJobConfig()).result()", "append d.t"),
        (
            "c = bigquery.LoadJobConfig(); c.write_disposition = bigquery.WriteDisposition.WRITE_TRUNCATE\n"
            "    bq.load_table_from_uri('gs://b/k', 'd.t', job_config=c)",
            "read gs://b/k, replace d.t",
        ),
        ("spark.read.table('a').select(F.col('x')).write.mode('overwrite').saveAsTable('b')", "read a, replace b"),
        ("spark.sql('select * from a').write.insertInto('b'); spark.stop()", "select * from a, append b"),
        ("spark.table('a').writeTo('b').using('iceberg').overwritePartitions()", "read a, merge b"),
        ("spark.read.format('jdbc').option('dbtable', 's.a').load().count()", "read s.a"),
        ("Session(pg.get_sqlalchemy_engine()).query(sa.func.count(User.id)).scalar()", "read users"),
        ("Session(pg.get_sqlalchemy_engine()).query(User).filter(User.id > 1).delete()", "read users, amend users"),
        ("pg.get_conn().execute(insert(sa.table('t', sa.column('x'))).on_conflict_do_nothing())", "merge t"),
        ("pg.get_conn().execute(sa.select(unknown))", f"read {UNKNOWN}"),
        ("dlt.pipeline('p', dataset_name='raw').run([{}], table_name='t')", "append raw.t"),
        ("dlt.pipeline('p', destination='duckdb').run(issues())", "merge p_dataset.issues"),
    ],
)
def test_kinds_of_write(body, expected):
    assert uses(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("S3Hook().load_string('x', f'in/{ds}.csv', bucket_name='b')", "write s3://b/in/2001-02-03.csv"),
        (
            "files, table = bigquery.ExternalConfig('CSV'), bigquery.Table('d.t'); files.source_uris = ['gs://b/*']\n"
            "    table.external_data_configuration = files; bq.create_table(table)",
            'CREATE EXTERNAL TABLE `d.t` OPTIONS (uris = ["gs://b/*"])',
        ),
        ("import gcsfs; gcsfs.GCSFileSystem().open('gs://b/k', 'wb')", "write gs://b/k"),
        ("import s3fs; [pd.read_csv(file) for file in s3fs.S3FileSystem().ls('s3://b/in')]", "read s3://b/in/*"),
        ("import lancedb; lancedb.connect('gs://b/k')", "?"),
        ("S3Hook().read_key('s3://b/k')", "read s3://b/k"),
        ("boto3.client('s3').download_file('b', 'k', unknown)", "read s3://b/k"),
        ("boto3.Session().resource('s3').Bucket('b').upload_file(unknown, 'k')", "write s3://b/k"),
        ("GCSHook().upload('b', 'k', filename=unknown)", "write gs://b/k"),
        ("storage.Client().bucket('b').blob('k').upload_from_string('x')", "write gs://b/k"),
        ("[blob.download_as_text() for blob in storage.Client().list_blobs('b', prefix='in/')]", "read gs://b/in/*"),
        (
            "pd.read_csv('s3://b/k').dropna().to_parquet('/data/out.parquet')",
            "read s3://b/k, write file:///data/out.parquet",
        ),
        ("pd.read_csv('https://example.com/a.csv').to_csv(unknown)", ""),
        ("import gcsfs; gcsfs.GCSFileSystem().open('b/a.csv', 'w')", "write gs://b/a.csv"),
        ("import s3fs; s3fs.S3FileSystem().copy('a/x.csv', 'b/y.csv')", "read s3://a/x.csv, write s3://b/y.csv"),
        ("import gcsfs; pd.read_csv('gs://' + gcsfs.GCSFileSystem().glob('gs://b/*.csv')[0])", "read gs://b/*.csv"),
        (
            "import s3fs\n    for n, _ in enumerate(s3fs.S3FileSystem().ls('b/in')): df.to_csv(f's3://b/{n}.csv')",
            f"write s3://b/{UNKNOWN}.csv",
        ),
        ("import os; pd.read_parquet(os.environ['INPUT_PATH'])", "?"),
        ("import os; df.to_csv(f'{os.getenv(\"LAKE\")}/a.csv')", "?"),
        ("import tempfile\n    with tempfile.TemporaryDirectory() as d: df.to_csv(f'{d}/a.csv')", ""),
        (
            "spark.read.option('a', 1).csv('gs://b/in').write.mode('append').parquet('gs://b/out')",
            "read gs://b/in, write gs://b/out",
        ),
    ],
)
def test_locations(body, expected):
    assert uses(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pg.run(f'{ds} {context[\"ds_nodash\"]}')", ["2001-02-03 20010203"]),
        ("pg.run(f'{logical_date - timedelta(days=2):%Y-%m-%d}')", ["2001-02-01"]),
        ("pg.run(context['data_interval_end'].subtract(weeks=1).to_date_string())", ["2001-01-27"]),
        ("pg.run(str((datetime.strptime(ds, '%Y-%m-%d') + timedelta(1)).date()))", ["2001-02-04"]),
        ("pg.run(context['macros'].ds_add(ds, -1).replace('-', ''))", ["20010202"]),
        ("pg.run('d = %(day)s, %(n)s', parameters={'day': ds, 'n': 1})", ["d = '2001-02-03', %(n)s"]),
        # Nothing follows from which day stands in.
        ("pg.run('a' if logical_date.day == 1 else 'b')", ["a", "b"]),
        ("pg.run('a' if ds.endswith('01') else 'b'); pg.run('c' if ds > '2020' else 'd')", ["a", "b", "c", "d"]),
        ("pg.run(f'{ds[:4]} {logical_date:%Y} {logical_date.replace(day=1)}')", [" ".join([UNKNOWN] * 3)]),
    ],
)
def test_dates_of_the_run(body, expected):
    assert texts(read(START + body)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pg.run('a' if os.getenv('TIER', 'dev') == 'prod' else 'b')", ["a", "b"]),
        ("pg.run('a' if Variable.get('dry_run', 'True') == 'True' else 'b')", ["a", "b"]),
        ("pg.run('a' if os.getenv('STAGE', 'dev') == 'prod' else 'b')", ["a"]),
    ],
)
def test_a_default_that_production_overrides_decides_nothing(body, expected):
    assert texts(read(f"{START}import os; from airflow.models import Variable; {body}")) == expected


def test_a_default_in_a_table_name_is_noted():
    body = "import os; os.getenv('COLOUR', 'red'); pg.run('truncate ' + os.getenv('SCHEMA', 'mart') + '.t')"
    assert read(START + body)[1:] == (TakenDefault("SCHEMA", "mart"),)
