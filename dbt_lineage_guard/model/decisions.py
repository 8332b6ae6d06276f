"""What people decided about findings: the entries of the decisions file and of the baseline."""

import datetime
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.findings import Severity
from dbt_lineage_guard.model.job_ids import JobId


class Extent(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How bad a finding was when someone decided to live with it."""

    severity: Severity
    # None, as in a file that was written without it, stands for whatever the finding includes.
    includes: tuple[str, ...] | None = None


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
    # By each finding's `shared_id`. A finding that is not here is covered however bad it gets.
    extents: dict[str, Extent] = {}

    def holds_on(self, day: datetime.date) -> bool:
        return self.until is None or day <= self.until


class Adopted(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A finding in the baseline."""

    id: str
    rule: str
    job: JobId | None
    relation: str | None
    severity: Severity
    includes: tuple[str, ...] | None = None
