"""The objects by which BigQuery's client names tables. A table is held as its dotted name."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dbt_lineage_guard.code.python.containers import settled
from dbt_lineage_guard.code.values import ABSENT, DATA, Opaque, as_text, for_each_choice, options_of
from dbt_lineage_guard.model.evidence import Place, SqlUse

_DATASET = "google.cloud.bigquery.Dataset"
_GIVES_A_DATASET = re.compile(r"\.(Dataset|DatasetReference(\.from_string)?|(get_|create_)?dataset)$")
_GIVES_A_TABLE = re.compile(r"\.(Table|TableReference(\.from_string)?|Dataset\.table|(get|create)_table)$")
# In the order of a dotted name.
_PARTS = ("dataset_ref", "dataset_id", "dataset", "table_ref", "table_id", "table")


def reference_made_by(callee: Opaque, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """None if the call makes no reference."""
    path, is_dataset = callee.path, _GIVES_A_DATASET.search(callee.path)
    if "bigquery" not in path or not (is_dataset or _GIVES_A_TABLE.search(path)) or re.search(r"Hook\.\w+$", path):
        return None
    given = [*args[: 2 if path.endswith("Reference") else 1], *(kwargs[key] for key in _PARTS if key in kwargs)]
    owner = callee.made_with.get("name") if path.endswith(".table") else None
    project = kwargs.get("project", args[1] if path.endswith(".dataset") and args[1:] else None)
    name = for_each_choice(_dotted, *(part for part in (owner, project, *given) if part is not None))
    return Opaque(_DATASET, None, {"name": name}) if is_dataset else name


def external_table_over(table: Any, configuration: Any, place: Place | None) -> Iterator[SqlUse]:
    """The statement that defines the same table as `create_table` does with an `ExternalConfig`."""
    for option in options_of(configuration):
        if isinstance(option, Opaque) and option is not ABSENT:
            for uris in options_of(settled(option.made_with.get("source_uris", DATA))):
                listed = json.dumps([as_text(uri) for uri in (uris if isinstance(uris, list) else [uris])])
                text = f"CREATE EXTERNAL TABLE `{as_text(table)}` OPTIONS (uris = {listed})"
                yield SqlUse(text, place or Place(dialect="bigquery"))


def _dotted(*parts: Any) -> Any:
    names = (
        part.made_with.get("name") if isinstance(part, Opaque) and part.path == _DATASET else part for part in parts
    )
    return for_each_choice(lambda *chosen: ".".join(map(as_text, chosen)), *names)
