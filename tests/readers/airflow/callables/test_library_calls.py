import pytest

from tests.readers.airflow.callables.test_interpreter import read, texts


@pytest.mark.parametrize(
    ("setting", "written"),
    [
        ("config = QueryJobConfig(destination='p.s.b')", ["p.s.b"]),
        ("config = QueryJobConfig(); config.destination = 'p.s.b'", ["p.s.b"]),
        ("config = QueryJobConfig(labels={})", []),
    ],
)
def test_a_query_writes_the_destination_of_its_configuration(setting, written):
    clues = read(f"""
        from google.cloud.bigquery import Client, QueryJobConfig

        def work():
            {setting}
            Client().query("select * from s.a", job_config=config)
    """)
    assert texts(clues) == [*written, "select * from s.a"]


def test_a_registered_frame_is_a_temporary_table():
    clues = read("import duckdb\ndef work(rows):\n    duckdb.connect().register('given', rows)")
    assert texts(clues) == ["CREATE TEMPORARY TABLE given (x INT)"]
