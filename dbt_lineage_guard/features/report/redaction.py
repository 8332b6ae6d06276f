"""Keeps secrets and this machine's paths out of text that is published."""

import re

import msgspec

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.names import DISK, UNKNOWN

_HIDDEN = "***"
_QUOTED_SQL = re.compile(r""" near (?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_OUTSIDE_PATH = re.compile(r"(?<![\w.:/*…)}<-])(?:file://|~|\.\./\.\.)?(?:/[\w.@+~-]+)+/(?=[\w.@+-])")
# Any other error may quote a value that only the DAG file knows to be secret.
_HARMLESS_CAUSE = re.compile(r"No module named '[\w.]+'|cannot import name '\w+' from '[\w.]+'|timed out")


class Redactor:
    def __init__(self, root: str, secrets: Secrets) -> None:
        self._root = re.compile(rf"(?<![\w.-]){re.escape(root)}(?:/|(?![\w.-]))") if root.strip("/") else None
        self._root_as_location = msgspec.json.encode(f"{DISK}{root}/").strip(b'"')
        self._secrets = secrets

    def encoded(self, part: object) -> bytes:
        """As JSON, in which a file of the project that jobs read or write is named by its relative path."""
        return msgspec.json.encode(part).replace(self._root_as_location, DISK.encode())

    def code(self, text: str) -> str:
        """Takes out only what is surely secret or local, since code is copied and must still run."""
        text = self._secrets.without_values(text).replace(UNKNOWN, _HIDDEN)
        return self._root.sub(lambda found: "" if found[0].endswith("/") else ".", text) if self._root else text

    def text(self, text: str) -> str:
        return _OUTSIDE_PATH.sub("…/", self.code(self._secrets.masked(_QUOTED_SQL.sub("", text))))

    def location(self, location: Location) -> Location:
        is_outside = location.path.startswith(("/", "../../"))
        return Location(f"…/{location.path.rpartition('/')[2]}", location.line) if is_outside else location

    def failure(self, failure: LoadFailure) -> LoadFailure:
        kind, harmless = re.match(r"[\w.]+(?=:)", failure.cause), _HARMLESS_CAUSE.search(failure.cause)
        cause = ": ".join(found[0] for found in (kind, harmless) if found) or "It could not be loaded"
        return LoadFailure(self.location(failure.location), cause, self.text(failure.hint))
