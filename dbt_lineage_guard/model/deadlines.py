"""A time of day by which a table or a job must be ready."""

import re
from datetime import datetime, time, tzinfo
from typing import NamedTuple

from dateutil import tz

from dbt_lineage_guard.model.errors import InputError

_DEADLINE = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?:\s+([\w+-]+(?:/[\w+-]+)*))?")


class Deadline(NamedTuple):
    time: time
    zone: tzinfo
    zone_name: str

    def __str__(self) -> str:
        return f"{self.time:%H:%M} {self.zone_name}"

    def on_day_of(self, midnight: float) -> int:
        """Its moment on a day, which is given by its start in UTC."""
        day = datetime.fromtimestamp(midnight, tz.UTC).date()
        return int(datetime.combine(day, self.time, self.zone).timestamp())


def parse_deadline(text: str) -> Deadline:
    found = _DEADLINE.fullmatch(text.strip())
    zone = tz.gettz(found[3] or "UTC") if found else None
    if not (found and zone):
        raise InputError(f"{text!r} is no time of day, such as 07:00 or 07:00 Europe/Paris")
    return Deadline(time(int(found[1]), int(found[2])), zone, found[3] or "UTC")
