"""`dbt export`: everything that only Python can work out, for the macro to judge dbt's live graph with."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from hashlib import md5
from typing import Any

import msgspec

from dbt_lineage_guard.features.check.baseline_file import read_baseline
from dbt_lineage_guard.features.check.checking import all_findings, coverage_of
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.dbt_macro.results import DbtFiles
from dbt_lineage_guard.features.dbt_macro.snapshot_file import SNAPSHOT_VERSION, snapshot_text, version_of
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.dbt.project_files import SNAPSHOT_NAME
from dbt_lineage_guard.reconciler.comparison import subject_of
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.rules import hidden_ref
from dbt_lineage_guard.reconciler.what_if import findings_if_read, verdict_class
from dbt_lineage_guard.system.cache import digest
from dbt_lineage_guard.system.files import read_text, relative, write_atomically

_REPLAYED = ("id", "rule", "severity", "job", "relation", "via", "writers", "timing", "message", "location", "chain")


def export_snapshots(loaded: Loaded, *, write: bool, allow_partial: bool) -> DbtFiles:
    root, graphs = loaded.workspace.root, graphs_of(loaded.assembled.pipeline)
    coverage = coverage_of(loaded, graphs)
    failed = [f"{file.location.path} ({file.cause})" for file in coverage.failed_files]
    incomplete = f"{listed(failed, 3)} failed to load." if failed else coverage.nothing_to_check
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
            lineage.project.name, {"incomplete": incomplete, **_sections(loaded, lineage, graphs, findings)}
        )
        old = read_text(path) if path.exists() else ""
        if (version_of(old) or 0) > SNAPSHOT_VERSION:
            raise InputError(
                f"{relative(path, root)}: its version is newer than this release writes; upgrade dbt-lineage-guard"
            )
        (unchanged if old == text else changed).append(relative(path, root))
        if write and old != text:
            write_atomically(path, text.encode())
    return DbtFiles(tuple(changed), tuple(unchanged), warnings=loaded.warnings)


def _sections(loaded: Loaded, lineage: DbtLineage, graphs: Graphs, findings: Sequence[Finding]) -> dict[str, Any]:
    root, pipeline = loaded.workspace.root, graphs.pipeline
    reached = graphs.data.with_all_behind(lineage.relations.values())
    own_views = {relation for relation in lineage.relations.values() if relation in pipeline.views}
    views = {view for view in pipeline.views if view in reached or not own_views.isdisjoint(graphs.data.reached(view))}
    tables = {
        behind: digest(verdict_class(behind, graphs))[:10]
        for behind in sorted(graphs.data.with_all_behind(views) | reached)
        if behind not in pipeline.views
    }
    nodes, readers = dict(_nodes(lineage, graphs)), _view_readers(views, lineage, graphs)
    asking = {
        (job, node["team"]) for node in nodes.values() if not node.get("parents_decide") for job in node.get("jobs", ())
    }
    asking |= {(job, team) for view in views for job, _, team, _ in readers.get(view, ())}
    jobs, verdicts = _verdicts(sorted(asking), tables, loaded, graphs)
    rejections = sorted(
        (decision.until or date.max, decision.findings)
        for decision in read_decisions(root).values()
        if decision.decision == "rejected"
    )
    hidden = {
        finding.id: [
            [ref.reader_id, ref.target_id]
            for ref in pipeline.hidden_refs
            if str(ref.relation) == finding.relation
            and (finding.job is None or ref.reader_id in pipeline.jobs[finding.job].dbt_nodes)
        ]
        for finding in findings
        if finding.rule == hidden_ref.RULE.name
    }
    return {
        "findings": list(_replayed(findings, hidden, lineage, graphs)),
        "rejected_until": {key: until.isoformat() for until, keys in rejections for key in keys},
        "baseline": {key: entry.severity for key, entry in read_baseline(root).items()},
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
        "classes": {key: {"writers": graphs.data.writers(relation)} for relation, key in tables.items()},
        "jobs": jobs,
        "verdicts": verdicts,
    }


def _nodes(lineage: DbtLineage, graphs: Graphs) -> Iterator[tuple[str, dict[str, Any]]]:
    builders: dict[str, list[str]] = {}
    for key, job in graphs.pipeline.jobs.items():
        for node_id in job.dbt_nodes:
            builders.setdefault(node_id, []).append(key)
    built = {
        lineage.relations[key]
        for key, node in lineage.project.nodes.items()
        if node.is_built_here and node.kind != "seed"
    }
    for key, relation in lineage.relations.items():
        node = lineage.project.nodes[key]
        flags = {
            "parents_decide": key in lineage.selector.parents_decide,
            "children_decide": key in lineage.selector.children_decide,
            "is_a_model": node.kind == "source" and relation in built,
        }
        entry: dict[str, Any] = {"relation": str(relation), **{name: True for name, is_set in flags.items() if is_set}}
        if node.is_built_here:
            # dbt's own checksum differs between its versions.
            code = md5(node.raw_code.replace("\r\n", "\n").strip().encode(), usedforsecurity=False).hexdigest()[:10]
            shape = "|".join(
                [node.materialized, ".".join(node.fqn), ",".join(sorted(node.tags)), node.config.get("group") or ""]
            )
            entry |= {
                "code": code,
                "shape": shape,
                "parents": node.parents,
                "team": lineage.team_of(node) or "",
                "jobs": builders.get(key, []),
            }
        yield key, entry


def _view_readers(
    views: set[Relation], lineage: DbtLineage, graphs: Graphs
) -> dict[Relation, list[tuple[JobId, str, str, str]]]:
    """(job, the name of what reads, its team, its node's id)"""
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
    class_of = {str(relation): tables[relation] for relation in examples}
    jobs: dict[str, Any] = {}
    verdicts: dict[str, Any] = {}
    for key, team in asking:
        job, row = graphs.pipeline.jobs[key], {}
        for found in findings_if_read(job, team or None, examples, graphs, loaded.workspace.settings.rules):
            words = found.message.removeprefix(key).split(found.relation)
            verdict = {"rule": found.rule, "severity": found.severity, "timing": found.timing, "message": words}
            row[class_of[found.relation or ""]] = name = digest(verdict)[:10]
            verdicts[name] = verdict
        entry = jobs.setdefault(key, {"location": msgspec.to_builtins(job.location), "verdicts": {}})
        entry["verdicts"][team] = dict(sorted(row.items()))
    return jobs, verdicts


def _replayed(
    findings: Sequence[Finding], hidden: Mapping[str, list[list[str]]], lineage: DbtLineage, graphs: Graphs
) -> Iterator[dict[str, Any]]:
    """Each with the dbt nodes that it is about, for the macro's `models` argument."""
    own = {key: node for key, node in lineage.project.nodes.items() if node.is_built_here}
    by_name = {node.name: key for key, node in own.items()} | {str(lineage.relations[key]): key for key in own}
    ways = {(need.job.id, str(need.relation)): need.reads for need in graphs.needs}
    unmet = {(need.job.id, str(need.relation)) for need in graphs.needs if not need.is_met}
    for finding in findings:
        reads = ways.get((finding.job, finding.relation), ()) if finding.job and finding.relation else ()
        names = {*finding.chain[:1], *(name for way in reads for name in (way.read.node or "", *map(str, way.via)))}
        nodes = {by_name[name] for name in names if name in by_name} | {
            reader for reader, _ in hidden.get(finding.id, ())
        }
        fields = msgspec.to_builtins(finding)
        is_need = subject_of(finding)[0] == "need" and (finding.job, finding.relation) in unmet
        yield {**{key: fields[key] for key in _REPLAYED}, "nodes": sorted(nodes), "is_need": is_need}
