"""Reads the run records, and condenses them together with the observed file."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.evidence import Evidence
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.observations import Observations, SeenDuration, SeenNeed
from dbt_lineage_guard.model.runs import Intake, NodeRun, SourceCheck, day_of
from dbt_lineage_guard.model.settings import CONFIG_NAME, Workspace
from dbt_lineage_guard.project.observations.attribution import Attribution, homes_of
from dbt_lineage_guard.project.observations.joining import with_observations, with_what_the_code_shows
from dbt_lineage_guard.project.observations.observed_file import merged, read_observed
from dbt_lineage_guard.project.observations.recorded_runs import RunLengths, usual_length, usual_seconds
from dbt_lineage_guard.project.observations.stale_reads import auditable_needs, record_of
from dbt_lineage_guard.project.pipeline import Assembled
from dbt_lineage_guard.readers.runs.dbt_results import dbt_results
from dbt_lineage_guard.readers.runs.openlineage import executions
from dbt_lineage_guard.readers.runs.query_history import queries
from dbt_lineage_guard.readers.runs.streams import files_matching, record_files
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.readers.runs.task_runs import task_runs
from dbt_lineage_guard.readers.runs.timeline import Timeline
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.system.cache import Cache, digest, in_order
from dbt_lineage_guard.system.files import changed_since
from dbt_lineage_guard.system.programs import Progress
from dbt_lineage_guard.system.scratch import scratch_database

# How the warning starts that `audit` and `observe` replace with their own full list.
OF_NO_USE = "Some run records were of no use"
_COARSEST_FILE_TIME = 2


class Recorded(NamedTuple):
    observations: Observations
    intake: Intake
    warnings: list[str]


def read_records(
    workspace: Workspace,
    assembled: Assembled,
    evidence: Mapping[JobId, Evidence],
    progress: Progress,
    cache: Cache,
) -> Recorded:
    """`assembled` is the code alone."""
    started, files = time.time(), record_files(workspace)
    key = _key(files, workspace, assembled, evidence)
    recorded = cache.get("records", key, Recorded)
    if recorded is None:
        recorded = _condensed(workspace, assembled, evidence, progress)
        # A file's times are coarse, so one that has only just changed may change again unseen.
        if not any(changed_since(path, started - _COARSEST_FILE_TIME) for path in files):
            cache.put("records", key, recorded)
    return recorded


def _key(files: Sequence[Path], workspace: Workspace, assembled: Assembled, evidence: Mapping[JobId, Evidence]) -> str:
    """Records can be too large to be worth a digest, so their sizes and times stand for them."""
    pipeline, homes = assembled.pipeline, homes_of(evidence, assembled.namespaces)
    nodes = [
        (key, relation, lineage.body_reads(lineage.project.nodes[key]))
        for lineage in assembled.lineages
        for key, relation in lineage.relations.items()
    ]
    states = [(path, (s := path.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for path in files]
    parts = (pipeline.dags, pipeline.jobs, list(pipeline.views.items()), list(pipeline.tables.items()))
    ids = [sorted(lineage.project.nodes) for lineage in assembled.lineages]
    return digest(states, in_order(workspace.settings), parts, homes, nodes, ids)


def _condensed(
    workspace: Workspace, assembled: Assembled, evidence: Mapping[JobId, Evidence], progress: Progress
) -> Recorded:
    runs, tally = workspace.settings.runs, Tally(workspace.root)
    stored = read_observed(workspace.path(runs.observed))
    with scratch_database() as database:
        timeline = Timeline(database)
        attribution = Attribution(assembled, evidence, timeline, tally)
        results = _read_into(attribution, workspace, tally, progress)
        sightings = attribution.sightings
        sightings.saw_day(stored.newest)
        for job, count in timeline.settle(sightings.earliest).items():
            tally.note("expired", job, count)
        usual = ((job, usual_seconds(timeline.runs_of(job))) for job in timeline.jobs)
        durations = (*_durations(usual), *_node_durations(results))
        seen = merged(stored, replace(sightings.observations(), durations=durations))
        seen = with_what_the_code_shows(seen, assembled.pipeline)
        if tally.records:
            progress("Auditing the recorded runs")
            needs = tuple(_needs(seen, assembled, workspace, timeline))
            seen = merged(seen, Observations(needs=needs))
    intake = tally.intake(seen.newest)
    return Recorded(seen, intake, list(_warnings(workspace, intake, has_observed_file=stored.newest is not None)))


def node_seconds(workspace: Workspace) -> dict[str, float]:
    """How long each dbt node usually takes. This needs no DAGs."""
    stored = read_observed(workspace.path(workspace.settings.runs.observed))
    durations = tuple(_node_durations(dbt_results(workspace, Tally(workspace.root))))
    newest = max((duration.last_seen for duration in durations), default=None)
    seen = merged(stored, Observations(newest=newest, durations=durations))
    return {duration.of: duration.seconds for duration in seen.durations if ":" not in duration.of}


def _read_into(
    attribution: Attribution, workspace: Workspace, tally: Tally, progress: Progress
) -> list[NodeRun | SourceCheck]:
    """The jobs' own runs come first, since they decide whose a dbt node's run is."""
    progress("Reading the run records")
    events = files_matching(workspace.settings.runs.openlineage, workspace)
    for execution in executions(events, attribution.dialects, tally, progress):
        attribution.add_execution(execution)
    for job, run in task_runs(workspace, tally):
        attribution.add_try(JobId(job), run)
    for query in queries(workspace, tally):
        attribution.add_query(query)
        tally.report(progress)
    results = list(dbt_results(workspace, tally))
    for result in results:
        attribution.add_dbt_result(result)
    return results


def _node_durations(results: Iterable[NodeRun | SourceCheck]) -> Iterator[SeenDuration]:
    spans: dict[str, list[tuple[float, float]]] = {}
    for result in results:
        if isinstance(result, NodeRun):
            spans.setdefault(result.node, []).append((result.end, result.seconds))
    return _durations((node, usual_length(own)) for node, own in spans.items())


def _durations(usual: Iterable[tuple[str, RunLengths | None]]) -> Iterator[SeenDuration]:
    for key, lengths in usual:
        if lengths:
            slow = lengths.slow if lengths.slow > lengths.usual else None
            yield SeenDuration(key, lengths.usual, slow, last_seen=day_of(lengths.last_end))


def _needs(seen: Observations, assembled: Assembled, workspace: Workspace, timeline: Timeline) -> Iterator[SeenNeed]:
    graphs = graphs_of(with_observations(assembled.pipeline, seen, workspace.settings, assembled.namespaces))
    on_file = {need.key for need in seen.needs}
    for need in auditable_needs(graphs):
        record = record_of(need, graphs, timeline)
        if record and seen.newest and (record.runs or (need.job.id, need.relation) not in on_file):
            yield SeenNeed(need.job.id, need.relation, record, last_seen=record.last_day or seen.newest)


def _warnings(workspace: Workspace, intake: Intake, *, has_observed_file: bool) -> Iterator[str]:
    # Before a merge the records are meant to be absent, and the observed file stands for them.
    if intake.files or not has_observed_file:
        for pattern in workspace.settings.runs.patterns:
            if not files_matching(pattern, workspace):
                yield f"{CONFIG_NAME}: {pattern!r} under `runs` matches no file."
    if lost := [oddity for oddity in intake.oddities if oddity.kind in ("cut-off", "unknown-job")]:
        counts = "; ".join(f"{oddity.count:,} {oddity.kind}, such as {oddity.examples[0]}" for oddity in lost)
        yield f"{OF_NO_USE}: {counts}. `lineage-guard audit` lists more."
