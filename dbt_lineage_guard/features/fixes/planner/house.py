"""What the planner asks about the repository's own code, which it does not read."""

from collections.abc import Sequence

from dbt_lineage_guard.features.fixes.changes import Fix, SensorTarget
from dbt_lineage_guard.reconciler.needs import Need

_LONGEST_NAME = 45


class House:
    """A repository in which anything can be written, and that has no habits."""

    def can_write(self, _fix: Fix, /) -> bool:
        return True

    def harmless_refs(self, fixes: Sequence[Fix], /) -> list[Fix]:
        """Those of the new ref() calls that open no gap by widening what a dbt job selects."""
        return list(fixes)

    def helper_task(self, _dag: str, _target: SensorTarget, /) -> str | None:
        """The id of the sensor that the team's function would make. None if it cannot make this one."""
        return None

    def files_of(self, _need: Need, /) -> str | None:
        """The template for the files that one run needs of an external table, if the settings give one."""
        return None

    def sensor_name(self, target: SensorTarget, /) -> str:
        named = target.tasks[0] if len(target.tasks) == 1 else target.group
        in_full = f"wait_for_{target.dag}_{named}"
        return in_full if named and len(in_full) <= _LONGEST_NAME else f"wait_for_{target.dag}"
