"""A report for a user who may read only some DAGs.

It is built up from what they may see, field by field, rather than by deleting. So a field that a later version adds
stays out. A job of another DAG that touches theirs becomes a numbered stand-in.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from dbt_lineage_guard.page.masked_findings import masked_causes, masked_findings
from dbt_lineage_guard.page.masked_flows import MaskedDelays, masked_flows
from dbt_lineage_guard.page.reading import Json, picked, picked_if_there
from dbt_lineage_guard.page.visibility import HIDDEN_DAG, UserVisibility

_WITHHELD = "the reason names a DAG that you may not read"
_NOT_PRODUCTION = "Someone who may read every DAG can see why."


def masked(report: Json, readable: Collection[str]) -> Json:
    visibility = UserVisibility(report, readable)
    findings, fixes = masked_findings(report, visibility)
    reads = list(_reads(report, visibility))
    edges = [
        {"before": visibility.job(edge["before"]), "after": visibility.job(edge["after"]), "kind": edge["kind"]}
        for edge in report["edges"]
        if edge["before"] in visibility.jobs or edge["after"] in visibility.jobs
    ]
    stand_ins, delays = _stand_ins(visibility, [*reads, *findings.values()]), MaskedDelays(report, visibility)
    jobs = [_job(job, visibility) | {"delay": delays.position_for(job)} for job in visibility.jobs.values()]
    tables = [
        _table(table, visibility) | {"delay": delays.position_for(table)}
        for table in report["tables"]
        if table["name"] in visibility.tables
    ]
    causes = {"causes": masked_causes(report, findings, visibility)} if "causes" in report else {}
    return picked(report, "format format_version created_at airflow rules has_relationships") | {
        "is_masked": True,
        "airflow_url": None,
        "coverage": _coverage(report, jobs, visibility),
        "warnings": [],
        "findings": list(findings.values()),
        **causes,
        "fixes": fixes,
        "dags": [
            picked(dag, "id clock started_by paused location") | picked_if_there(dag, "starts")
            for dag in report["dags"]
            if dag["id"] in visibility.dags
        ],
        "jobs": [*jobs, *stand_ins],
        "edges": edges,
        "tables": tables,
        "reads": reads,
        "flows": masked_flows(report, visibility, stand_ins),
        "delays": delays.shown,
        "plans": [
            picked(plan, "graph dag unit finish critical_path nodes cycles")
            for plan in report["plans"]
            if plan["dag"] in visibility.dags
        ],
        "relationships": list(_relationships(report, visibility)),
    }


def _job(job: Json, visibility: UserVisibility) -> Json:
    reasons = (reason if visibility.may_read(reason) else _WITHHELD for reason in job["unknown"])
    return picked(job, "id dag operator role team location lineage reads writes defines checks seconds") | {
        "unknown": list(dict.fromkeys(reasons)),
        "names_dags": [dag for dag in job["names_dags"] if dag in visibility.dags],
    }


def _stand_ins(visibility: UserVisibility, reads: list[Json]) -> list[Json]:
    """The jobs that stand for hidden ones. They read and write only what the shown reads and findings say."""
    uses: dict[str, dict[str, set[str]]] = {
        key: {"reads": set(), "writes": set()} for key in visibility.stand_ins.values()
    }
    for read in (read for read in reads if read["relation"]):
        own_access = "writes" if read.get("rule") == "write-race" else "reads"
        for key, access in ((read["job"], own_access), *((writer, "writes") for writer in read["writers"])):
            if key in uses:
                uses[key][access].add(read["relation"])
    return [
        {"id": key, "dag": HIDDEN_DAG, "operator": "", "role": "work", "lineage": "none"}
        | {access: sorted(names) for access, names in used.items()}
        | dict.fromkeys(("team", "location", "seconds"))
        | {name: [] for name in ("unknown", "defines", "checks", "names_dags")}
        for key, used in uses.items()
    ]


def _table(table: Json, visibility: UserVisibility) -> Json:
    """The table, with its file only if they build it: the file of another's view may be a DAG's."""
    return picked(table, "name kind team model source") | {
        "location": table["location"] if table["name"] in visibility.built else None,
        "same_as": [name for name in table["same_as"] if name in visibility.tables],
    }


def _reads(report: Json, visibility: UserVisibility) -> Iterator[Json]:
    for read in report["reads"]:
        is_own = read["job"] in visibility.jobs
        writers = [writer for writer in read["writers"] if is_own or writer in visibility.jobs]
        if writers and read["relation"] in visibility.tables:
            yield picked(read, "relation declared") | {
                "job": visibility.job(read["job"]),
                "writers": visibility.all_jobs(writers),
                "team": read["team"] if is_own else None,
                "relation_team": visibility.team_of(read["relation"], read["relation_team"], read["writers"]),
            }


def _coverage(report: Json, jobs: list[Json], visibility: UserVisibility) -> Json:
    """The counts for their jobs. A failed file is not named, since it is not known whose DAG it holds."""
    lineages = Counter(job["lineage"] for job in jobs)
    is_empty = visibility.dags and not visibility.tables
    return {
        "dags": len(visibility.dags),
        "jobs": len(jobs),
        "jobs_understood": lineages["known"] + lineages["none"],
        "jobs_partial": lineages["partial"],
        "jobs_unknown": lineages["unknown"],
        "failed_files": [],
        "has_hidden_failures": bool(report["coverage"]["failed_files"]),
        "nothing_to_check": "no job is known to read or write a table." if is_empty else None,
        "not_production": [_NOT_PRODUCTION] if report["coverage"].get("not_production") else [],
    }


def _relationships(report: Json, visibility: UserVisibility) -> Iterator[Json]:
    """The relationships that their own SQL shows: a join in another DAG is that DAG's SQL."""
    own = {*visibility.jobs, *(flow["id"] for flow in visibility.own_flows)}
    for relationship in report["relationships"]:
        ends = {side: picked(relationship[side], "relation columns") for side in ("left", "right")}
        evidence = [
            picked(sighting, "kind location owner") for sighting in relationship["evidence"] if sighting["owner"] in own
        ]
        if evidence and all(end["relation"] in visibility.tables for end in ends.values()):
            yield picked(relationship, "cardinality status") | ends | {"evidence": evidence, "reason": "", "notes": []}
