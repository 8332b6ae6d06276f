"""Where the report is kept: a path, or a URL of an object store."""

import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from airflow.configuration import AIRFLOW_HOME, conf

from dbt_lineage_guard.page.reading import REPORT_NAME

SECTION = "lineage_guard"


class Version(NamedTuple):
    """Enough to tell that the file has been replaced."""

    modified: float | None
    details: str


class ReportLocation(NamedTuple):
    address: str
    conn_id: str | None = None

    def version(self) -> Version:
        if self._is_local:
            status = self._path().stat()
            return Version(status.st_mtime, f"{status.st_ino} {status.st_size}")
        path = self._path()
        path.fs.invalidate_cache()
        details = path.fs.info(path.path)
        try:
            return Version(path.fs.modified(path.path).timestamp(), str(details))
        except NotImplementedError:
            return Version(None, str(details))

    def read(self) -> bytes:
        return bytes(self._path().read_bytes())

    def publish(self, data: bytes) -> None:
        """A reader gets the old report or the new one, never a part."""
        if not self._is_local:
            # An object store shows an object only once its upload is complete.
            self._path().write_bytes(data)
            return
        target = self._path().resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".publishing-") as folder:
            with open(os.path.join(folder, REPORT_NAME), "wb") as draft:
                draft.write(data)
                draft.flush()
                os.fsync(draft.fileno())
            if target.exists():
                os.chmod(draft.name, target.stat().st_mode)
            os.replace(draft.name, target)

    @property
    def _is_local(self) -> bool:
        return "://" not in self.address or self.address.startswith("file://")

    def _path(self) -> Any:
        if self._is_local:
            return Path(AIRFLOW_HOME, os.path.expanduser(self.address.removeprefix("file://")))
        try:
            from airflow.sdk import ObjectStoragePath
        except ImportError:
            from airflow.io.path import ObjectStoragePath
        if not self.conn_id:
            return ObjectStoragePath(self.address)
        _require_connection(self.conn_id)
        return ObjectStoragePath(self.address, conn_id=self.conn_id)


def _require_connection(conn_id: str) -> None:
    """If it is missing, Amazon's provider only warns, and goes on with other credentials to its default endpoint."""
    try:
        from airflow.sdk import BaseHook
    except ImportError:
        from airflow.hooks.base import BaseHook
    BaseHook.get_connection(conn_id)


def report_location(address: str | None = None, conn_id: str | None = None) -> ReportLocation:
    """What is not given comes from Airflow's configuration. An address that names no JSON file is a folder."""
    address = (address or conf.get(SECTION, "report", fallback="")).strip() or "lineage_guard"
    file = address if address.lower().endswith(".json") else f"{address.rstrip('/')}/{REPORT_NAME}"
    return ReportLocation(file, conn_id or conf.get(SECTION, "conn_id", fallback="") or None)
