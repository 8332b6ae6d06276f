"""The queries of the configured query histories."""

from collections.abc import Iterator

from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.sql_texts import text_in
from dbt_lineage_guard.readers.runs.query_history import queries
from dbt_lineage_guard.readers.runs.statements import shape_of
from dbt_lineage_guard.readers.runs.tags import Tags
from dbt_lineage_guard.readers.runs.tally import Tally


def history_texts(loaded: Loaded) -> Iterator[SqlText]:
    """Each query that did not fail, where it first appears. Those that differ only in their values count as one."""
    tags, seen = Tags(loaded.assembled.pipeline.jobs, ()), set()
    for query in queries(loaded.workspace, Tally(loaded.workspace.root)):
        namespace = loaded.assembled.namespaces.of(query.place)
        if query.text and query.succeeded is not False and (key := (namespace, shape_of(query.text))) not in seen:
            seen.add(key)
            yield text_in(namespace, query.text, query.location, tags.claim_of(query).job)
