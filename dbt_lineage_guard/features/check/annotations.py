"""A check as SARIF or as GitHub's annotations. `folder` leads from the repository's top to the workspace."""

import json
import posixpath
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from dbt_lineage_guard.features.check.causes_text import distinct, serious_causes
from dbt_lineage_guard.features.check.findings_text import coverage_line, incomplete_sentences, totals_line
from dbt_lineage_guard.features.check.record_phrases import recorded_sentences
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.rules import RULES
from dbt_lineage_guard.system.terminal import printable


def _details(finding: Finding) -> str:
    writers = finding.unawaited and f"Written by {', '.join(finding.unawaited)} ({finding.timing})."
    lines = (finding.message, " <- ".join(finding.chain), writers, finding.cause and f"Cause: {finding.cause}")
    return "\n".join(line for line in (*lines, *recorded_sentences(finding)) if line)


def as_sarif(result: CheckResult, folder: str) -> str:
    from importlib.metadata import version  # It is slow to import.

    def place(location: Location) -> dict[str, Any]:
        uri = quote(posixpath.normpath(folder + location.path))
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": location.line}}}

    def located(location: Location, text: str) -> dict[str, Any]:
        # Square brackets would make a link.
        return {
            "message": {"text": text.replace("[", "\\[").replace("]", "\\]")},
            "locations": [place(location)],
        }

    rules = [
        {
            "id": name,
            "shortDescription": {"text": name},
            "fullDescription": {"text": rule.meaning},
            "help": {"text": rule.fix},
        }
        for name, rule in RULES.items()
    ]
    results = [
        {
            "ruleId": finding.rule,
            "level": "note" if finding.severity == "info" else finding.severity,
            **located(finding.location, _details(finding)),
            "relatedLocations": [place(finding.read_location)] if finding.read_location else [],
            "partialFingerprints": {"lineageGuardId/v1": finding.id},
        }
        for finding in result.findings
    ]
    coverage = result.coverage
    problems = [
        {"level": "error", **located(file.location, f"{file.cause}. {file.hint}")} for file in coverage.failed_files
    ]
    problems += [{"level": "error", "message": {"text": why}} for why in incomplete_sentences(coverage)]
    run = {
        "tool": {"driver": {"name": "lineage-guard", "version": version("dbt-lineage-guard"), "rules": rules}},
        "invocations": [{"executionSuccessful": coverage.is_complete, "toolExecutionNotifications": problems}],
        "results": results,
    }
    return json.dumps(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}, indent=2
    )


def as_github(result: CheckResult, folder: str) -> str:
    return "\n".join(_commands(result, folder))


def _commands(result: CheckResult, folder: str) -> Iterator[str]:
    def escaped(text: str, also: str = "") -> str:
        return "".join(
            f"%{ord(character):02X}" if character in f"%\r\n{also}" else character for character in printable(text)
        )

    def command(level: str, location: Location, title: str, text: str) -> str:
        path = escaped(posixpath.normpath(folder + location.path), ":,")
        return f"::{level} file={path},line={location.line},title={title}::{escaped(text)}"

    # GitHub shows only ten annotations of a kind, which info would crowd.
    for finding in (finding for _, findings in serious_causes(result) for finding in distinct(findings)):
        level = "error" if finding.id in result.regressions else finding.severity
        yield command(level, finding.location, finding.rule, _details(finding))
    for failure in result.coverage.failed_files:
        is_old = result.base and failure.location.path in result.base.still_failing
        yield command(
            "warning" if is_old else "error", failure.location, "failed to load", f"{failure.cause}\n{failure.hint}"
        )
    yield from (f"::error title=incomplete::{escaped(why)}" for why in incomplete_sentences(result.coverage))
    yield from (escaped(totals_line(result)), coverage_line(result.coverage))
