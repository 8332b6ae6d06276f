"""What names suggest. They decide which way a relationship points, never whether a column is unique."""

import re

from dbt_lineage_guard.code.sql.joins.keys import Key

_LAYER_WORDS = {"base", "dim", "fact", "fct", "int", "mart", "raw", "src", "stg", "tbl", "v", "vw"}
_BARE_KEYS = {"code", "id", "key", "pk", "uuid"}
_NAMED_KEY = re.compile(r"(?:id|code)_(\w+)|(\w+?)(?:_id|_?key|_sk|_pk|_uuid|_code|_number|_no|id)")
_PREFIX = re.compile(r"([a-z]{1,3})_(?=\w)")


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "uses", "xes", "ches", "shes")) and not word.endswith("ouses"):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) else word.removesuffix("s")


def entity_of(table: str) -> str:
    """`stg_crm__customers` holds `customer`."""
    words = [word for word in re.split(r"[\W_]+", table.lower().rpartition("__")[2]) if word]
    return singular("_".join(word for word in words if word not in _LAYER_WORDS) or "_".join(words))


def subject_of(column: str) -> str | None:
    """`customer_id` is the key of a `customer`."""
    match = _NAMED_KEY.fullmatch(column.lower())
    return singular(match[1] or match[2]) if match else None


def names_its_table(key: Key) -> bool:
    spellings = _spellings(key.columns[0], key.relation.name) if len(key.columns) == 1 else set()
    entity = f"_{entity_of(key.relation.name)}"
    return bool(spellings & _BARE_KEYS) or any(entity.endswith(f"_{subject_of(spelling)}") for spelling in spellings)


def hints_at_its_table(key: Key) -> bool:
    """As `custkey` does at `customer`, and `part_id` with `supplier_id` at `part_suppliers`."""
    table = key.relation.name.lower()
    subjects = [set(filter(None, map(subject_of, _spellings(column, table)))) for column in key.columns]
    if len(subjects) == 1:
        return entity_of(table).rpartition("_")[2].startswith(tuple(subjects[0]))
    return all(any(subject in table for subject in other_subject) for other_subject in subjects)


def _spellings(column: str, table: str) -> set[str]:
    """With and without its table's initials."""
    column, prefix = column.lower(), prefix_of(column)
    return {column, column[len(prefix) + 1 :] if prefix and abbreviates(prefix, table) else column}


def prefix_of(column: str) -> str | None:
    match = _PREFIX.match(column.lower())
    return match[1] if match else None


def abbreviates(prefix: str, table: str) -> bool:
    """As `ps` does `partsupp`."""
    letters = iter(table.lower())
    return table.lower().startswith(prefix[0]) and all(letter in letters for letter in prefix)
