"""The answer to a request for the report, on either version of Airflow."""

import json
import logging
import time
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

from airflow import __version__ as airflow_version
from airflow.configuration import conf

from dbt_lineage_guard.page.masking import masked
from dbt_lineage_guard.page.reading import Json, ReportError, parse_report, stamp_of
from lineage_guard_airflow.report_location import SECTION, ReportLocation, Version, report_location

log = logging.getLogger(__name__)

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# No DAG can have this id, so only a permission on all DAGs covers it.
ANY_DAG = "(any DAG)"
_DEFAULT_MAX_AGE_HOURS = 26.0


class Viewer(NamedTuple):
    # Of the DAGs that Airflow has.
    readable: Collection[str]
    may_read_any_dag: bool
    is_known_to_airflow: Callable[[str], bool]


def answer_for(viewer: Viewer) -> bytes:
    """JSON with either `report` or `problem`. A problem is an answer like any other, so its status is 200."""
    answer: Json = {"airflow": int(airflow_version.partition(".")[0])}
    try:
        report, made = _current_report()
        answer |= {
            "report": _as_seen_by(viewer, report),
            "age_seconds": None if made is None else max(0, round(time.time() - made)),
            "max_age_seconds": _max_age_hours() * 3600,
        }
    except ReportError as error:
        answer |= {"problem": error.problem, "message": str(error)}
    return json.dumps(answer, separators=(",", ":")).encode()


def _as_seen_by(viewer: Viewer, report: Json) -> Json:
    try:
        dags = {dag["id"] for dag in report["dags"]}
        readable = dags.intersection(viewer.readable)
        if viewer.may_read_any_dag:
            # A report may have DAGs that are not deployed yet, or not any more.
            readable |= {dag for dag in dags - readable if not viewer.is_known_to_airflow(dag)}
        return report if viewer.may_read_any_dag and readable == dags else masked(report, readable)
    except (AttributeError, LookupError, TypeError) as error:
        log.exception("The Lineage Guard report has an unexpected shape")
        raise ReportError("damaged", "Parts of the report are missing.") from error


def _current_report() -> tuple[Json, float | None]:
    location = report_location()
    try:
        version = location.version()
        report = _parsed(location, version)
    except ReportError:
        raise
    except FileNotFoundError as error:
        raise ReportError("missing", "No report has been published yet.") from error
    except Exception as error:  # Each object store's library has errors of its own, which may hold credentials.
        log.exception("The Lineage Guard report cannot be read")
        reason = f"The report cannot be read ({type(error).__name__}). The web server's log says more."
        raise ReportError("unreadable", reason) from error
    return report, stamp_of(report) or version.modified


@lru_cache(maxsize=1)
def _parsed(location: ReportLocation, _version: Version) -> Json:
    return parse_report(location.read())


def _max_age_hours() -> float:
    written = conf.get(SECTION, "max_age_hours", fallback="") or _DEFAULT_MAX_AGE_HOURS
    try:
        if 0 < (hours := float(written)) < float("inf"):
            return hours
    except ValueError:
        pass
    log.warning("[%s] max_age_hours is %r, not a positive number; using %s", SECTION, written, _DEFAULT_MAX_AGE_HOURS)
    return _DEFAULT_MAX_AGE_HOURS
