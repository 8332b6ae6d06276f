# A helper appends to the list that it is given, and another fills a dictionary.
# Their callers see the change.
# job: lists:copy_all reads=raw.a,raw.b writes=stage.a,stage.b known
# job: lists:copy_one reads=raw.c writes=stage.c known
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import DAG, task

def add_extra(names):
    names.append("b")


def choose(options):
    options["name"] = "c"


with DAG("lists", schedule="@daily"):

    @task
    def copy_all():
        names = ["a"]
        add_extra(names)
        for name in names:
            PostgresHook("wh").run(f"insert into stage.{name} select * from raw.{name}")

    @task
    def copy_one():
        options = {"name": "default"}
        choose(options)
        PostgresHook("wh").run(f"insert into stage.{options['name']} select * from raw.{options['name']}")

    copy_all(), copy_one()
