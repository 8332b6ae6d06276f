import runpy
import sys
import textwrap
from contextlib import suppress

import pytest

from dbt_lineage_guard.model.evidence import PythonCall, SqlUse
from dbt_lineage_guard.model.names import UNKNOWN
from tests.code.python.test_interpreter import HOOK, texts
from tests.project.following import follow

RUN = HOOK + "def run(*parts):\n    PostgresHook('wh').run(' '.join(str(part) for part in parts))\n"

ARGPARSE = """
import argparse
def load(options):
    run("load", options.table, options.days + 1, options.full, options.only, options.layer)
parser = argparse.ArgumentParser()
parser.add_argument("-l", "--layer", default="raw")
commands = parser.add_subparsers(dest="command")
loader = commands.add_parser("load")
loader.add_argument("table")
loader.add_argument("--days", type=int, default="2")
loader.add_argument("--full-refresh", dest="full", action="store_true")
loader.add_argument("--only", nargs="+")
loader.set_defaults(work=load)
commands.add_parser("clean").set_defaults(work=lambda options: run(options.command))
options = parser.parse_args()
options.work(options)
"""
CLICK = """
import click
@click.group()
@click.option("-l", "--layer", default="raw")
@click.pass_context
def main(context, layer):
    context.obj = {"layer": layer}
@main.command()
@click.argument("table")
@click.option("--days", default=2)
@click.option("--full-refresh", "full", is_flag=True)
@click.option("--only", multiple=True)
@click.pass_obj
def load(settings, table, days, full, only):
    run("load", table, days + 1, full, only, settings["layer"])
@main.command("clean")
def remove_all():
    run("clean")
main()
"""
TYPER = """
from typing import Annotated, Optional
import typer
app, layers = typer.Typer(), []
@app.callback()
def main(layer: Annotated[str, typer.Option("--layer", "-l")] = "raw"):
    layers.append(layer)
@app.command()
def load(table: str, days: int = typer.Option(2), full_refresh: bool = False, only: Optional[list[str]] = None):
    run("load", table, days + 1, full_refresh, only, layers[0])
@app.command()
def clean():
    run("clean")
app()
"""


def clues_of(source, *arguments, files=None, **settings):
    files = {"jobs/main.py": RUN + textwrap.dedent(source), **(files or {})}
    return follow(PythonCall("file", "main.py", arguments, **settings), files)


@pytest.mark.parametrize("source", [ARGPARSE, CLICK, TYPER], ids=["argparse", "click", "typer"])
@pytest.mark.parametrize(
    "line", ["clean", "load a", "-l core load a --days=5 --only x", "--layer=core load --full-refresh --days 0 b"]
)
def test_arguments_are_bound_as_the_library_binds_them(source, line, tmp_path, monkeypatch):
    ran = []
    (tmp_path / "main.py").write_text(source)
    monkeypatch.setattr(sys, "argv", ["main.py", *line.split()])
    with suppress(SystemExit):
        runpy.run_path(str(tmp_path / "main.py"), {"run": lambda *parts: ran.append(" ".join(map(str, parts)))})
    assert len(ran) == 1
    assert texts(clues_of(source, *line.split())) == ran


@pytest.mark.parametrize("source", [ARGPARSE, CLICK, TYPER], ids=["argparse", "click", "typer"])
def test_an_unknown_word_spoils_only_what_it_may_be(source):
    assert texts(clues_of(source, "load", "a", "--days", UNKNOWN))[0].startswith(f"load a {UNKNOWN} False")
    assert texts(clues_of(source, "load", "a", UNKNOWN))[0].startswith(f"load a {UNKNOWN} {UNKNOWN}")
    assert "?" in texts(clues_of(source, UNKNOWN))


@pytest.mark.parametrize(
    ("component", "line", "expected"),
    [
        ("load", "a 3", "a 4 False"),
        ("{'tap': load}", "tap --table-name a --full", "a 2 True"),
        ("", "load --days=5 a", "a 6 False"),
        ("Jobs", "--layer core copy a", "core a"),
        ("{'tap': load}", "other", "?"),
    ],
)
def test_fire(component, line, expected):
    source = f"""
    import fire
    def load(table_name, days=1, full=False):
        run(table_name, days + 1, full)
    class Jobs:
        def __init__(self, layer="raw"):
            self.layer = layer
        def copy(self, table):
            run(self.layer, table)
    fire.Fire({component})
    """
    assert texts(clues_of(source, *line.split())) == [expected]


def test_a_program_has_its_environment_its_modules_and_its_files():
    source = """
    import os, sys, yaml
    from pathlib import Path
    sys.path.append(os.path.join(os.path.dirname(__file__), "..", "lib"))
    from layers import SCHEMA
    if __name__ == "__main__":
        with open("tables.yml") as stream:
            tables = yaml.safe_load(stream)
        for name, options in tables.items():
            if options["enabled"] and name != sys.argv[1]:
                run(SCHEMA, name)
        for path in sorted((Path(__file__).parent / "sql").glob("*.sql")):
            run(path.stem, path.read_text())
        sys.exit(0)
    run("never")
    """
    files = {
        "lib/layers.py": "import os\nSCHEMA = 'dev'\nif os.environ['STAGE'] == 'prod':\n    SCHEMA = 'core'",
        "jobs/tables.yml": "a: {enabled: yes}\nb: {enabled: no}\nc: {enabled: true}",
        "jobs/sql/last.sql": "text",
    }
    found = clues_of(source, "c", files=files, environment=(("STAGE", "prod"),))
    assert texts(found) == ["core a", "last text"]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (PythonCall("module", "shop"), ["as __main__", "imported"]),
        (PythonCall("module", "shop.cli"), ["imported", "script"]),
        (PythonCall("entry-point", "shop.cli:main", ("a",)), ["a", "imported"]),
        (PythonCall("code", "from shop.cli import run; run('inline')"), ["imported", "inline"]),
        (PythonCall("module", "missing"), ["?"]),
        (PythonCall("code", "def broken(:"), ["?"]),
    ],
)
def test_the_ways_to_start_a_program(call, expected):
    cli = (
        "import sys\nrun('imported')\ndef main():\n    run(sys.argv[1])\nif __name__ == '__main__':\n    run('script')"
    )
    files = {
        "tools/src/shop/__init__.py": "",
        "tools/src/shop/__main__.py": "from .cli import run\nrun('as', __name__)",
        "tools/src/shop/cli.py": RUN + cli,
    }
    assert texts(follow(call, files)) == expected


def test_a_command_that_python_starts_gets_its_environment():
    source = """
    import os, subprocess
    os.environ["TABLE"] = "a"
    subprocess.run('psql -c "truncate $TABLE"', shell=True)
    """
    assert [clue.text for clue in clues_of(source) if isinstance(clue, SqlUse)] == ["truncate a"]


def test_a_program_that_can_only_fail_is_not_understood():
    assert texts(clues_of("import sys\nif len(sys.argv) < 2:\n    sys.exit('usage')\nrun('a')")) == ["?"]


def test_a_management_command_of_django():
    files = {
        "site/shop/models.py": """
from django.db import models
class Customer(models.Model):
    country = models.CharField()
    class Meta:
        db_table = "customers"
class Order(models.Model):
    customer = models.ForeignKey(Customer)
class Total(models.Model):
    pass
""",
        "site/shop/__init__.py": "",
        "site/shop/management/commands/totals.py": """
from django.core.management.base import BaseCommand
from django.db import connections, transaction
from shop.models import Order, Total
class Command(BaseCommand):
    def add_arguments(self, parser):
        parser.add_argument("--log")
    def handle(self, *args, **options):
        with transaction.atomic():
            Total.objects.bulk_create(Total(id=o.id) for o in Order.objects.filter(customer__country__in=["FR"]))
        with connections["reports"].cursor() as cursor:
            cursor.execute(f"truncate {options['log']}")
        self.stdout.write("done")
""",
    }
    source = (
        "import sys\nfrom django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)"
    )
    *tables, statement = clues_of(source, "totals", "--log", "runs", files=files)
    assert [(use.access, use.name) for use in tables] == [
        ("read", "shop_order"),
        ("read", "customers"),
        ("write", "shop_total"),
    ]
    assert (statement.text, statement.place.connection) == ("truncate runs", "reports")
