"""The findings, causes and fixes that a limited user is shown: their own, and other DAGs' reads of their tables."""

from dbt_lineage_guard.page.reading import Json, picked
from dbt_lineage_guard.page.visibility import UserVisibility

_HIDDEN_READER = "A job that you may not see"
# These hold no name of the other end, so they replace any message that might.
_MESSAGES = {
    "missing-dependency": "{job} reads {relation}, and nothing waits for it",
    "undeclared-cross-team-read": "{job} reads {relation}, a table of another team",
    "weak-dependency": "{job} comes after the job that writes {relation}, but can start before that is done",
    "previous-run-read": "{job} runs before the job that writes {relation}, so it reads the previous run's data",
    "hidden-ref": "{job} builds a dbt node that reads {relation} without ref()",
    "ungated-test": "{job} reads {relation} before its dbt tests have passed",
    "broken-sensor": "{job} does not wait as intended, for a DAG that you may not read",
    "partial-wait": "{job} waits for only some of the jobs that add rows to {relation}",
    "reads-after-failure": "{job} reads {relation} even after a failure of the job that writes it",
    "write-race": "{job} and another job can write {relation} at the same time",
    "unsafe-retry": "{job} commits new rows to {relation} and can still fail, so a retry adds them again",
    "broken-asset": "The DAG of {job} waits for assets that never come",
}
_OTHER_MESSAGE = "{job} has a finding whose text names a DAG that you may not read"


def masked_findings(report: Json, visibility: UserVisibility) -> tuple[dict[str, Json], list[Json]]:
    """The findings by their real ids, and their fixes."""
    fixes = {fix["id"]: fix for fix in report["fixes"]}
    # A fix may close several findings, and its code may name the ends of any of them.
    hidden_fixes = {
        finding["fix"]
        for finding in report["findings"]
        if finding["job"] in visibility.jobs and not _is_all_theirs(finding, visibility)
    }
    shown = {key: fix for key, fix in fixes.items() if key not in hidden_fixes and _may_see(fix, visibility)}
    findings: dict[str, Json] = {}
    for finding in report["findings"]:
        if finding["job"] in visibility.jobs:
            findings[finding["id"]] = _own_finding(finding, visibility, is_fix_shown=finding["fix"] in shown)
        elif finding["job"] and finding["relation"] in visibility.tables and _their_writers(finding, visibility):
            findings[finding["id"]] = _hidden_readers_finding(finding, visibility, len(findings))
    used = {finding["fix"] for finding in findings.values()}
    return findings, [
        picked(fix, "id kind summary code cautions accepted")
        | {"price": None, "upstream": fix["upstream"], "downstream": fix["downstream"]}
        | {name: [key for key in fix[name] if key in used] for name in ("conflicts", "requires")}
        for key, fix in shown.items()
        if key in used
    ]


def masked_causes(report: Json, shown: dict[str, Json], visibility: UserVisibility) -> list[Json]:
    """Each cause with the findings that are shown. What lies downstream is left out, since it may be hidden."""
    real = {finding["id"]: finding for finding in report["findings"]}
    causes = []
    for cause in report["causes"]:
        findings = [shown[key] for key in cause["findings"] if key in shown]
        is_all_theirs = all(
            real[key]["job"] in visibility.jobs and _is_all_theirs(real[key], visibility) for key in cause["findings"]
        )
        texts = (cause["summary"], cause["effect"], cause["edit"], cause["location"]["path"])
        if is_all_theirs and visibility.may_read(*texts):
            causes.append(picked(cause, "id summary findings effect edit location team") | {"exposures": []})
        elif findings:
            causes.append(_reworded_cause(findings, report["rules"]))
    return causes


def _reworded_cause(findings: list[Json], rules: Json) -> Json:
    """In the words of its worst finding, and under that one's id: its own is a digest of DAGs' names."""
    worst = findings[0]
    return picked(worst, "id location team") | {
        "summary": worst["message"],
        "findings": [finding["id"] for finding in findings],
        "effect": None,
        "edit": rules[worst["rule"]]["fix"],
        "exposures": [],
    }


def _their_writers(finding: Json, visibility: UserVisibility) -> list[str]:
    return [writer for writer in finding["writers"] if writer in visibility.jobs]


def _is_all_theirs(finding: Json, visibility: UserVisibility) -> bool:
    awaited = visibility.jobs[finding["job"]]["names_dags"] if finding["rule"] == "broken-sensor" else ()
    return visibility.owns(finding["writers"]) and visibility.dags.issuperset(awaited)


def _may_see(fix: Json, visibility: UserVisibility) -> bool:
    return visibility.owns([fix["upstream"], fix["downstream"]]) and visibility.may_read(
        fix["summary"], fix["code"], *fix["cautions"]
    )


def _own_finding(finding: Json, visibility: UserVisibility, *, is_fix_shown: bool) -> Json:
    relation_team = visibility.team_of(finding["relation"], finding["relation_team"], finding["writers"])
    # These messages name only the reader, the table and the teams, whoever the writers are.
    names_no_writer = finding["rule"] in ("missing-dependency", "undeclared-cross-team-read", "hidden-ref")
    is_harmless = relation_team == finding["relation_team"] if names_no_writer else _is_all_theirs(finding, visibility)
    is_kept = is_harmless and visibility.may_read(finding["message"])
    return picked(finding, "id rule severity state job relation via timing location chain team") | {
        "writers": visibility.all_jobs(finding["writers"]),
        "unawaited": visibility.all_jobs(finding["unawaited"]),
        "message": finding["message"] if is_kept else _message(finding, finding["job"]),
        "relation_team": relation_team,
        "record": finding["record"] and _record(finding["record"], visibility),
        "loaded_by": [],
        "fix": finding["fix"] if is_fix_shown else None,
        "is_fix_hidden": bool(finding["fix"]) and not is_fix_shown,
        "reason": finding["reason"]
        if _is_all_theirs(finding, visibility) and visibility.may_read(finding["reason"])
        else None,
        "read_location": finding.get("read_location"),
        # A sensor's may be reads in other DAGs.
        "includes": [fault for fault in finding.get("includes", ()) if visibility.may_read(fault)],
    }


def _hidden_readers_finding(finding: Json, visibility: UserVisibility, number: int) -> Json:
    """A hidden job's finding, under a new id: the real one is a digest, against which names could be tried."""
    return (
        picked(finding, "rule severity state relation timing")
        | dict.fromkeys(("location", "team", "record", "fix", "reason"))
        | {name: [] for name in ("via", "chain", "loaded_by")}
        | {
            "id": f"hidden-{number}",
            "job": visibility.job(finding["job"]),
            "writers": _their_writers(finding, visibility),
            "unawaited": [writer for writer in finding["unawaited"] if writer in visibility.jobs],
            "message": _message(finding, _HIDDEN_READER),
            "relation_team": visibility.team_of(finding["relation"], finding["relation_team"], finding["writers"]),
            "is_fix_hidden": True,
        }
    )


def _message(finding: Json, job: str) -> str:
    return _MESSAGES.get(finding["rule"], _OTHER_MESSAGE).format(job=job, relation=finding["relation"])


def _record(record: Json, visibility: UserVisibility) -> Json:
    stale = [
        picked(read, "started cause landed")
        | {"run_id": read["run_id"] if visibility.may_read(read["run_id"]) else None}
        | {"writer": read["writer"] and visibility.job(read["writer"])}
        for read in record["stale"]
    ]
    figures = "runs stale_count usual_margin_seconds smallest_margin_seconds unjudged first_day last_day"
    return picked(record, figures) | {"stale": stale}
