"""The JSDoc types that tsc holds the page to are true of the report that Python writes."""

import re
from pathlib import Path

from msgspec import inspect

from dbt_lineage_guard import page
from dbt_lineage_guard.features.report.results import Report

SOURCE = (Path(page.__file__).parent / "assets/scripts/report_types.js").read_text()
TYPEDEFS = {
    name: {field: written for written, field in re.findall(r"@property \{(.*)\} \[?(\w+)", body)}
    for name, body in re.findall(r"(?s)@typedef \{object\} (\w+)(.*?)\*/", SOURCE)
}
ADDED_BY_MASKING = {"Report.is_masked", "Finding.is_fix_hidden", "Coverage.has_hidden_failures"}
SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
}


def differences(written, actual, where):
    """The fields whose JSDoc type does not cover the Python one."""
    options = written.split(" | ")
    if isinstance(actual, inspect.UnionType):
        return {place for member in actual.types for place in differences(written, member, where)}
    if isinstance(actual, inspect.VarTupleType) and options[0].endswith("[]"):
        return differences(options[0].removesuffix("[]"), actual.item_type, where)
    if isinstance(actual, inspect.DictType) and (mapping := re.fullmatch(r"Record<string, (\w+)>", written)):
        return differences(mapping[1], actual.value_type, where)
    if options[0] in TYPEDEFS and hasattr(actual, "fields"):
        return field_differences(options[0], {field.name: field.type for field in actual.fields})
    if isinstance(actual, inspect.LiteralType):
        alias = re.search(rf"@typedef \{{(\".*)\}} {re.escape(written)} ", SOURCE)
        is_covered = "string" in options or all(
            f'"{value}"' in (alias[1] if alias else written) for value in actual.values
        )
    else:
        is_covered = ("null" if isinstance(actual, inspect.NoneType) else SCALARS.get(type(actual))) in options
    return set() if is_covered else {where}


def field_differences(name, fields):
    found = set()
    for field, written in TYPEDEFS[name].items():
        where = f"{name}.{field}"
        found |= differences(written, fields[field], where) if field in fields else {where}
    return found


def test_every_field_that_the_page_reads_is_in_the_report_with_that_type():
    assert differences("Report", inspect.type_info(Report), "Report") == ADDED_BY_MASKING
