"""What starts each DAG, and so when it runs."""

from collections.abc import Iterable
from functools import lru_cache

from dbt_lineage_guard.model.airflow import Asset, AssetCondition, Clock, times_of
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag

# The clocks that a DAG's runs follow, its own or those of what starts it. None at all: it runs on demand.
Cadence = frozenset[Clock]
# Stands for the events from outside that an asset's watcher passes on. They come by themselves, at no known times.
_EVENTS = Clock("events", has_phase=False)


@lru_cache(maxsize=256)
def run_times(cadence: Cadence) -> frozenset[int]:
    return frozenset(time for clock in cadence for time in times_of(clock.starts) if clock.is_compared(time))


@lru_cache(maxsize=4096)
def share_a_tick(first: Cadence, second: Cadence) -> bool:
    """Whether runs of the two ever start together, or follow from the same run."""
    if not first.isdisjoint(second - {_EVENTS}):
        return True
    one, other = (run_times(frozenset(clock for clock in cadence if clock.has_phase)) for cadence in (first, second))
    return not one.isdisjoint(other)


class Starts:
    def __init__(self, pipeline: Pipeline) -> None:
        self._dags = pipeline.dags
        self._triggers: dict[str, list[Job]] = {}
        for job in pipeline.jobs.values():
            for target in {trigger.dag for trigger in job.triggers}:
                if target in pipeline.dags and not pipeline.dags[target].paused:
                    self._triggers.setdefault(target, []).append(job)
        self._emitters = [job for job in pipeline.jobs.values() if job.outlets]
        self._producers: dict[Asset, list[Job]] = {}
        self.cadence: dict[str, Cadence] = dict.fromkeys(pipeline.dags, frozenset())
        # A cadence passes along one trigger or asset in each round, so this many rounds reach every DAG.
        for _ in pipeline.dags:
            before = dict(self.cadence)
            for dag in pipeline.dags.values():
                self.cadence[dag.id] = self._cadence_of(dag)
            if self.cadence == before:
                break

    def triggers_of(self, dag: str) -> list[Job]:
        return self._triggers.get(dag, [])

    def producers_of(self, asset: Asset | None) -> list[Job]:
        if asset is None:
            return []
        if asset not in self._producers:
            self._producers[asset] = [job for job in self._emitters if any(map(asset.is_same_as, job.outlets))]
        return self._producers[asset]

    def producers_for(self, dag: str, asset: Asset | None) -> list[Job]:
        """The producers that can start the DAG. Airflow passes no event between partitioned and other DAGs."""
        wanted = bool(self._dags[dag].partitioned)
        return [job for job in self.producers_of(asset) if self._dags[job.dag].partitioned in (wanted, None)]

    def is_given_dates(self, dag: str) -> bool:
        """Whether a task that triggers the DAG sets the logical date of its run."""
        return any(trigger.sets_date for job in self.triggers_of(dag) for trigger in job.triggers if trigger.dag == dag)

    def without_manual(self, jobs: Iterable[Job], dag: str) -> list[Job]:
        """Manual runs are left out, unless they are all that the DAG has."""
        return [job for job in jobs if self.cadence[job.dag] or not self.cadence[dag]]

    def _cadence_of(self, dag: Dag) -> Cadence:
        own = frozenset([dag.clock] if dag.clock else [])
        by_assets = self._cadence_when(dag.condition, dag.id) if dag.condition else frozenset()
        return own.union(by_assets, *(self.cadence[job.dag] for job in self.triggers_of(dag.id)))

    def _cadence_when(self, condition: AssetCondition, dag: str) -> Cadence:
        parts = [self._cadence_when(part, dag) for part in condition.parts]
        if condition.kind == "all" and parts:
            # It runs as often as the rarest of them, when the latest of those arrives.
            return min(parts, key=lambda part: (bool(part), len(run_times(part)), -sum(run_times(part))))
        producers = (self.cadence[job.dag] for job in self.producers_for(dag, condition.asset))
        return frozenset([_EVENTS] if condition.is_watched else []).union(*parts, *producers)
