"""What people decided about findings: the entries of the decisions file and of the baseline."""

import datetime
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.findings import Severity
from dbt_lineage_guard.model.job_ids import JobId


class Decision(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    decision: Literal["accepted", "rejected"]
    by: str = ""
    date: datetime.date | None = None
    reason: str = ""
    # The last day on which it holds.
    until: datetime.date | None = None
    applied: datetime.date | None = None
    about: str = ""
    job: JobId | None = None
    relation: str | None = None
    findings: tuple[str, ...] = ()

    def holds_on(self, day: datetime.date) -> bool:
        return self.until is None or day <= self.until


class Adopted(Struct, frozen=True, forbid_unknown_fields=True):
    """A finding in the baseline."""

    id: str
    rule: str
    job: JobId | None
    relation: str | None
    severity: Severity
