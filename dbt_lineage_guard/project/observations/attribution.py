"""Gives each run record to its job, and turns its names into relations."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from dbt_lineage_guard.graphs.data import DataGraph
from dbt_lineage_guard.model.evidence import Evidence, Place, SqlUse, TableUse
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Name, Namespace, Relation, parse_name
from dbt_lineage_guard.model.runs import FILES, Dataset, Execution, NodeRun, Query, SourceCheck, Touched, Try
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.observations.recorded_names import RecordedNames
from dbt_lineage_guard.project.observations.sightings import Sightings, Use
from dbt_lineage_guard.project.pipeline import Assembled
from dbt_lineage_guard.readers.runs.statements import Statements, temporary_tables
from dbt_lineage_guard.readers.runs.tags import Claim, Tags
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.readers.runs.timeline import Timeline, Touch

# Most of a history is people's selects, which need not be parsed.
_MAY_WRITE = re.compile(r"\b(alter|copy|create|delete|insert|into|load|merge|refresh|truncate|update)\b", re.IGNORECASE)
_ONLY_DEFINES = re.compile(r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*(?:alter|create|drop)\b", re.IGNORECASE)


class Attribution:
    def __init__(
        self, assembled: Assembled, evidence: Mapping[JobId, Evidence], timeline: Timeline, tally: Tally
    ) -> None:
        self.sightings = Sightings()
        self._pipeline, self._timeline, self._tally = assembled.pipeline, timeline, tally
        self._names, self._statements = RecordedNames(assembled.pipeline), Statements()
        self._data = DataGraph(assembled.pipeline)
        self._namespace_of = lru_cache(maxsize=1_000)(assembled.namespaces.of)
        self._use_of = lru_cache(maxsize=2_000)(self._use_in_events)
        self._homes = homes_of(evidence, assembled.namespaces)
        self._lineages = {node: lineage for lineage in assembled.lineages for node in lineage.project.nodes}
        self._of_dbt = {relation for lineage in assembled.lineages for relation in lineage.relations.values()}
        self._tags = Tags(self._pipeline.jobs, self._lineages)
        self._builders: dict[str, list[JobId]] = {}
        for key, job in self._pipeline.jobs.items():
            for node in job.dbt_nodes:
                self._builders.setdefault(node, []).append(key)

    @property
    def dialects(self) -> dict[JobId, str]:
        return {job: namespace.dialect for job, namespace in self._homes.items()}

    def add_try(self, job: JobId, run: Try) -> None:
        self.sightings.saw_time(run.end or run.start)
        if job in self._pipeline.jobs:
            self._timeline.add_try(job, run)
        else:
            self._tally.note("unknown-job", job)

    def add_execution(self, execution: Execution) -> None:
        job, run, time = execution.job, execution.run, execution.time
        use = self._use_of(execution.touched, self._homes.get(job) if job else None)
        self.sightings.saw_time(time)
        if job is None:
            self._tally.note("unknown-job", execution.name)
            if run.state == "success":
                self._add_outsider(execution.name, use, time)
            return
        if execution.kind == "task" and self._pipeline.jobs[job].dbt_verbs:
            use = self._as_its_nodes_read(use)
        if run.state == "unknown":
            self._tally.note("unfinished", execution.name)
        if use.doubt:
            self._tally.note("unreadable-sql", execution.name)
        self.sightings.saw_job(job, use, "openlineage", time, succeeded=run.state == "success")
        if execution.kind in ("task", "declared"):
            self._timeline.add_try(job, run)
        elif run.state == "success" and run.start and run.start < time:  # A hook's query bears the time of its report.
            self._add_touches(job, use, Touch(run.start, time))
        # Rows come from somewhere, so outputs with no input and no SQL are only part of what it did.
        shows_sources = execution.kind != "declared" and (use.reads or not use.writes)
        says_enough = shows_sources or any(touched.has_sql for touched in execution.touched)
        if run.state == "success" and execution.touched and says_enough:
            self.sightings.saw_all_of(job, time, only_hooks=execution.kind == "query")

    def add_query(self, query: Query) -> None:
        claim, succeeded = self._tags.claim_of(query), query.succeeded is not False
        self.sightings.saw_time(query.end)
        if claim.node and not claim.node.startswith(("model.", "snapshot.", "seed.", "operation.")):
            return  # Tests and checks of freshness need no wait.
        is_of_interest = claim.job or (succeeded and (query.destination or _MAY_WRITE.search(query.text)))
        use = self._use_in_query(query, claim.job) if is_of_interest else Use()
        jobs = [claim.job] if claim.job else self._builders_of(claim, use)
        for job in jobs:
            self.sightings.saw_job(job, use, "query-history", query.end, succeeded=succeeded)
        if not jobs:
            if claim.unknown_job:
                self._tally.note("unknown-job", claim.unknown_job)
            elif not claim.node:
                self._tally.note("unattributed", str(query.location))
            self._add_outsider(claim.unknown_job or query.user or "an unnamed user", use, query.end)
        for job in self._timed(jobs):
            self._add_touches(job, use, Touch(query.start, query.end, claim.run_id, succeeded))
        if jobs and succeeded:
            if use.doubt:
                self._tally.note("unreadable-sql", str(query.location))
            if claim.job and (use.reads or use.writes or use.views):
                self.sightings.saw_all_of(claim.job, query.end, only_hooks=False)

    def add_dbt_result(self, result: NodeRun | SourceCheck) -> None:
        lineage = self._lineages.get(result.node)
        self.sightings.saw_time(result.end if isinstance(result, NodeRun) else result.checked)
        if lineage is None:
            self._tally.note("unknown-job", result.node)
        elif result.node not in lineage.relations:
            return
        elif isinstance(result, SourceCheck):
            self._timeline.checks.setdefault(lineage.relations[result.node], []).append(result)
        elif not (node := lineage.project.nodes[result.node]).holds_no_data:
            reads = frozenset(read.relation for read in lineage.body_reads(node))
            for job in self._timed(self._builders.get(node.id, [])):
                self._add_touches(
                    job, Use(reads, frozenset([lineage.relations[node.id]])), Touch(result.start, result.end)
                )

    def _as_its_nodes_read(self, use: Use) -> Use:
        """Cosmos pools the parents of all its nodes, views and tests included, and gives only the last one's SQL."""
        built = [self._pipeline.tables.get(relation, Table()).node or "" for relation in use.writes]
        if not built or not all(key in self._lineages for key in built):
            return use
        nodes = [(self._lineages[key], self._lineages[key].project.nodes[key]) for key in built]
        reads = {read.relation for lineage, node in nodes for read in lineage.body_reads(node)}
        if unread := sorted(unknown.reason for lineage, node in nodes for unknown in lineage.body_unknown(node)):
            return use._replace(reads=use.reads | reads, doubt=use.doubt or (unread[0] if len(nodes) > 1 else None))
        return use._replace(reads=(use.reads - self._of_dbt) | reads)

    def _builders_of(self, claim: Claim, use: Use) -> list[JobId]:
        """dbt's comment is the same on a developer's machine, so the query must use production's tables."""
        lineage = self._lineages.get(claim.node or "")
        if lineage is None or claim.unknown_job or claim.node not in lineage.relations:
            return []
        is_production = lineage.relations[claim.node] in use.writes
        if use.temporary and not use.writes:
            # An incremental model selects into a temporary table, so there only its parents can tell.
            parents = self._data.with_all_behind(
                read.relation for read in lineage.body_reads(lineage.project.nodes[claim.node])
            )
            names = {parent.name for parent in parents}
            is_production = bool(use.reads & parents) and all(read.name not in names for read in use.reads - parents)
        return self._builders.get(claim.node, []) if is_production else []

    def _timed(self, jobs: list[JobId]) -> list[JobId]:
        """Of several jobs that build a node, only the times of their own runs can tell which one did."""
        return jobs if len(jobs) == 1 else [job for job in jobs if job in self._timeline.jobs]

    def _add_touches(self, job: JobId, use: Use, touch: Touch) -> None:
        for relation in use.reads - use.writes:
            self._timeline.add_touch(job, relation, "read", touch)
        for relation in use.writes:
            self._timeline.add_touch(job, relation, "write", touch)

    def _add_outsider(self, name: str, use: Use, time: float) -> None:
        self.sightings.saw_outsider(name, use, time)
        for relation in use.writes.intersection(self._pipeline.tables):
            self._timeline.add_touch(None, relation, "write", Touch(time, time))

    def _use_in_events(self, touched: tuple[Touched, ...], home: Namespace | None) -> Use:
        def relations(datasets: Iterable[Dataset], of: Touched) -> list[Relation]:
            found = []
            for dataset in datasets:
                if dataset.dialect == FILES:
                    found.append(Relation(dataset.name[0], "", dataset.name[1]))
                    continue
                namespace = home or self._namespace_of(Place())
                if dataset.dialect not in ("", namespace.dialect):
                    namespace = self._namespace_of(Place(dialect=dataset.dialect))
                found += self._names.relations([dataset.name], namespace, is_folded=of.has_sql)
            return found

        reads = frozenset(relation for part in touched for relation in relations(part.inputs, part))
        writes = frozenset(relation for part in touched for relation in relations(part.outputs, part))
        views = tuple(
            (relation, tuple(relations(behind, part)))
            for part in touched
            for view, *behind in part.views
            for relation in relations([view], part)
        )
        temporary = tuple(name for part in touched for name in part.temporary)
        return self._without_views(
            Use(reads, writes, views, temporary, next((t.doubt for t in touched if t.doubt), None))
        )

    def _use_in_query(self, query: Query, job: JobId | None) -> Use:
        namespace, home = self._namespace_of(query.place), self._homes.get(job) if job else None
        if home and not (query.place.connection or query.place.schema) and home.database == namespace.database:
            namespace = home  # Only its connection knows its default schema.
        script = self._statements.read(query.text, namespace.dialect)

        def relations(names: Iterable[Name]) -> list[Relation]:
            return self._names.relations(names, namespace, is_folded=True)

        # BigQuery also names as its destination a table that a statement only defines, alters or drops.
        fills = query.destination and not _ONLY_DEFINES.match(query.text)
        destination = [parse_name(query.destination or "", namespace.dialect)] if fills else []
        views = tuple((name, tuple(relations(view.reads))) for view in script.views for name in relations([view.name]))
        reads, writes = frozenset(relations(script.reads)), frozenset(relations([*script.writes, *destination]))
        doubt = script.unknown[0].reason if script.unknown else None
        if query.destination and not query.text.strip():
            doubt = "a copy or a load does not name its source"
        return self._without_views(Use(reads, writes, views, temporary_tables(query.text), doubt))

    def _without_views(self, use: Use) -> Use:
        """Making a view moves no data, though producers list it as an output and what it selects as inputs."""
        made = {view for view, _ in use.views} | (use.writes & self._pipeline.views.keys())
        is_only_views = use.writes and use.writes <= made
        return use._replace(reads=frozenset() if is_only_views else use.reads, writes=use.writes - made)


def homes_of(evidence: Mapping[JobId, Evidence], namespaces: Namespaces) -> dict[JobId, Namespace]:
    """Where each job's names lead when a record does not say: to the first connection that its code names."""
    return {
        job: namespaces.of(
            next((clue.place for clue in job_evidence.clues if isinstance(clue, (SqlUse, TableUse))), Place())
        )
        for job, job_evidence in evidence.items()
    }
