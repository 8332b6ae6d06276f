"""Leaving out plain columns must change neither a query's tables nor whether it parses."""

import random

import pytest
from sqlglot import Dialect

from dbt_lineage_guard.code.sql import parsing
from dbt_lineage_guard.code.sql.plain_columns import without_plain_columns
from dbt_lineage_guard.code.sql.statements.queries import query_effects
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError
from dbt_lineage_guard.model.names import DIALECTS

COLUMNS = [
    *("a", "t.a", "s.t.a as b", "1", "'x' as c", "null", "a + 1 as d", "a * b", "a = b or c", "(a / 100.0) as e"),
    *("sum(a)", "lower(trim(a)) as f", "coalesce(a, b, 0)", "round(a * 2, 1)", "nullif(a, 0)", "min(a, b)", "count(a)"),
    *("cast(a as date)", "cast(a as timestamp) as g", "cast(a as varchar)", "cast(a as decimal)", "cast(a as text)"),
    *("case when a in ('x', 'y') then 1 else b end as h", "case when a > 1 then b end", "upper(a)", "abs(a)", "avg(a)"),
]
OTHERS = [
    *("(select max(a) from hidden)", "own(a)", "s.sum(a)", "s.own(a, b) as i", '"sum"(a)', "a in s.listed", "t.*"),
    *("a b c", "sum()", "sum(a, b)", "", "a +", "case a end", "distinct a", "top 5 a", "all", "__unknown__"),
    *("dictGet('s.d', 'a', 1)", "a -- , b\n", "/* select a, */ b", "'select a, b,'", "a from early", "coalesce()"),
]
SOURCES = ["t", "t, u, v as w, x", "s.t as a, s.u as b, s.v where k = 'x'", "(QUERY) as q, u, v", "t union all QUERY"]


def query(chance, depth=0):
    columns = [chance.choice(OTHERS if chance.random() < 0.08 else COLUMNS) for _ in range(chance.randint(1, 6))]
    source = chance.choice(SOURCES[: 3 if depth else None])
    inner = query(chance, 1) if "QUERY" in source else ""
    return f"select {chance.choice(['', 'distinct '])}id, {', '.join(columns)} from {source.replace('QUERY', inner)}"


def effects(text, dialect):
    try:
        return query_effects(text, dialect, with_result=False)
    except UnreadableSqlError:
        return None


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_whole_query_gives_the_same(dialect, monkeypatch):
    chance = random.Random(dialect)
    texts = [query(chance) for _ in range(150)]
    shortened = [effects(text, dialect) for text in texts]
    monkeypatch.setattr(parsing, "without_plain_columns", list)
    for text, found in zip(texts, shortened, strict=True):
        assert found == effects(text, dialect), text
    assert 5 < shortened.count(None) < 75


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        *((f"select id, {column}, z from t", "select id , z from t") for column in COLUMNS),
        ("select id, a, own(b), c, z from t, u, v", "select id , own ( b ) , c , z from t , u , v"),
        ("with s as (select id, a, z) delete from t", "with s as ( select id , a , z ) delete from t"),
    ],
)
def test_what_is_left_out(text, kept):
    tokens = without_plain_columns(Dialect.get_or_raise("duckdb").tokenize(text))
    assert " ".join(token.text for token in tokens) == kept
