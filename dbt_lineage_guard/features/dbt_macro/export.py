"""`dbt export`: everything that only Python can work out, for the macro to judge dbt's live graph with."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineage_guard.features.check.baseline_file import read_baseline
from dbt_lineage_guard.features.check.checking import all_findings, coverage_of
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.dbt_macro.drift import name_patterns, node_entries
from dbt_lineage_guard.features.dbt_macro.results import DbtFiles
from dbt_lineage_guard.features.dbt_macro.snapshot_file import SNAPSHOT_VERSION, snapshot_text, version_of
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Cause, Finding, finding_id
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.dbt.project_files import SNAPSHOT_NAME
from dbt_lineage_guard.reconciler.causes import cause_id, causes_of
from dbt_lineage_guard.reconciler.decided import adopted_among, is_within, rejected_extents
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.reconcile import need_findings
from dbt_lineage_guard.reconciler.rules import broken_sensor, hidden_ref, rule_of
from dbt_lineage_guard.reconciler.what_if import outcomes_if_read, verdict_class
from dbt_lineage_guard.system.cache import digest
from dbt_lineage_guard.system.files import read_text, relative, write_atomically

_ONLY_DBT = "No DAG folder was found, so the snapshot covers only dbt. If there is one, name it under `airflow.dags`."
_REPLAYED = (
    "id",
    "rule",
    "severity",
    "job",
    "relation",
    "via",
    "writers",
    "timing",
    "message",
    "location",
    "chain",
    "includes",
)


def export_snapshots(loaded: Loaded, *, write: bool, allow_partial: bool) -> DbtFiles:
    root, graphs = loaded.workspace.root, graphs_of(loaded.assembled.pipeline)
    coverage = coverage_of(loaded, graphs)
    failed = [f"{file.location.path} ({file.cause})" for file in coverage.failed_files]
    airflow = loaded.workspace.settings.airflow
    has_schedule = bool(airflow.export or as_tuple(airflow.dags))
    nothing_to_check = coverage.nothing_to_check if has_schedule else None
    incomplete = f"{listed(failed, 3)} failed to load." if failed else nothing_to_check
    incomplete = incomplete or next(iter(coverage.not_production), None)
    if not any(opened.files.folder for opened in loaded.opened):
        raise InputError("there is no dbt project to export into; name one under `dbt` with `project`")
    if incomplete and not allow_partial:
        return DbtFiles((), incomplete=incomplete, warnings=loaded.warnings)
    findings = all_findings(loaded, graphs, coverage, read_decisions(root))
    changed: list[str] = []
    unchanged: list[str] = []
    for opened, lineage in zip(loaded.opened, loaded.assembled.lineages, strict=True):
        if opened.files.folder is None:
            continue
        path = opened.files.folder / (opened.files.document.get("macro-paths") or ["macros"])[0] / SNAPSHOT_NAME
        text = snapshot_text(
            lineage.project.name,
            {"incomplete": incomplete, "has_schedule": has_schedule, **_sections(loaded, lineage, graphs, findings)},
        )
        old = read_text(path) if path.exists() else ""
        if (version_of(old) or 0) > SNAPSHOT_VERSION:
            raise InputError(
                f"{relative(path, root)}: its version is newer than this release writes; upgrade dbt-lineage-guard"
            )
        (unchanged if old == text else changed).append(relative(path, root))
        if write and old != text:
            write_atomically(path, text.encode())
    warnings = loaded.warnings if has_schedule else (*loaded.warnings, _ONLY_DBT)
    return DbtFiles(tuple(changed), tuple(unchanged), warnings=warnings)


def _sections(loaded: Loaded, lineage: DbtLineage, graphs: Graphs, findings: Sequence[Finding]) -> dict[str, Any]:
    root, pipeline = loaded.workspace.root, graphs.pipeline
    reached = graphs.data.with_all_behind(lineage.relations.values())
    own_views = {relation for relation in lineage.relations.values() if relation in pipeline.views}
    views = {view for view in pipeline.views if view in reached or not own_views.isdisjoint(graphs.data.reached(view))}
    checked_first = graphs.data.with_all_behind(name for job in pipeline.jobs.values() for name in job.checks_first)
    tables = {
        behind: digest(verdict_class(behind, checked_first, graphs))[:10]
        for behind in sorted(graphs.data.with_all_behind(views) | reached)
        if behind not in pipeline.views
    }
    patterns = name_patterns(graphs)
    nodes, readers = dict(node_entries(lineage, patterns, graphs)), _view_readers(views, lineage, graphs)
    asking = {
        (job, node["team"]) for node in nodes.values() if not node.get("parents_decide") for job in node.get("jobs", ())
    }
    asking |= {(job, team) for view in views for job, _, team, _ in readers.get(view, ())}
    jobs, verdicts = _verdicts(sorted(asking), tables, loaded, graphs)
    hidden = {
        finding.id: [
            [ref.reader_id, ref.target_id]
            for ref in pipeline.hidden_refs
            if str(ref.relation) == finding.relation and ref.reader_id in finding.includes
        ]
        for finding in findings
        if finding.rule == hidden_ref.RULE.name
    }
    # Not ranked by what lies downstream, which would change the snapshot with every new ref().
    causes = causes_of(findings, graphs)
    return {
        "target": {key: lineage.project.target.get(key) for key in ("name", "database")},
        "findings": list(_replayed(findings, causes, hidden, lineage, graphs)),
        "causes": [{"id": cause.id, "summary": cause.summary, "edit": cause.edit} for cause in causes],
        **_decided(findings, root),
        "name_patterns": patterns,
        "hidden_refs": hidden,
        "nodes": nodes,
        "views": {
            str(view): {
                "label": f"{view.name} ({pipeline.views[view].kind})",
                "reads": list(map(str, pipeline.views[view].reads)),
                "readers": readers.get(view, []),
            }
            for view in graphs.data.with_all_behind(views) & pipeline.views.keys()
        },
        "tables": {str(relation): key for relation, key in tables.items()},
        "classes": {key: {"writers": graphs.data.fillers(relation)} for relation, key in tables.items()},
        "jobs": jobs,
        "verdicts": verdicts,
    }


def _decided(findings: Sequence[Finding], root: Path) -> dict[str, Any]:
    """What rejections and the baseline cover, by id: of today's findings, and of those that a new ref() may bring."""
    decisions, baseline = read_decisions(root), read_baseline(root)
    current = {finding.id for finding in findings}
    until: dict[str, str] = {}
    up_to: dict[str, str] = {}
    for decision in sorted(decisions.values(), key=lambda decision: decision.until or date.max):
        extents = rejected_extents(decision)
        covered = {
            finding.id: extents[finding.shared_id]
            for finding in findings
            if is_within(finding, extents.get(finding.shared_id))
        }
        for key, extent in ({key: extents[key] for key in extents.keys() - current} | covered).items():
            until[key], up_to[key] = (decision.until or date.max).isoformat(), extent.severity
    adopted = {key: entry.severity for key, entry in baseline.items() if key not in current}
    adopted_now = adopted_among(findings, baseline)
    for finding in (finding for finding in findings if finding.id in adopted_now):
        adopted[finding.id] = baseline[finding.id].severity if finding.id in baseline else finding.severity
    return {"rejected_until": until, "rejected_up_to": up_to, "baseline": adopted}


def _view_readers(
    views: set[Relation], lineage: DbtLineage, graphs: Graphs
) -> dict[Relation, list[tuple[JobId, str, str, str]]]:
    """Who reads each view: the job, the name of what reads, its team, and its node's id."""
    ids = {node.name: key for key, node in lineage.project.nodes.items() if node.is_built_here}
    readers: dict[Relation, list[tuple[JobId, str, str, str]]] = {}
    for key, job in graphs.pipeline.jobs.items():
        for read in (read for read in job.reads if read.relation in views):
            readers.setdefault(read.relation, []).append(
                (key, read.node or job.task, read.team or "", ids.get(read.node or "", ""))
            )
    return readers


def _verdicts(
    asking: Sequence[tuple[JobId, str]], tables: Mapping[Relation, str], loaded: Loaded, graphs: Graphs
) -> tuple[dict[str, Any], dict[str, Any]]:
    """For each job and team, the verdict on each class of table, worked out by the rules themselves."""
    examples = list({key: relation for relation, key in tables.items()}.values())
    jobs: dict[str, Any] = {}
    verdicts: dict[str, Any] = {}
    for key, team in asking:
        job, row = graphs.pipeline.jobs[key], {}
        entry = jobs.setdefault(key, {"location": msgspec.to_builtins(job.location), "verdicts": {}})
        for need, found, blame in outcomes_if_read(
            job, team or None, examples, graphs, loaded.workspace.settings.rules
        ):
            if found is None or blame is None:
                sensor_finding = finding_id(broken_sensor.RULE.name, need.broken_sensor, None)
                entry.setdefault("broken_sensors", {})[tables[need.relation]] = sensor_finding
                continue
            verdict = {
                "rule": found.rule,
                "severity": found.severity,
                "timing": found.timing,
                "message": found.message.removeprefix(key).split(found.relation),
                "cause": {"id": cause_id(blame), "summary": blame.summary, "edit": blame.edit or rule_of(found).fix},
            }
            row[tables[need.relation]] = name = digest(verdict)[:10]
            verdicts[name] = verdict
        entry["verdicts"][team] = dict(sorted(row.items()))
    return jobs, verdicts


def _replayed(
    findings: Sequence[Finding],
    causes: Sequence[Cause],
    hidden: Mapping[str, list[list[str]]],
    lineage: DbtLineage,
    graphs: Graphs,
) -> Iterator[dict[str, Any]]:
    """The findings, each with its cause, and with the dbt nodes that it is about for the `models` argument."""
    own = {key: node for key, node in lineage.project.nodes.items() if node.is_built_here}
    by_name = {node.name: key for key, node in own.items()} | {str(lineage.relations[key]): key for key in own}
    ways = {(need.job.id, str(need.relation)): need.reads for need in graphs.needs}
    of_needs = {finding.id for finding in need_findings(graphs)}
    cause_ids = {key: cause.id for cause in causes for key in cause.findings}
    for finding in findings:
        reads = ways.get((finding.job, finding.relation), ()) if finding.job and finding.relation else ()
        names = {*finding.chain[:1], *(name for way in reads for name in (way.read.node or "", *map(str, way.via)))}
        nodes = {by_name[name] for name in names if name in by_name} | {
            reader for reader, _ in hidden.get(finding.id, ())
        }
        fields = msgspec.to_builtins(finding)
        more = {"nodes": sorted(nodes), "is_need": finding.id in of_needs, "cause_id": cause_ids[finding.id]}
        yield {**{key: fields[key] for key in _REPLAYED}, **more}
