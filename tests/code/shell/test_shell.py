import random

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import ShellCall, SqlUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown
from tests.project.following import follow

FILES = {"run.sh": 'dbt "$@"', "loop.sh": "./loop.sh", "q.sql": "select * from a"}


def clues(script, image=None, **variables):
    return follow(ShellCall(script, tuple(variables.items()), image=image), FILES)


def run(*select, **details):
    return DbtCommand("run", select, **details)


DBT_CALLS = [
    ("dbt run -s a b --exclude c", [run("a", "b", exclude=("c",))]),
    ("dbt --log-format json --no-use-colors run --select=a -s 'b c' --threads 4", [run("a", "b", "c")]),
    ("/venv/bin/dbt run --vars '{a: \"-s x\"}' --models a", [run("a", vars='{a: "-s x"}')]),
    ("dbt run -t prod --profiles-dir=/etc/dbt", [run(target="prod", profiles_dir="/etc/dbt")]),
    ("cd /opt/wh && dbt run --project-dir sub", [run(project_dir="/opt/wh/sub")]),
    ("DBT_INDIRECT_SELECTION=cautious dbt run", [run(indirect_selection="cautious")]),
    ('M="a b"; ARGS="-s $M"; dbt run $ARGS', [run("a", "b")]),
    ("dbt run -s ${M:-a}", [run("a")]),
    ("for m in a b; do dbt run -s $m; done", [run("a"), run("b")]),
    ("if [ -d x ]; then dbt deps; fi\ndbt run \\\n  -s a > log 2>&1 # -s b", [run("a")]),
    ("out=$(dbt run -s a)", [run("a")]),
    ("bash -euo pipefail -c 'source venv/bin/activate; dbt run -s a'", [run("a")]),
    ("uvx --with dbt-postgres --from dbt-core==1.* dbt run -s a", [run("a")]),
    ("poetry run dbt run -s a", [run("a")]),
    ("timeout 1h python -m dbt.cli.main run -s a", [run("a")]),
    ("docker run --rm -v x:/y ghcr.io/dbt-labs/dbt-postgres:1.9 run -s a", [run("a")]),
    ("docker compose run dbt dbt run -s a", [run("a")]),
    ("./run.sh run -s a", [run("a")]),
    ('go() { shift; dbt run -s "$@"; }; idle() {\n dbt seed\n}\ngo x a b', [run("a", "b")]),
    ('function go { dbt run -s "$1"; }\ngo a; go b', [run("a"), run("b")]),
    ('M=(a "b"); M+=(c); dbt run -s "${M[@]}"', [run("a", "b", "c")]),
    ("ssh -i key -T etl@host 'dbt run -s a'", [run("a")]),
    ("dbt run -sa b; dbt build --help", [run("a", "b")]),
    ("dbt source freshness || true; dbt run || true", [run()]),
    ("docker run --entrypoint dbt image run -s a", [run("a")]),
    ("/usr/bin/time -v dbt --some-new-option value run -s a", [run("a")]),
    ("su - etl -c 'dbt run -s a'; meltano invoke dbt-postgres run -s b", [run("a"), run("b")]),
    ("$DBT run --select a", [run("a")]),
    ("dbt source freshness -s source:x", [DbtCommand("freshness", ("source:x",))]),
    ("dbt run-operation m --args '{a: 1}'", [DbtCommand("run-operation", macro="m", macro_args="{a: 1}")]),
    ("dbt run $(cat args)", [run(open_ended=True)]),
    ("dbt run -s tag:$UNSET --target $T", [run(f"tag:{UNKNOWN}", target=UNKNOWN)]),
    ("echo 'dbt build skipped'; echo dbt run; test -s file; pip install dbt", []),
    ("cat <<EOF > notes\ndbt run\nEOF\ndbt compile && dbt docs generate", []),
]


@pytest.mark.parametrize(("script", "expected"), DBT_CALLS)
def test_dbt_calls(script, expected):
    assert [replace(command, environment=()) for command in clues(script)] == expected


def test_only_a_container_may_start_at_the_verb():
    assert clues("build", image="team/dbt") == [DbtCommand("build")]
    assert clues("run --select a", image="team/tools") == [run("a")]
    assert isinstance(clues("build", image="team/tools")[0], Unknown)
    assert isinstance(clues("run --select a")[0], Unknown)


@pytest.mark.parametrize(
    "script",
    [
        "psql -c 'select * from a'",
        "psql -f /x/q.sql",
        "psql < q.sql",
        "cat q.sql | psql",
        "psql <<'E'\nselect * from a\nE",
    ],
)
def test_clients_give_their_sql(script):
    [use] = clues(script)
    assert isinstance(use, SqlUse)
    assert (use.text.strip(), use.place.dialect) == ("select * from a", "postgres")


@pytest.mark.parametrize("script", ["python load.py", "./missing.sh", "$COMMAND", "psql -f missing.sql", "./loop.sh"])
def test_other_programs_are_unknown(script):
    found = clues(script)
    assert found
    assert all(isinstance(clue, Unknown) for clue in found)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("bq load --schema schema.json p:s.a rows.csv", [("write", "p:s.a")]),
        ("bq cp -f s.a s.b", [("read", "s.a"), ("write", "s.b")]),
        ("bq query --destination_table s.b 'select 1'", [("write", "s.b")]),
    ],
)
def test_bq_names_its_tables(script, expected):
    assert [(clue.access, clue.name) for clue in clues(script) if not isinstance(clue, SqlUse)] == expected


@pytest.mark.parametrize(
    ("script", "database", "schema"),
    [
        ("psql -d app -Atc 'table a'", "app", None),
        ("psql postgresql://u@host:5432/app?sslmode=require -c 'table a'", "app", None),
        ("psql -d 'host=h dbname=app' -c 'table a'", "app", None),
        ("psql -d $UNSET -c 'table a'", None, None),
        ("duckdb /data/app.duckdb 'from a'", "app", None),
        ("snowsql -d app -s raw -q 'select 1'", "app", "raw"),
    ],
)
def test_clients_say_where_their_sql_runs(script, database, schema):
    [use] = clues(script)
    assert (use.place.database, use.place.schema) == (database, schema)


def test_fetching_files_touches_no_table_but_sending_a_request_may():
    assert clues("curl -sSL x -o a; wget x; aws s3 ls s3://b") == []
    assert [type(clue) for clue in clues("curl -sX POST x; wget --post-data a x; aws athena x")] == [Unknown] * 3


def test_mangled_scripts_never_raise():
    chance, commands = random.Random(2), 0
    for _ in range(3000):
        text = list(chance.choice(DBT_CALLS)[0])
        for _ in range(chance.randrange(4)):
            text.insert(chance.randrange(len(text)), chance.choice([*"'\"`$(){}\\;|&<>#\n ", "${", "$(", "<<", "for "]))
        commands += any(isinstance(clue, DbtCommand) for clue in clues("".join(text)))
    assert 0 < commands < 3000


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('case $(date +%u) in 7) t=a ;; *) t=b ;; esac; psql -c "table $t"', ["table a", "table b"]),
        ('t=a; grep -q x file && t=b; psql -c "table $t"', ["table b", "table a"]),
        ("psql -c 'table a' || psql -c 'table b'", ["table a", "table b"]),
        ('mkdir x && t=a; psql -c "table $t"', ["table a"]),
        ("set -e; false; psql -c 'table a'", []),
        ("trap \"psql -c 'table b'\" EXIT; psql -c 'table a'", ["table a", "table b"]),
        ("until psql -c 'table a'; do sleep 1; done", ["table a"]),
        ('t=a; while [ -e lock ]; do t=${t}x; done; psql -c "table $t"', ["table a", "table ax", f"table {UNKNOWN}"]),
        ("psql <<E -d shop 2>&1 | tee out\ntable a\nE", ["table a"]),
        ("psql -v t=a <<'E'\nselect :'t', x::t from :t\nE", ["select 'a', x::t from a"]),
        ("export T=a; echo 'table $T' | envsubst | psql", ["table a"]),
        ("psql -f <(echo table a)", ["table a"]),
        ("sed -i s/a/b/ q.sql; psql -f q.sql", [UNKNOWN]),
        ("cat rows.csv | psql -c 'copy a from stdin'", ["copy a from stdin"]),
        ('t=a\r\npsql \\\r\n -c "table $t"\r\n', ["table a"]),
        (
            'set -- -v -t a; while getopts t:v o; do t=$OPTARG; done; psql -c "table $t"',
            ["table a"],
        ),
    ],
)
def test_every_way_that_a_run_may_take_counts(script, expected):
    assert {use.text.strip() for use in clues(script)} == set(expected)


@pytest.mark.parametrize(
    "script",
    [
        "psql -c 'table a'; if then fi (",
        "find /data -newer x -exec psql -f {} +",
        "ls | xargs -n1 psql -f",
        "awk '{system($0)}' commands",
        "curl https://example.com/load.sh | bash",
    ],
)
def test_work_that_is_not_followed_is_never_dropped_in_silence(script):
    assert any(isinstance(clue, Unknown) for clue in clues(script))
