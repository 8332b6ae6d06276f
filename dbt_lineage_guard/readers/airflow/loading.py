"""Gets each DAG file from the cache, or by running the probe."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.airflow import load_hints
from dbt_lineage_guard.readers.airflow.dag_cache import DagCache, Inputs
from dbt_lineage_guard.readers.airflow.exports import is_a_source, masked_export, source_digest
from dbt_lineage_guard.readers.airflow.launching import HOW_TO_SUPPLY_AIRFLOW, launch_for, request_for
from dbt_lineage_guard.readers.airflow.merging import merged
from dbt_lineage_guard.readers.airflow.probe_process import Event, Launch, NoAirflowError, run_probe
from dbt_lineage_guard.system.cache import Cache, digest, in_order, program_identity
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import Notice, Progress, usable_cores

# Each holds what its DAG file makes, which can be a whole dbt manifest.
_MOST_PROCESSES = 4


class DbtAids(NamedTuple):
    """What Cosmos DAGs need from the dbt side in order to load."""

    # Where a DAG expects a manifest -> the current one, when the file there is missing or old.
    # The call may wait for `dbt parse`.
    manifests: Callable[[], Mapping[Path, bytes]]
    executable: str | None


def probe_dags(
    workspace: Workspace,
    python: str | None,
    aids: DbtAids,
    store: Cache,
    progress: Progress,
    only: Collection[str] | None = None,
    on_start: Callable[[], None] = lambda: None,
    prelude: str = "",
) -> DagExport:
    """`python` is the command line's interpreter, which outranks the settings. `only` names the files to load.

    `prelude` runs before `airflow.before_import`, and is in no key.
    If no DAG is in the cache, Airflow is started before the manifests are asked for.
    """
    if not as_tuple(workspace.settings.airflow.dags):
        return DagExport()
    request, launch = request_for(workspace), launch_for(workspace, python, aids.executable)
    launch = launch._replace(replacements=aids.manifests)
    obstacle = why_dags_are_not_cached(workspace, python)
    if store.obstacle:
        progress(Notice(f"The cache is not used: {store.obstacle}"))
    elif obstacle and store.is_on:
        progress(Notice(f"The cache is not used for DAGs: {obstacle}"))
    if obstacle or only is not None:
        store = Cache(None)
    # A terminal, an editor and a git hook each have their own environment, and take turns.
    environment = {name: value for name, value in launch.environment.items() if name != "PWD"}
    kept = DagCache(store.section(environment), _key(request, launch), workspace.root, launch.replacements)
    if (export := kept.whole()) is None:
        request = {**request, "only": only and sorted(only), "prelude": prelude}
        export = _loaded(launch, request, kept, store.is_on, progress, on_start)
    if kept.unsteady:
        changed = listed(sorted(kept.unsteady), 3)
        progress(Notice(f"The cache cannot keep the DAGs that read {changed}, which changed while they were loading"))
    for sentence in uncached_files(export) if store.is_on else ():
        progress(Notice(sentence))
    return export


def uncached_files(export: DagExport) -> Iterator[str]:
    """A sentence for each reason why files are loaded every time."""
    for reason in sorted(set(export.uncached.values())):
        files = [path for path, why in export.uncached.items() if why == reason]
        yield f"The cache cannot keep {listed(files, 3)}, since loading {reason}"


def why_dags_are_not_cached(workspace: Workspace, python: str | None) -> str | None:
    airflow = workspace.settings.airflow
    if airflow.command and not python:
        return "what `airflow.command` reads cannot be seen"
    return "with `airflow.allow_network`, they can depend on any service" if airflow.allow_network else None


def _key(request: dict[str, Any], launch: Launch) -> str:
    """It leaves out the root, so that a copy of the workspace has the same. DAG files may look at the calendar."""
    interpreter = program_identity(launch.command[0], launch.folder)
    return digest(in_order(request), launch.command, interpreter, date.today())


def _loaded(
    launch: Launch,
    request: dict[str, Any],
    kept: DagCache,
    is_kept: bool,
    progress: Progress,
    on_start: Callable[[], None],
) -> DagExport:
    started, parts, reader = time.time(), kept.unchanged_files(), _Reader(launch, request)
    progress("Starting Airflow")
    request = {**request, "skip": sorted(parts), "processes": min(usable_cores(), _MOST_PROCESSES)}
    fresh: dict[str, tuple[DagExport, Inputs]] = {}
    try:
        for event in run_probe(launch, request, progress):
            if event["event"] == "started":
                on_start()
            elif event["event"] == "loaded":
                part, noted = reader.file_part(event)
                parts[event["path"]] = part
                if noted and not part.failures and (inputs := kept.inputs_from(noted)):
                    fresh[event["path"]] = (part, inputs)
    except NoAirflowError as error:
        raise InputError(
            f"{launch.command[0]}: has no Airflow to load the DAGs with. {HOW_TO_SUPPLY_AIRFLOW}"
        ) from error
    except InputError as error:
        cause = reader.secrets(frozenset()).masked(str(error))
        raise InputError(f"{launch.command[0]}: Airflow could not be started to load the DAGs: {cause}") from None

    by_file = {path: parts[path] for path in event["files"] if path in parts}
    export = merged(reader.common_part(event), by_file)
    shared, of_folders = (kept.inputs_from(event[name]) for name in ("shared_inputs", "folder_inputs"))
    if is_kept and shared and of_folders:
        kept.keep_files(event["files"], fresh, shared, started)
        if not export.uncached:
            kept.keep_whole(export, [shared, of_folders, *(inputs for _, inputs in fresh.values())], started)
    return export


class _Reader:
    """Turns the probe's events into parts of an export. Nothing leaves here before its secrets are taken out."""

    def __init__(self, launch: Launch, request: Mapping[str, Any]) -> None:
        self._root, self._request = launch.folder, request
        environment = {**launch.environment, **request["env"]}
        self.secrets = cache(lambda seen: Secrets(environment, request["variables"], seen=seen))
        self._digest = cache(source_digest)

    def file_part(self, event: Event) -> tuple[DagExport, dict[str, Any] | None]:
        """What one DAG file gave, and the probe's notes on its inputs."""
        path = event["path"]
        if event["report"] is None:
            failure = load_hints.stopped(path, event["status"], self._request["timeout"], self._root)
            return DagExport(failures=(failure,), uncached={path: "fails"}), None
        report = json.loads(event["report"])
        secrets = self._secrets_with(report["export"], report["held"])
        part = self._part(report["export"], secrets, report["inputs"]["read"])
        if error := report["failure"]:
            texts = {key: secrets.masked(error.get(key) or "") for key in ("cause", "root_cause", "path", "key")}
            masked = {**error, **texts, "file": path}
            part = replace(part, failures=(load_hints.explained(masked, self._root),))
        reason = "fails" if error else report["inputs"]["unseen"]
        return replace(part, uncached={path: reason} if reason else {}), report["inputs"]

    def common_part(self, event: Event) -> DagExport:
        shared, of_folders = event["shared_inputs"], event["folder_inputs"]
        secrets = self.secrets(frozenset())
        part = self._part(event["export"], secrets, [*of_folders["read"], *shared["read"]])
        reason = shared["unseen"] or of_folders["unseen"]
        uncached = {"any DAG file": f"plugins, libraries or `airflow.before_import` {reason}"} if reason else {}
        return replace(part, uncached=uncached)

    def _secrets_with(self, found: dict[str, Any], held: list[Any]) -> Secrets:
        """Also with those that the file's own values show."""
        values = [module["values"] for module in found["modules"].values()]
        instances = [task["instances"] for dag in found["dags"] for task in dag["tasks"]]
        defaults = [{asked["name"]: asked["default"]} for asked in found["assumptions"]]
        return self.secrets(frozenset(self.secrets(frozenset()).named_in([values, instances, defaults, held])))

    def _part(self, found: dict[str, Any], secrets: Secrets, read: Iterable[str]) -> DagExport:
        paths = filter(is_a_source, (relative(Path(path), self._root) for path in read))
        digests = {path: known for path in paths if (known := self._digest(self._root / path))}
        return replace(msgspec.convert(masked_export(found, secrets), DagExport), digests=digests)
