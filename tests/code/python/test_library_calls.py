import pytest

from tests.code.python.test_interpreter import read, texts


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


def test_pandas_may_be_given_a_name_for_a_query():
    [use] = read("import pandas\ndef work():\n    pandas.read_sql('orders', PostgresHook().get_conn())")
    assert (use.access, use.name) == ("read", "orders")


def test_a_chat_message_is_not_sql():
    assert read("import slack_sdk\ndef work():\n    slack_sdk.WebClient().post(text='select one from these')") == ()


def test_a_task_that_takes_its_share_of_a_list_runs_only_that():
    clues = read("""
        import math
        def work():
            tables = ["a", "b", "c", "d", "e"]
            for table in tables[math.ceil(len(tables) / 2) :]:
                PostgresHook().run(f"truncate {table}")
    """)
    assert texts(clues) == ["truncate d", "truncate e"]
