"""Imports Airflow without the parts that only a running task needs, which are a quarter of its start."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module, reload
from types import ModuleType
from typing import Any

from .dag_file import bag_class

# Airflow 3 sets this for a task in a virtual environment. It then sets up neither its database nor the masking of
# its logs, for which it would import the whole task runner. Its logs are not shown here.
_NO_LOG_MASKING = "PYTHON_OPERATORS_VIRTUAL_ENV_MODE"


def import_airflow() -> str:
    """Returns its version."""
    gc.disable()  # Importing Airflow makes many objects and little garbage.
    os.environ[_NO_LOG_MASKING] = "1"
    libcst = sys.modules.setdefault("libcst", _PostponedLibcst())
    try:
        import airflow
        from airflow import settings

        if getattr(settings, "engine", None) is None:
            settings.configure_orm()
        bag_class()
    finally:
        if isinstance(libcst, _PostponedLibcst):
            libcst.withdraw()
        del os.environ[_NO_LOG_MASKING]
        gc.freeze()
        gc.enable()
    return str(airflow.__version__)


class _PostponedLibcst(ModuleType):
    """Airflow 3 derives a class from libcst's, to rewrite the source of a task that runs elsewhere.

    That one name is answered without the library. Any other imports it, and makes the derived class again.
    """

    def __init__(self) -> None:
        super().__init__("libcst")
        self._derivers: list[ModuleType] = []

    def withdraw(self) -> None:
        if sys.modules.get("libcst") is self:
            del sys.modules["libcst"]

    def __getattr__(self, name: str) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        if name == "CSTTransformer" and asker.startswith("airflow.") and sys.modules.get("libcst") is self:
            self._derivers.append(sys.modules[asker])
            return object
        if name == "__file__":  # `inspect` asks every module for this.
            raise AttributeError(name)
        self.withdraw()
        library = import_module("libcst")
        while self._derivers:
            reload(self._derivers.pop())
        return getattr(library, name)
