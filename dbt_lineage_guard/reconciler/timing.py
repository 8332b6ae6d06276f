"""How a reader's runs lie against its writers', which decides how bad a missing wait is."""

from collections.abc import Sequence

from dbt_lineage_guard.graphs.starts import Starts, run_times
from dbt_lineage_guard.model.findings import Severity, Timing
from dbt_lineage_guard.model.pipeline import Job

SEVERITY_OF: dict[Timing, Severity] = {
    "same-dag": "error",
    "same-tick": "error",
    "clock-only": "error",
    "other-cadence": "warning",
    "on-demand": "info",
}
_AS_OFTEN = 0.9


def timing_of(reader: Job, writers: Sequence[Job], starts: Starts) -> Timing:
    own = starts.cadence[reader.dag]
    pooled = frozenset(clock for writer in writers for clock in starts.cadence[writer.dag])
    if not own or not pooled:
        return "on-demand"
    if any(writer.dag == reader.dag for writer in writers):
        return "same-dag"
    runs = run_times(own)
    fixed, fixed_for_writers = (run_times(frozenset(c for c in clocks if c.has_phase)) for clocks in (own, pooled))
    if len(fixed & fixed_for_writers) > len(runs) / 2:
        return "same-tick"
    return "clock-only" if runs and len(run_times(pooled)) >= _AS_OFTEN * len(runs) else "other-cadence"
