"""Reads the SQL of all of a project's nodes, from the cache where it can and in parallel where it pays."""

import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.dbt import DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.readers.dbt.sql_inputs import KeptSql, sql_inputs
from dbt_lineage_guard.system.cache import Cache, digest
from dbt_lineage_guard.system.programs import Progress, collect_garbage_rarely, usable_cores

# Below this, starting another interpreter costs more than it saves.
NODES_PER_WORKER = 300
# Airflow keeps one core busy for about as long as this many nodes take.
_NODES_BESIDE_THE_PROBE = 2000
_MAX_WORKERS = 8
# Their start and end hooks only log the run, into tables of their own, with SQL that is made from its results.
_LOGGING_PACKAGES = (
    "dbt_artifacts",
    "dbt_constraints",
    "dbt_observability",
    "dbt_project_evaluator",
    "elementary",
    "logging",
    "re_data",
)


class _Batch(Struct):
    project: DbtProject
    ids: list[str]
    environment: dict[str, str]


def with_sql(
    project: DbtProject,
    environment: Mapping[str, str],
    cache: Cache,
    progress: Progress,
    variant: str = "",
    *,
    beside_airflow: bool = False,
) -> DbtProject:
    """Each `variant` of a project has its own place in the cache."""
    nodes = [node for node in project.nodes.values() if _has_sql(node)]
    inputs = sql_inputs(project, environment)
    slot, usual = (f"sql-{digest(project.name, project.folder, name)}" for name in (variant, ""))
    # Most nodes of a variant are as they usually are, and most of a copy's as they are in the original.
    places = [(source, name) for source in (cache.original, cache) for name in dict.fromkeys((usual, slot))]
    stored = (source.get(name, inputs.key_of_all(), dict[str, KeptSql]) or {} for source, name in places)
    keys = {node.id: inputs.key_of(node) for node in nodes}
    known = {key: kept[0] for entries in stored for key, kept in entries.items() if inputs.still_give(kept)}
    sql = {node: known[key] for node, key in keys.items() if key in known}
    if wanted := [node for node in keys if node not in sql]:
        progress(f"Reading the SQL of {len(wanted)} dbt nodes in {project.name}")
        cores = usable_cores() - (beside_airflow and len(wanted) < _NODES_BESIDE_THE_PROBE)
        sql |= _read_in_parallel(project, wanted, dict(inputs.environment), cores)
        cache.put(slot, inputs.key_of_all(), {keys[node]: inputs.to_keep(found) for node, found in sql.items()})
    return replace(project, sql=dict(sorted(sql.items())))


def _has_sql(node: DbtNode) -> bool:
    if node.kind == "operation":
        return node.package not in _LOGGING_PACKAGES
    return node.kind == "function" or (node.is_built_here and (node.kind != "seed" or bool(node.hooks)))


def _read_in_parallel(
    project: DbtProject, ids: list[str], environment: dict[str, str], cores: int
) -> dict[str, NodeSql]:
    count = max(1, min(cores, _MAX_WORKERS, len(ids) // NODES_PER_WORKER))
    own, *others = (_Batch(project, ids[index::count], environment) for index in range(count))
    with ThreadPoolExecutor(count) as threads:
        elsewhere = threads.map(_read_in_worker, others)
        found = _read(own)
        for batch, result in zip(others, elsewhere, strict=True):
            found |= _read(batch) if result is None else result
    return found


def _read(batch: _Batch) -> dict[str, NodeSql]:
    from dbt_lineage_guard.readers.dbt.node_sql import NodeReader  # A warm run needs neither sqlglot nor Jinja.

    reader = NodeReader(batch.project, batch.environment)
    return {key: reader.read(batch.project.nodes[key]) for key in batch.ids}


def _read_in_worker(batch: _Batch) -> dict[str, NodeSql] | None:
    """A fresh interpreter, because multiprocessing would re-run the main script of whoever calls our API."""
    wanted = set(batch.ids)
    nodes = {
        key: node if key in wanted else replace(node, raw_code="", compiled_code=None)
        for key, node in batch.project.nodes.items()
        if node.relation or key in wanted
    }
    try:
        request = msgspec.json.encode(replace(batch, project=replace(batch.project, nodes=nodes)), enc_hook=str)
    except (TypeError, ValueError):  # The environment or the variables hold something that JSON cannot.
        return None
    # Files, since this thread could not keep a pipe filled while the main one computes.
    with TemporaryFile() as given, TemporaryFile() as answer:
        given.write(request)
        given.seek(0)
        # From the package's parent folder, so that none of the user's files can shadow a module.
        command, folder = [sys.executable, "-m", __name__], Path(__file__).parents[3]
        done = subprocess.run(command, stdin=given, stdout=answer, stderr=subprocess.DEVNULL, cwd=folder)
        answer.seek(0)
        return msgspec.json.decode(answer.read(), type=dict[str, NodeSql]) if done.returncode == 0 else None


if __name__ == "__main__":
    collect_garbage_rarely()
    sys.stdout.buffer.write(msgspec.json.encode(_read(msgspec.json.decode(sys.stdin.buffer.read(), type=_Batch))))
