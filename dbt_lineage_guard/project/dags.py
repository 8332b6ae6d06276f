"""The DAGs of an export, as the settings leave them."""

from fnmatch import fnmatchcase

from dbt_lineage_guard.model.airflow import ProbedDag
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings


def dags_of(export: DagExport, settings: Settings) -> dict[str, Dag]:
    return {dag.id: _dag(dag, export, settings) for dag in export.dags}


def _dag(dag: ProbedDag, export: DagExport, settings: Settings) -> Dag:
    paused = any(fnmatchcase(dag.id, pattern) for pattern in as_tuple(settings.airflow.paused))
    clock = export.clocks[dag.clock] if dag.clock and not paused and not dag.ended else None
    return Dag(
        id=dag.id,
        location=dag.location,
        clock=clock,
        condition=None if paused else dag.condition,
        paused=paused,
        groups=dag.groups,
        partitioned=dag.partitioned,
        ended=dag.ended,
        one_at_a_time=dag.one_at_a_time,
    )
