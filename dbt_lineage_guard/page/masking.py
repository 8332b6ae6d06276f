"""A report for a user who may read only some DAGs.

It is built up from what they may see, field by field, rather than by deleting. So a field that a later version adds
stays out. A job of another DAG that touches theirs becomes a numbered stand-in.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from dbt_lineage_guard.page.masked_findings import masked_findings
from dbt_lineage_guard.page.reading import Json, picked
from dbt_lineage_guard.page.sight import HIDDEN_DAG, Sight

_WITHHELD = "the reason names a DAG that you may not read"


def masked(report: Json, readable: Collection[str]) -> Json:
    sight = Sight(report, readable)
    findings, fixes = masked_findings(report, sight)
    reads = list(_reads(report, sight))
    edges = [
        {"before": sight.job(edge["before"]), "after": sight.job(edge["after"]), "kind": edge["kind"]}
        for edge in report["edges"]
        if edge["before"] in sight.jobs or edge["after"] in sight.jobs
    ]
    jobs, stand_ins = [_job(job, sight) for job in sight.jobs.values()], _stand_ins(sight, [*reads, *findings])
    return picked(report, "format format_version created_at airflow rules has_relationships") | {
        "is_masked": True,
        "airflow_url": None,
        "coverage": _coverage(report, jobs, sight),
        "warnings": [],
        "findings": findings,
        "fixes": fixes,
        "dags": [
            picked(dag, "id clock started_by paused location") for dag in report["dags"] if dag["id"] in sight.dags
        ],
        "jobs": [*jobs, *stand_ins],
        "edges": edges,
        "tables": [_table(table, sight) for table in report["tables"] if table["name"] in sight.tables],
        "reads": reads,
        "flows": list(_flows(sight, stand_ins)),
        "plans": [
            picked(plan, "graph dag unit finish critical_path nodes cycles")
            for plan in report["plans"]
            if plan["dag"] in sight.dags
        ],
        "relationships": list(_relationships(report, sight)),
    }


def _job(job: Json, sight: Sight) -> Json:
    reasons = (reason if sight.may_read(reason) else _WITHHELD for reason in job["unknown"])
    return picked(job, "id dag operator role team location lineage reads writes defines checks seconds") | {
        "unknown": list(dict.fromkeys(reasons)),
        "names_dags": [dag for dag in job["names_dags"] if dag in sight.dags],
    }


def _stand_ins(sight: Sight, reads: list[Json]) -> list[Json]:
    """They read and write only what the reads and findings that are shown say of them."""
    uses: dict[str, dict[str, set[str]]] = {key: {"reads": set(), "writes": set()} for key in sight.stand_ins.values()}
    for read in (read for read in reads if read["relation"]):
        for key, access in ((read["job"], "reads"), *((writer, "writes") for writer in read["writers"])):
            if key in uses:
                uses[key][access].add(read["relation"])
    return [
        {"id": key, "dag": HIDDEN_DAG, "operator": "", "role": "work", "lineage": "none"}
        | {access: sorted(names) for access, names in used.items()}
        | dict.fromkeys(("team", "location", "seconds"))
        | {name: [] for name in ("unknown", "defines", "checks", "names_dags")}
        for key, used in uses.items()
    ]


def _table(table: Json, sight: Sight) -> Json:
    """The file of another's view may be a DAG's."""
    return picked(table, "name kind team model source") | {
        "location": table["location"] if table["name"] in sight.built else None,
        "same_as": [name for name in table["same_as"] if name in sight.tables],
    }


def _reads(report: Json, sight: Sight) -> Iterator[Json]:
    for read in report["reads"]:
        is_own = read["job"] in sight.jobs
        writers = [writer for writer in read["writers"] if is_own or writer in sight.jobs]
        if writers and read["relation"] in sight.tables:
            yield picked(read, "relation declared") | {
                "job": sight.job(read["job"]),
                "writers": sight.all_jobs(writers),
                "team": read["team"] if is_own else None,
                "relation_team": sight.team_of(read["relation"], read["relation_team"], read["writers"]),
            }


def _flows(sight: Sight, stand_ins: list[Json]) -> Iterator[Json]:
    for flow in sight.own_flows:
        yield picked(flow, "id kind reads writes stores is_partial") | {
            "jobs": [job for job in flow["jobs"] if job in sight.jobs]
        }
    for flow in sight.others_views:
        name = flow["writes"][0]
        yield {"id": name, "kind": "view", "reads": flow["reads"], "writes": [name], "jobs": [], "stores": False}
    for job in (job for job in stand_ins if job["reads"] or job["writes"]):
        yield picked(job, "id reads writes") | {"kind": "job", "jobs": [job["id"]], "stores": True}


def _coverage(report: Json, jobs: list[Json], sight: Sight) -> Json:
    """Which DAG a file that failed would have held is not known, so only the fact is told."""
    lineages = Counter(job["lineage"] for job in jobs)
    return {
        "dags": len(sight.dags),
        "jobs": len(jobs),
        "jobs_understood": lineages["known"] + lineages["none"],
        "jobs_partial": lineages["partial"],
        "jobs_unknown": lineages["unknown"],
        "failed_files": [],
        "has_hidden_failures": bool(report["coverage"]["failed_files"]),
        "nothing_to_check": "no job is known to read or write a table." if not sight.tables else None,
    }


def _relationships(report: Json, sight: Sight) -> Iterator[Json]:
    """Only those that their own SQL shows: a join in another DAG is that DAG's SQL."""
    own = {*sight.jobs, *(flow["id"] for flow in sight.own_flows)}
    for relationship in report["relationships"]:
        ends = {side: picked(relationship[side], "relation columns") for side in ("left", "right")}
        evidence = [picked(each, "kind location owner") for each in relationship["evidence"] if each["owner"] in own]
        if evidence and all(end["relation"] in sight.tables for end in ends.values()):
            yield picked(relationship, "cardinality status") | ends | {"evidence": evidence, "reason": "", "notes": []}
