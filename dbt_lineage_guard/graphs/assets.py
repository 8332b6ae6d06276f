"""Finds the asset conditions that nothing loaded can meet, and what was probably meant."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag

_NEARLY_THE_SAME = 0.85


class AssetFault(NamedTuple):
    dag: str
    asset: Asset
    # An error if a near match shows the mistake. Otherwise something outside the repository may emit the asset.
    severity: Literal["error", "warning"]
    # A clause that says why the condition is never met.
    reason: str
    # The asset that is emitted in its place, and the jobs that were meant to emit it.
    meant: Asset | None = None
    producers: tuple[JobId, ...] = ()


def asset_faults(pipeline: Pipeline, starts: Starts) -> list[AssetFault]:
    """A fault for each asset that keeps a DAG's condition from ever being met."""
    return [
        fault
        for dag in pipeline.dags.values()
        if dag.condition and not dag.ended
        for fault in _faults(dag.condition, dag, pipeline, starts)
    ]


def _faults(condition: AssetCondition, dag: Dag, pipeline: Pipeline, starts: Starts) -> list[AssetFault]:
    if condition.kind == "asset":
        asset = None if condition.is_watched else condition.asset
        fault = _fault(asset, dag, pipeline, starts) if asset else None
        return [fault] if fault else []
    parts = [_faults(part, dag, pipeline, starts) for part in condition.parts]
    if condition.kind == "any" and not all(parts):
        return []
    return [fault for part in parts for fault in part]


def _fault(asset: Asset, dag: Dag, pipeline: Pipeline, starts: Starts) -> AssetFault | None:
    waits = f"it waits for {_shown(asset)}"
    if heard := starts.producers_for(dag.id, asset):
        idle = [why for job in heard if (why := _why_idle(job, pipeline, starts))]
        if len(idle) < len(heard):
            return None
        return AssetFault(dag.id, asset, "warning", f"{waits}, but {idle[0]}", producers=_ids(heard))
    if unheard := starts.producers_of(asset):
        theirs, ours = ("without", "with") if dag.partitioned else ("with", "without")
        reason = f"{waits} {ours} a partition key, but {unheard[0].id} emits it {theirs} one"
        return AssetFault(dag.id, asset, "error", reason, producers=_ids(unheard))
    for job in pipeline.jobs.values():
        for withheld in (withheld for withheld in job.withheld_assets if withheld.asset == asset):
            reason = f"{waits}, but {job.id}, which builds that table, {withheld.reason}"
            return AssetFault(dag.id, asset, "error", reason, withheld.emitted_instead, (job.id,))
    if meant := max(_near_matches(asset, dag, pipeline), key=lambda pair: pair[0], default=(0, None))[1]:
        producers = starts.producers_of(meant)
        ours, theirs = (_shown(one, in_full=_shown(asset) == _shown(meant)) for one in (asset, meant))
        reason = f"it waits for {ours}, which no task emits. {producers[0].id} emits {theirs}"
        return AssetFault(dag.id, asset, "error", reason, meant, _ids(producers))
    if not asset.is_alias and any(job.has_unknown_outlets for job in pipeline.jobs.values()):
        return None
    return AssetFault(dag.id, asset, "warning", f"{waits}, which no task that was loaded emits")


def _why_idle(job: Job, pipeline: Pipeline, starts: Starts) -> str | None:
    dag = pipeline.dags[job.dag]
    if dag.paused:
        return f"{dag.id}, which emits it, is paused"
    if dag.ended and not starts.cadence[dag.id]:
        return f"{dag.id}, which emits it, has had no runs since its end_date, {dag.ended}"
    return None


def _near_matches(asset: Asset, dag: Dag, pipeline: Pipeline) -> Iterator[tuple[float, Asset]]:
    """The emitted assets that look like it, each with how much. The DAG's own, and those it awaits, are not meant."""
    awaited = dag.condition.assets if dag.condition else []
    emitted = dict.fromkeys(outlet for job in pipeline.jobs.values() if job.dag != dag.id for outlet in job.outlets)
    for outlet in emitted:
        if not any(map(outlet.is_same_as, awaited)):
            likeness = max(_likeness(ours, theirs) for ours in _keys(asset) for theirs in _keys(outlet))
            if likeness >= _NEARLY_THE_SAME:
                yield likeness, outlet


def _keys(asset: Asset) -> set[str]:
    return {asset.name, asset.uri} - {""}


def _likeness(first: str, second: str) -> float:
    """1 for two spellings of the same words. The words that they share at the start say nothing about the rest."""
    ours, theirs = (re.findall(r"[^/.:]+", key.lower()) for key in (first, second))
    if len(ours) != len(theirs):
        # One of them may leave out a port, a scheme or an extension.
        shorter, longer = sorted((ours, theirs), key=len)
        rest = iter(longer)
        is_within = len(longer) - len(shorter) == 1 and all(word in rest for word in shorter)
        return _NEARLY_THE_SAME if is_within and len(shorter) > 1 and shorter[-1] == longer[-1] else 0
    different = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(different) != 1:
        return float(not different)
    one, other = (re.sub(r"[\W_]", "", word) for word in different[0])
    is_numbered_apart = re.findall(r"\d+", one) != re.findall(r"\d+", other)
    return 0 if is_numbered_apart else SequenceMatcher(None, one, other).ratio()


def _shown(asset: Asset, *, in_full: bool = False) -> str:
    kind = "alias" if asset.is_alias else "asset"
    if in_full and asset.name and asset.uri:
        return f"the {kind} {asset.name} with the URI {asset.uri}"
    return f"the {kind} {asset.name or asset.uri}"


def _ids(jobs: list[Job]) -> tuple[JobId, ...]:
    return tuple(job.id for job in jobs)
