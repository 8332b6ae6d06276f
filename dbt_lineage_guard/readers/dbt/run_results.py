"""run_results.json: what one dbt command ran, and how long each node took."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from dbt_lineage_guard.readers.dbt.artifacts import read_artifact

# These write the file too, but their times are those of compiling.
_BUILD_NOTHING = ("compile", "generate", "docs", "list", "ls", "parse", "show", "run-operation")


class Phase(Struct, frozen=True):
    name: str = ""
    started_at: str | None = None
    completed_at: str | None = None


class NodeResult(Struct, frozen=True):
    unique_id: str
    status: str = ""
    execution_time: float | None = None
    thread_id: str | None = None
    timing: tuple[Phase, ...] = ()

    @property
    def succeeded(self) -> bool:
        return self.status.lower() in ("success", "pass", "warn")


class RunResults(Struct, frozen=True):
    results: tuple[NodeResult, ...]
    metadata: dict[str, Any] = {}
    args: dict[str, Any] | None = None

    @property
    def executed(self) -> tuple[NodeResult, ...]:
        """The results of a command that really ran its nodes."""
        verb = (self.args or {}).get("which") or (self.args or {}).get("command")
        return () if verb in _BUILD_NOTHING else self.results


def read_run_results(path: Path) -> RunResults:
    return read_artifact(path, RunResults, "run_results.json")
