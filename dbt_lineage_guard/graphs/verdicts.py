"""What was found about one wait of a sensor."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.job_ids import JobId


class Fault(Struct, frozen=True):
    severity: Literal["error", "warning"]
    reason: str


def never_passes(why: str) -> Fault:
    return Fault("error", f"it can never pass: {why}")


class Verdict(Struct, frozen=True):
    sensor: JobId
    # The jobs that it means to wait for. When it adds nothing to the order, there are none.
    targets: tuple[JobId, ...] = ()
    # The states that let it pass: of each target, or of the run if it waits for a whole DAG.
    states: frozenset[str] = frozenset({"success"})
    is_for_the_run: bool = False
    # In some runs it asks for no date and passes at once, although there is a new run to wait for.
    may_not_wait: bool = False
    # Its targets are from a run that started before its own.
    looks_back: bool = False
    # It waits for a run before the one that the tasks after it need.
    is_outdated: bool = False
    # How far back in logical time it looks, when that is known.
    delta: int | None = None
    fault: Fault | None = None
    # Why it is trusted rather than known to work.
    doubt: str | None = None

    @property
    def proves_success(self) -> bool:
        """Whether passing shows that each of its targets succeeded."""
        return self.states == {"success"} and not self.is_for_the_run and not self.may_not_wait

    @property
    def hangs(self) -> bool:
        return self.fault is not None and self.fault.severity == "error"
