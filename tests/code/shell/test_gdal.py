import pytest

from dbt_lineage_guard.model.evidence import SqlUse, TableUse
from tests.code.shell.test_shell import clues


def in_words(clue):
    if isinstance(clue, TableUse):
        return f"{clue.access} {clue.place.database}.{clue.place.schema or ''}.{clue.name}"
    return clue.text if isinstance(clue, SqlUse) else "?"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("ogr2ogr -f PostgreSQL 'PG:dbname=wh' in.shp -nln t -lco SCHEMA=s -overwrite", ["write wh.s.t"]),
        ("ogr2ogr --config A B out.gpkg postgresql://u@h/wh a b", ["read wh..a", "read wh..b"]),
        ("ogr2ogr PG:dbname=app PG:dbname=wh -sql 'from s.a' -nln t", ["from s.a", "write app..t"]),
        ("ogrinfo PG:dbname=wh -sql 'delete from a'", ["delete from a"]),
        ("ogr2ogr -f GeoJSON out.json in.shp", []),
        ("ogr2ogr PG:dbname=wh in.shp", ["?"]),
        ("ogr2ogr out.json $SOURCE", ["?"]),
        ("ogr2ogr MySQL:wh in.shp -nln t", ["?"]),
    ],
)
def test_tables_are_named_or_unknown(script, expected):
    assert list(map(in_words, clues(script))) == expected
