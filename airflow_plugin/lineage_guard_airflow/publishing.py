"""The operator that keeps the report current."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

try:
    from airflow.sdk import BaseOperator
except ImportError:
    from airflow.models.baseoperator import BaseOperator
try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:
    from airflow.exceptions import AirflowFailException

from dbt_lineage_guard.page.reading import REPORT_NAME, Json, ReportError, parse_report
from lineage_guard_airflow.report_location import ReportLocation, report_location

_SEVERITIES = ("error", "warning", "info")
_INCOMPLETE = 3


class PublishReportOperator(BaseOperator):
    """Runs `lineage-guard report`, publishes the result for the plugin, and can then fail on new gaps.

    :param project: the folder that holds lineage_guard.yml, or the DAGs and dbt projects
    :param destination: a path or an object store's URL; by default `[lineage_guard] report`
    :param conn_id: the object store's connection; by default `[lineage_guard] conn_id`
    :param fail_on: the mildest new gap that fails the task: error, warning, info or never
    :param new_since: last-report fails once for each gap; baseline fails until it is fixed, rejected or baselined
    :param allow_partial: do not fail when a DAG file fails to load, or there is nothing to check
    :param executable: lineage-guard, which may be in an environment of its own
    :param arguments: more arguments for `lineage-guard report`
    :param env: more environment variables for it
    """

    template_fields: Sequence[str] = ("project", "destination", "conn_id", "executable", "arguments", "env")

    def __init__(
        self,
        *,
        project: str | os.PathLike[str],
        destination: str | None = None,
        conn_id: str | None = None,
        fail_on: str = "never",
        new_since: str = "last-report",
        allow_partial: bool = False,
        executable: str = "lineage-guard",
        arguments: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if fail_on not in (*_SEVERITIES, "never"):
            raise ValueError(f"fail_on is {fail_on!r}; use error, warning, info or never")
        if new_since not in ("last-report", "baseline"):
            raise ValueError(f"new_since is {new_since!r}; use last-report or baseline")
        self.project, self.destination, self.conn_id = os.fspath(project), destination, conn_id
        self.fail_on, self.new_since, self.allow_partial = fail_on, new_since, allow_partial
        self.executable, self.arguments, self.env = executable, list(arguments), dict(env or {})

    def execute(self, context: Any) -> dict[str, int]:
        """Logs and returns counts only: whoever may read this task may not be allowed every DAG."""
        location = report_location(self.destination and os.fspath(self.destination), self.conn_id)
        data, is_complete, output = self._make_report()
        report = parse_report(data)
        if not report["dags"]:
            self.log.info("%s", output)
            raise AirflowFailException(f"No DAG was loaded from {self.project}, so nothing was published.")
        earlier = self._published(location) if self.new_since == "last-report" else None
        location.publish(data)
        self.log.info("Published the report")

        new = new_gaps(report, earlier)
        failing = _SEVERITIES[: _SEVERITIES.index(self.fail_on) + 1] if self.fail_on in _SEVERITIES else ()
        faults = _in_words([gap for gap in new if gap["severity"] in failing])
        if not is_complete and not self.allow_partial:
            faults.append("The check is incomplete; the report's Coverage view says why.")
        if faults:
            # A retry would find these gaps in the last report and pass, and no alert would fire.
            raise AirflowFailException("\n".join(faults))
        return {"open": len(new_gaps(report, None)), "new": len(new)}

    def _make_report(self) -> tuple[bytes, bool, str]:
        """The report, whether it is complete, and what the command printed, which can name any DAG."""
        environment = os.environ | self.env
        # Workers are often started by a full path, with their own environment's programs not on PATH.
        environment["PATH"] = os.pathsep.join([environment.get("PATH", os.defpath), os.path.dirname(sys.executable)])
        program = shutil.which(self.executable, path=environment["PATH"])
        if program is None:
            raise AirflowFailException(
                f"{self.executable} was not found on this worker. Install dbt-lineage-guard, in an environment of "
                "its own if you like, and give the path of its lineage-guard as `executable`."
            )
        with tempfile.TemporaryDirectory() as out:
            command = [program, "-C", self.project, "report", "--out", out, "--stamp"]
            command += ["--airflow-python", sys.executable, *self.arguments]
            status, output = self._run(command, environment)
            if status not in (0, _INCOMPLETE):
                self.log.info("%s", output[output.rfind("\nerror: ") + 1 :])
                raise RuntimeError(f"lineage-guard exited with {status}, so nothing was published; see the log above")
            return Path(out, REPORT_NAME).read_bytes(), status == 0, output

    def _run(self, command: list[str], environment: dict[str, str]) -> tuple[int, str]:
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            try:
                output, _ = process.communicate()
            except BaseException:  # The task timed out or was stopped.
                process.terminate()
                raise
        return process.returncode, output.decode(errors="replace")

    def _published(self, location: ReportLocation) -> Json | None:
        try:
            return parse_report(location.read())
        except (FileNotFoundError, ReportError) as error:
            self.log.info("There is no earlier report to compare with, so every open gap is new (%s)", error)
            return None


def new_gaps(report: Json, earlier: Json | None) -> list[Json]:
    """The open findings that were not open before, or were less severe."""
    rank = {severity: index for index, severity in enumerate(_SEVERITIES)}
    before = {gap["id"]: rank[gap["severity"]] for gap in new_gaps(earlier, None)} if earlier else {}
    still_open = (gap for gap in report["findings"] if gap["state"] == "open")
    return [gap for gap in still_open if rank[gap["severity"]] < before.get(gap["id"], len(rank))]


def _in_words(gaps: Sequence[Json]) -> list[str]:
    counts = Counter(gap["severity"] for gap in gaps)
    kinds = ", ".join(f"{severity} {counts[severity]}" for severity in _SEVERITIES if counts[severity])
    found = f"Lineage Guard found {len(gaps)} new {'gap' if len(gaps) == 1 else 'gaps'}: {kinds}."
    return [f"{found} Its page shows each user those of the DAGs that they may read."] if gaps else []
