import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.errors import InputError
from tests.entities import pairs
from tests.support import write

JOIN = "select 1\nfrom orders o\njoin customers c on c.id = o.customer_id"
ONE_LINE = JOIN.replace("\n", " ")


def notebook(*cells, language="python"):
    listed = [{"cell_type": "markdown", "source": "select 1 from a join b on a.x = b.y"}]
    listed += [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": listed, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4})


def read(folder, files):
    return api.relationships(write(folder, files), queries=["."], dialect="duckdb")


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        (f"%%sql\n{JOIN}", 4),
        (f"%%sql --save with_orders result <<\n{JOIN}", 4),
        (f"%%sql {JOIN}", 3),
        (f"%%bigquery frame --project p\n{JOIN}", 4),
        (f"%sql\n{JOIN}", 4),
        (f"x = 1\nframe = %sql {ONE_LINE}", 2),
        (f"%sql {JOIN}".replace("\n", " \\\n"), 3),
        ("%%sql\n" + JOIN.replace("orders", "{{table}}"), 4),
        (f'!pip install x\n%matplotlib inline\npd.read_sql("""\n{JOIN}\n""", db)', 6),
        (f'%%time\nq = """{JOIN} where o.day > %(day)s"""', 4),
        ('q = (\n  "select 1 from orders o "\n  "join customers c on c.id = o.customer_id"\n)\nrun(q)', 2),
        (f"run(f'''{JOIN.replace('orders', '{table}')} where o.day > {{today()}}''')", 3),
        (f"run('''{JOIN.replace('orders', '{t}')} limit {{}}'''.format(5, t=table))", 3),
        (f"def load():\n    return db.sql('{ONE_LINE} where o.day = ' + day)", 2),
        ("q = 'select 1 from orders o '\nq += 'join customers c on c.id = o.customer_id'", 2),
    ],
)
def test_sql_is_found_however_a_cell_holds_it(cell, line, tmp_path):
    result = read(tmp_path, {"n.ipynb": notebook("table = 'orders'", cell)})
    assert (pairs(result), result.coverage.skipped) == (["orders.customer_id customers.id"], ())
    assert [sighting.place for sighting in result.relationships[0].evidence] == [f"n.ipynb, cell 3, line {line}"]


def test_a_sql_kernel_and_prose(tmp_path):
    prose = "print('Select one of the rows from the list below, please.')"
    result = read(tmp_path, {"a.ipynb": notebook(JOIN, language="sql"), "b.ipynb": notebook(prose)})
    assert (pairs(result), result.coverage.skipped) == (["orders.customer_id customers.id"], ())


def test_what_is_broken_is_named_and_the_rest_is_read(tmp_path):
    (tmp_path / "latin.sql").write_bytes(b"select 1;\n-- caf\xe9")
    files = {
        "cut.ipynb": notebook(JOIN)[:-20],
        "list.ipynb": "[]",
        "mixed.ipynb": notebook(f"run('{ONE_LINE}'", "%%sql\nselect * from a join (", f"%%sql\n{JOIN}"),
        "r.ipynb": notebook(f'dbGetQuery(db, "{JOIN}")', language="R"),
        ".ipynb_checkpoints/old.ipynb": "",
    }
    result = read(tmp_path, files)
    assert pairs(result) == ["orders.customer_id customers.id"]
    assert [(skip.place, " ".join(skip.cause.split()[:4])) for skip in result.coverage.skipped] == [
        ("cut.ipynb:1", "it is cut short"),
        ("latin.sql:2", "is not UTF-8 text;"),
        ("list.ipynb:1", "it is not a"),
        ("mixed.ipynb, cell 2, line 1", "it is not valid"),
        ("mixed.ipynb, cell 3, line 2", "it does not parse"),
        ("r.ipynb, cell 2, line 1", "SQL is not looked"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(encoding, tmp_path):
    (tmp_path / "A.SQL").write_bytes(JOIN.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "b.ipynb").write_bytes(notebook(f"%%sql\n{JOIN}".replace("\n", "\r\n")).encode(encoding))
    (found,) = read(tmp_path, {}).relationships
    assert [sighting.place for sighting in found.evidence] == ["A.SQL:3", "b.ipynb, cell 2, line 4"]


@pytest.mark.parametrize(("name", "message"), [("gone.sql", "does not exist"), ("docs", "holds no .sql")])
def test_a_name_that_gives_no_file_is_an_error(name, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}: {message}"):
        api.relationships(write(tmp_path, {"docs/a.txt": ""}), queries=[name])
