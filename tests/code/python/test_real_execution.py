"""Python is the judge: generated callables run against a hook that records, once for each value of their two flags."""

import os
import re
import sys
from itertools import product
from types import SimpleNamespace

from dbt_lineage_guard.model.evidence import SqlUse, TableUse
from dbt_lineage_guard.model.names import is_unknown
from tests.code.python.generated import callable_source
from tests.code.python.test_interpreter import read

COUNT = int(os.environ.get("PYTHON_TEST_COUNT", "150"))


def tables_in(texts):
    return {name for text in texts for name in re.findall(r"\b(?:src|out)\.\w*", text)}


def really_touched(source, monkeypatch):
    texts = []

    def record(sql=None, table=None, **_options):
        texts.append(sql or table)

    hook = SimpleNamespace(run=record, get_records=record, insert_rows=record)
    hooks = SimpleNamespace(PostgresHook=lambda _connection: hook)
    monkeypatch.setitem(sys.modules, "airflow.providers.postgres.hooks.postgres", hooks)
    code = compile(source, "generated", "exec")
    for first, second in product((None, 1), repeat=2):
        module = {"__name__": __name__}
        exec(code, module)
        module["work"](ti=SimpleNamespace(xcom_pull={"first": first, "second": second}.get))
    return tables_in(texts)


def test_a_known_callable_touches_just_the_tables_that_it_really_does(monkeypatch):
    monkeypatch.setenv("STAGE", "prod")
    known, wrong = 0, {}
    for seed in range(COUNT):
        source = callable_source(seed)
        clues = read(source)
        texts = [
            clue.text if isinstance(clue, SqlUse) else clue.name
            for clue in clues
            if isinstance(clue, (SqlUse, TableUse))
        ]
        if len(texts) == len(clues) and not any(map(is_unknown, texts)):
            known += 1
            if differing := tables_in(texts) ^ really_touched(source, monkeypatch):
                wrong[seed] = differing
    print(f"{known} of {COUNT} known, {len(wrong)} wrong")
    assert wrong == {}
    assert known >= 0.9 * COUNT
