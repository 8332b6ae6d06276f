"""The DAGs of an export, as the settings leave them."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from dbt_lineage_guard.model.airflow import Asset, AssetCondition, ProbedDag
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings


def dags_of(export: DagExport, settings: Settings) -> dict[str, Dag]:
    watched = [asset for dag in export.dags if dag.condition for asset in _watched(dag.condition)]
    return {dag.id: _dag(dag, export, settings, watched) for dag in export.dags}


def _dag(dag: ProbedDag, export: DagExport, settings: Settings, watched: list[Asset]) -> Dag:
    paused = any(fnmatchcase(dag.id, pattern) for pattern in as_tuple(settings.airflow.paused))
    clock = export.clocks[dag.clock] if dag.clock and not paused and not dag.ended else None
    return Dag(
        id=dag.id,
        location=dag.location,
        clock=clock,
        condition=_with_watchers(dag.condition, watched) if dag.condition and not paused else None,
        paused=paused,
        groups=dag.groups,
        partitioned=dag.partitioned,
        ended=dag.ended,
        one_at_a_time=dag.one_at_a_time,
    )


def _watched(condition: AssetCondition) -> list[Asset]:
    return condition.assets if condition.is_watched else [asset for part in condition.parts for asset in _watched(part)]


def _with_watchers(condition: AssetCondition, watched: list[Asset]) -> AssetCondition:
    """A watcher that one DAG gives an asset starts every DAG that waits for it."""
    if condition.asset:
        return replace(condition, is_watched=any(map(condition.asset.is_same_as, watched)))
    return replace(condition, parts=tuple(_with_watchers(part, watched) for part in condition.parts))
