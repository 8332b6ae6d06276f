"""Loads one DAG file and describes it. This runs in a process of its own, as it does in Airflow."""

from __future__ import annotations

import inspect
import json
import os
import sys
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from . import failures, stubs
from .clocks import Clocks
from .dags import Describer
from .paths import is_installed
from .sources import Sources
from .stand_ins import StandIns
from .values import Encoder
from .watcher import Watcher

# Marks a place in sys.modules. To list the names before it would copy a thousand pages of the shared memory.
_LAST_EARLIER_MODULE = f"{__name__}.mark"


class DagFile(NamedTuple):
    folder: Path
    file: str
    # Relative to the root.
    path: str
    # Where it imports from, its own bundle first.
    python_path: list[str]


class Outcome(NamedTuple):
    # JSON for our side.
    report: str
    # What later files need not do again.
    libraries: list[str]
    clocks: Clocks


class Loader(NamedTuple):
    """What has been set up before any file is loaded."""

    root: Path
    watcher: Watcher
    stand_ins: StandIns
    clocks: Clocks

    def load(self, dag_file: DagFile, on_imported: Callable[[], None]) -> Outcome:
        sys.modules[_LAST_EARLIER_MODULE] = ModuleType(_LAST_EARLIER_MODULE)
        self.stand_ins.assumptions.library_had_effects = False
        sys.path[:] = [*(path for path in sys.path if path not in dag_file.python_path), *dag_file.python_path]
        with self.watcher.recording() as inputs:
            report = self._report(dag_file, on_imported)
            imported = list(takewhile(_LAST_EARLIER_MODULE.__ne__, reversed(sys.modules)))[::-1]
            self.watcher.note_modules(imported)
        libraries = [] if self.stand_ins.assumptions.library_had_effects else list(filter(_is_a_library, imported))
        return Outcome(json.dumps({**report, "inputs": inputs.described()}), libraries, self.clocks)

    def _report(self, dag_file: DagFile, on_imported: Callable[[], None]) -> dict[str, Any]:
        sources, assumptions = Sources(self.root), self.stand_ins.assumptions
        encoder = Encoder(self.root, sources, self.watcher.is_day_written)
        describer = Describer(sources, encoder, self.stand_ins, self.clocks)
        dags, error = _described_dags(dag_file, describer, on_imported)
        used_clocks = {dag["clock"] for dag in dags}
        found = {
            "dags": dags,
            "clocks": {key: clock for key, clock in self.clocks.described.items() if key in used_clocks},
            "assumptions": [_placed(asked, dag_file, dags, sources, encoder) for asked in assumptions.described(dags)],
            "found_at": [{"path": sources.relative(file), "line": line} for file, line in assumptions.finding_lines()],
            "stage": encoder.encode(self.stand_ins.stage),
            **sources.collect(encoder.encode_globals, []),
        }
        held = [] if error is None else failures.values_in_reach(error, sources)
        return {
            "export": found,
            "held": [encoder.encode_globals(values) for values in held],
            "failure": None if error is None else failures.described(error, dag_file.file, sources, assumptions),
        }


def bag_class() -> Any:
    try:
        from airflow.dag_processing.dagbag import DagBag
    except ImportError:
        from airflow.models.dagbag import DagBag
    return DagBag


def safe_mode() -> bool:
    return os.environ.get("AIRFLOW__CORE__DAG_DISCOVERY_SAFE_MODE", "true").lower() not in ("false", "f", "0")


def _described_dags(
    dag_file: DagFile, describer: Describer, on_imported: Callable[[], None]
) -> tuple[list[dict[str, Any]], BaseException | str | None]:
    """The file's DAGs, and what went wrong."""
    dags, errors, working_folder = [], failures.keep_errors(), os.getcwd()
    examples = {"include_examples": False} if "include_examples" in inspect.signature(bag_class()).parameters else {}
    try:
        bag = bag_class()(dag_folder=str(dag_file.folder), collect_dags=False, **examples)
        found = bag.process_file(dag_file.file, safe_mode=safe_mode())
        on_imported()  # Calling its date functions for a year of runs is our work, and not the file's.
        for dag in sorted(found, key=lambda dag: dag.dag_id):
            dags.append(_with_stubs_doubted(describer.dag(dag, dag_file.file)))
    except BaseException as error:  # On Airflow 2, sys.exit() in a DAG file gets this far.
        return dags, error
    finally:
        os.chdir(working_folder)
    texts = map(str, bag.import_errors.values())
    return dags, next((errors.get(text, text) for text in texts), None)


def _with_stubs_doubted(dag: dict[str, Any]) -> dict[str, Any]:
    """What we know of a provider's operator is about its attributes, and a stand-in has only its arguments."""
    for task in dag["tasks"]:
        stubbed = [name for name in task["classes"] if name in stubs.OPERATORS and name.startswith("airflow")]
        if stubbed:
            doubt = f"{stubbed[0]} is a stand-in from `airflow.stub_modules`, so its defaults are missing"
            task["doubts"].update({name: doubt for instance in task["instances"] for name in instance})
    return dag


def _placed(
    asked: dict[str, Any], dag_file: DagFile, dags: list[dict[str, Any]], sources: Sources, encoder: Encoder
) -> dict[str, Any]:
    file, line = asked["place"] or (dag_file.file, 1)
    return {
        "kind": asked["kind"],
        "name": encoder.text(asked["name"]).removeprefix("./"),
        "location": {"path": sources.relative(file), "line": line},
        "default": encoder.encode(asked["default"]),
        "dags": [dag["id"] for dag in dags],
        "is_essential": asked["is_essential"],
        "production_value": asked["production_value"],
    }


def _is_a_library(name: str) -> bool:
    """Whether a module is installed, and it and the packages around it were imported without fault."""
    spec: Any = getattr(sys.modules.get(name), "__dict__", {}).get("__spec__")
    package = name.rpartition(".")[0]
    if getattr(spec, "name", None) != name or (package and not _is_a_library(package)):
        return False
    places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
    return bool(places) and all(map(is_installed, places))
