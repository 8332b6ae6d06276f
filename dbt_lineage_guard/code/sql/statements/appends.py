"""Finds the tables that get the same rows twice when a script is run twice."""

from collections.abc import Iterable

from dbt_lineage_guard.code.sql.statements.scripts import read_session
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.scripts import SqlText


def appended_to(texts: Iterable[SqlText]) -> set[Relation]:
    found = list(texts)
    accesses = read_session((text.text for text in found), found[0].dialect).accesses if found else ()
    names = (access.relation.spelling for access in accesses if access.kind == "append")
    return {relation for name in names if (relation := found[0].relation_of(name))}
