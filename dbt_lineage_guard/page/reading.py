"""A report's bytes to data, or to a sentence that says why not."""

import json
from datetime import datetime
from typing import Any, Literal

REPORT_FORMAT = "lineage-guard-report"
REPORT_VERSION = 1
REPORT_NAME = "report.json"

Json = dict[str, Any]
Problem = Literal["missing", "unreadable", "damaged", "newer"]

# Each list in a report, and keys that all its entries have.
_LISTS = {
    "findings": {"id", "rule", "severity", "state", "job", "relation", "writers"},
    "fixes": {"id"},
    "dags": {"id"},
    "jobs": {"id", "dag", "reads", "writes"},
    "edges": {"before", "after"},
    "tables": {"name"},
    "flows": {"id", "reads", "writes", "jobs"},
    "plans": {"graph", "dag", "nodes"},
    "reads": {"job", "relation", "writers"},
    "relationships": {"left", "right"},
}
_MAPPINGS = ("coverage", "rules")


class ReportError(Exception):
    """The message is shown to every user who is logged in, so it holds nothing from the report or the machine."""

    def __init__(self, problem: Problem, message: str) -> None:
        super().__init__(message)
        self.problem = problem


def parse_report(data: bytes) -> Json:
    try:
        report = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ReportError("damaged", "The report is cut off or is not JSON.") from error
    if not isinstance(report, dict) or report.get("format") != REPORT_FORMAT:
        raise ReportError("damaged", "The file is not a report that `lineage-guard report` wrote.")
    version = report.get("format_version")
    if isinstance(version, int) and version > REPORT_VERSION:
        raise ReportError(
            "newer", f"The report has format version {version}, and this plugin reads up to version {REPORT_VERSION}."
        )
    if version != REPORT_VERSION or not _is_whole(report):
        raise ReportError("damaged", "Parts of the report are missing.")
    return report


def stamp_of(report: Json) -> float | None:
    """When it was made, in seconds, if it says so."""
    try:
        return datetime.fromisoformat(report["created_at"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None


def picked(entry: Json, names: str) -> Json:
    return {name: entry[name] for name in names.split()}


def picked_if_there(entry: Json, names: str) -> Json:
    """For the fields that a report of an earlier release lacks."""
    return {name: entry[name] for name in names.split() if name in entry}


def _is_whole(report: Json) -> bool:
    return all(isinstance(report.get(name), dict) for name in _MAPPINGS) and all(
        isinstance(entries := report.get(name), list)
        and all(isinstance(entry, dict) and keys <= entry.keys() for entry in entries)
        for name, keys in _LISTS.items()
    )
