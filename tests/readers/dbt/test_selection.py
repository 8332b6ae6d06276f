"""Holds our selector against `dbt ls`, on generated expressions over a project with every kind of node."""

import json
import random
import subprocess
import sys

import pytest

from dbt_lineage_guard.code.shell.dbt_arguments import dbt_command
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.readers.dbt.manifest import read_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles
from dbt_lineage_guard.readers.dbt.selection import Selector
from dbt_lineage_guard.readers.dbt.selector_syntax import SelectionError
from tests.support import write

pytestmark = pytest.mark.slow

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels:\n  shop:\n    marts: {+materialized: table, +tags: [mart]}",
    "profiles.yml": "shop:\n  target: t\n  outputs:\n    t: {type: duckdb, path: ':memory:'}",
    "packages.yml": "packages: [{local: vendor}]",
    "vendor/dbt_project.yml": "name: vendor",
    "vendor/models/staging/vendor_rates.sql": "select 1 as id",
    "seeds/codes.csv": "id\n1",
    "snapshots/history.sql": "{% snapshot history %}{{ config(target_schema='s', unique_key='id', strategy='check',"
    " check_cols='all') }} select * from {{ ref('stg_users') }} {% endsnapshot %}",
    "models/staging/stg_orders.sql": "{{ config(tags=['daily']) }} select * from {{ source('raw', 'orders') }}",
    "models/staging/stg_users.sql": "select * from {{ source('raw', 'users') }}",
    "models/staging/empty.sql": "",
    "models/staging/off.sql": "{{ config(enabled=false) }} select 1",
    "models/middle.sql": "{{ config(materialized='ephemeral') }} from {{ ref('stg_orders') }}, {{ ref('codes') }}",
    "models/marts/fin/orders.sql": "{{ config(materialized='incremental', tags=['daily'],"
    " meta={'sla': 'gold', 'pii': true}) }} from {{ ref('middle') }}, {{ ref('vendor_rates') }}",
    "models/marts/fin/revenue.sql": "from {{ ref('orders') }}, {{ ref('dim') }}",
    "models/marts/dim_v1.sql": "from {{ ref('stg_users') }}",
    "models/marts/dim_v2.sql": "from {{ ref('history') }}",
    "models/marts/dim_v3.sql": "from {{ ref('history') }}",
    "tests/totals_agree.sql": "from {{ ref('revenue') }}, {{ ref('stg_orders') }}",
    "models/schema.yml": """
        groups: [{name: finance, owner: {name: Finance}}]
        sources:
          - name: raw
            tables:
              - {name: orders, config: {tags: [daily]}, columns: [{name: id, tests: [unique]}]}
              - {name: users}
        exposures:
          - {name: board, type: dashboard, owner: {name: Finance}, depends_on: ["ref('revenue')"]}
        unit_tests:
          - name: users_pass
            model: stg_users
            given: [{input: "source('raw', 'users')", rows: [{id: 1}]}]
            expect: {rows: [{id: 1}]}
        models:
          - name: dim
            latest_version: 2
            versions: [{v: 1}, {v: 2}, {v: 3}]
            columns: [{name: id, tests: [not_null]}]
          - name: revenue
            config: {group: finance, access: public}
          - name: orders
            config: {group: finance}
            columns:
              - name: id
                tests:
                  - unique: {config: {severity: warn, tags: [slow]}}
                  - relationships: {arguments: {to: "ref('stg_users')", field: id}}
        """,
    "selectors.yml": """
        selectors:
          - {name: plain, definition: "tag:daily"}
          - {name: short, definition: {tag: mart}}
          - name: deep
            definition: {method: fqn, value: stg_orders, children: true, children_depth: 2}
          - name: family
            definition: {method: fqn, value: history, childrens_parents: true}
          - name: mixed
            definition:
              union:
                - intersection: ["tag:mart", {method: path, value: models/marts/fin}]
                - {method: source, value: raw.users, children: true}
                - exclude: ["dim.v1", {method: test_type, value: singular}]
          - name: careful
            definition: {method: fqn, value: orders, indirect_selection: cautious}
          - name: nested
            definition:
              union: [{method: selector, value: deep}, codes]
          - name: but
            definition: {method: tag, value: mart, parents: true, exclude: ["tag:daily"]}
        """,
}
VALUES = """
    stg_orders orders revenue middle codes history dim dim.v2 dim_v1 vendor_rates empty off nothing fin marts marts.fin
    shop shop.marts.* staging vendor stg_* *orders marts.*.rev* fqn:staging.stg_users tag:daily tag:mart tag:da*
    tag:slow    models/marts path:models/staging path:models/marts/* models/marts/fin/orders.sql path:models/schema.yml
    ./models/
    path:models/**/*.sql path:seeds orders.sql file:stg_*
    file:codes.csv
    source:raw source:raw.users source:*
    source:shop.raw.orders package:vendor package:this config.materialized:table config.materialized:incremental
    config.meta.sla:gold config.meta.pii:true config.severity:WARN config.tags:daily group:finance access:public
    version:latest version:old version:prerelease version:none resource_type:snapshot resource_type:source
    test_type:generic test_type:singular test_type:unit test_type:data test_name:unique
    exposure:board unit_test:users_pass
""".split()
# `dbt ls` takes most of a second to start, so one run of it is asked every question.
LIST_WITH_DBT = """
import json
from dbt.cli.main import cli, dbtRunner
from dbt.flags import get_flags
from dbt.task.list import ListTask

def answer_all(task, _lines):
    for arguments in json.load(open("questions.json")):
        given = cli.commands["list"].make_context("ls", list(arguments)).params
        for name in ("select", "exclude", "selector", "indirect_selection"):
            for flags, spelled in ((task.args, name), (get_flags(), name.upper())):
                object.__setattr__(flags, spelled, given[name])
        answers.append(sorted(json.loads(line)["unique_id"] for line in task.generate_json()))

answers, ListTask.output_results = [], answer_all
done = dbtRunner().invoke(["ls", "--log-level", "none", "--output", "json"])
assert done.exception is None, done.exception
json.dump(answers, open("answers.json", "w"))
"""


def questions():
    chance = random.Random(3)

    def term():
        value = chance.choice(VALUES)
        if chance.random() < 0.08:
            return f"@{value}"
        return chance.choice(["", "", "", "+", "1+", "2+"]) + value + chance.choice(["", "", "", "+", "+1", "+2"])

    def union():
        return [",".join(term() for _ in range(chance.choice([1, 1, 1, 2]))) for _ in range(chance.randint(1, 3))]

    asked = [[], *(["-s", value] for value in VALUES)]
    asked += [["--selector", name] for name in "plain short deep family mixed careful nested but".split()]
    for _ in range(220):
        excluded = ["--exclude", *union()] if chance.random() < 0.35 else []
        indirect = ["--indirect-selection", chance.choice(["eager", "eager", "cautious", "buildable", "empty"])]
        asked.append(["-s", *union(), *excluded, *indirect])
    return asked


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("selection"), {**FILES, "questions.json": json.dumps(questions())})
    subprocess.run(["dbt", "deps", "-q"], cwd=folder, check=True)
    subprocess.run([sys.executable, "-c", LIST_WITH_DBT], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def selector(folder):
    return Selector(read_manifest((folder / "target/manifest.json").read_bytes(), "manifest.json", ProjectFiles()))


def test_selections_equal_dbt_ls(folder, selector):
    answers = json.loads((folder / "answers.json").read_text())
    different = {}
    for arguments, expected in zip(questions(), answers, strict=True):
        matched = selector.select(dbt_command(["build", *arguments])).matched
        if difference := matched.symmetric_difference(expected):
            different[" ".join(arguments)] = sorted(f"{'-' if key in expected else '+'}{key}" for key in difference)
    assert different == {}
    assert len({tuple(answer) for answer in answers}) > 100


def run_by(selector, line):
    selection = selector.select(dbt_command(line.split()))
    return {key.split(".")[2] for key in selection.run}, bool(selection.doubt)


@pytest.mark.parametrize(
    ("line", "nodes", "in_doubt"),
    [
        ("run -s codes history stg_orders empty", {"stg_orders"}, False),
        ("snapshot", {"history"}, False),
        ("build -s +history --resource-type snapshot", {"history"}, False),
        ("run -s state:modified,tag:daily", {"stg_orders", "orders"}, True),
        ("run -s orders --exclude result:success", {"orders"}, True),
        (f"run -s orders {UNKNOWN}", {"orders"}, True),
        (f"run {UNKNOWN}", set(), True),
    ],
)
def test_the_verb_and_run_time_values_decide_what_runs(selector, line, nodes, in_doubt):
    assert run_by(selector, line) == (nodes, in_doubt)


@pytest.mark.parametrize("line", ["run -s colour:red", "run -s @a+", "run --selector nope"])
def test_what_dbt_refuses_is_refused(selector, line):
    with pytest.raises(SelectionError):
        run_by(selector, line)
