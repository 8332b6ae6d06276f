import pytest

from tests.code.python.test_interpreter import read, texts


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("import humanize, typer; typer.secho(humanize.naturalsize(1))", []),
        ("import pyairtable; pyairtable.Api('k').table('a', 'b').all()", []),
        ("from google.cloud import bigquery as b; b.Client().create_table(b.Table('p.d.t', b.CSVOptions()))", []),
        ("from google.cloud import bigquery as b; b.Client().list_rows(b.Table('d.t'))", ["d.t"]),
        ("import zeep; zeep.Client('https://h/w').service.load()", ["?"]),
        ("import zeep; PostgresHook('w').insert_rows('t', zeep.Client('https://h/w').service.rows())", ["t"]),
    ],
)
def test_libraries_that_touch_no_table(body, expected):
    assert texts(read(f"def work(name):\n    {body}")) == expected


def test_a_gdal_connection_keeps_its_database_as_text():
    source = """
    import gdaltools, subprocess
    def work():
        connection = gdaltools.PgConnectionString(dbname="geo").encode()
        subprocess.run(f"ogr2ogr out.json '{connection}' -sql 'select * from roads'", shell=True)
        gdaltools.ogr2ogr().set_output(connection, table_name="rivers")
    """
    query, table = read(source)
    assert (query.text, query.place.database) == ("select * from roads", "geo")
    assert (table.name, table.place.database) == ("rivers", "geo")


def test_an_address_made_of_variables_keeps_the_engine_that_it_names():
    source = """
    import os, sqlalchemy
    def work():
        sqlalchemy.create_engine(f"postgresql://h/{os.environ['SHOP_DB_NAME']}").execute("select * from orders")
    """
    [query] = read(source)
    assert (query.place.connection, query.place.dialect) == ("SHOP_DB_NAME", "postgres")


def test_a_download_by_the_old_name_of_googles_client_touches_no_table():
    assert read("import apiclient\ndef work():\n    apiclient.http.MediaIoBaseDownload(1, 2).next_chunk()") == ()
