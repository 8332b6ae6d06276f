"""`check`, answered from the cache when everything that it would judge is as it was last time."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.features.check.baseline_file import BASELINE_NAME
from dbt_lineage_guard.features.check.decisions_file import DECISIONS_NAME
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.load import Inputs, LoadOptions, loaded_from, read_inputs
from dbt_lineage_guard.readers.airflow.production import dag_warnings, why_not_production
from dbt_lineage_guard.system.cache import Cache, digest, file_digest, in_order
from dbt_lineage_guard.system.files import changed_since
from dbt_lineage_guard.system.programs import Notice


class _Remembered(Struct):
    result: CheckResult
    # The files that were read after the inputs, and a digest of them.
    files: list[str]
    fingerprint: str
    # Of the names of all files, if a task's file was looked for among them.
    listing: str | None


def remembered_check(
    workspace: Workspace, options: LoadOptions, teams: Sequence[str], dags: Sequence[str]
) -> CheckResult:
    """The inputs are read as always, each from a cache of its own. Only putting them together is saved."""
    inputs, runs = read_inputs(workspace, options), workspace.settings.runs
    is_cached = options.use_cache and not why_checks_are_not_cached(workspace)
    cache, key = (options.cache(workspace), _key(workspace, inputs, teams, dags)) if is_cached else (Cache(None), "")
    known = cache.get("check", key, _Remembered)
    if known and _still_holds(known, workspace):
        return known.result

    if obstacle := cache.obstacle:
        options.progress(Notice(f"The cache is not used: {obstacle}"))
    from dbt_lineage_guard.features.check.checking import Filters, check

    stores = [str(workspace.path(name)) for name in (DECISIONS_NAME, BASELINE_NAME, runs.observed, runs.pulled)]
    before, listing = _fingerprint(stores), _listing(workspace) if is_cached else None
    loaded = loaded_from(workspace, inputs, options)
    result = check(loaded, Filters(teams, dags))
    models = [ref.location.path for ref in loaded.assembled.pipeline.hidden_refs]
    files = [*stores, *(str(workspace.root / path) for path in (*models, *loaded.files.read_from_disk))]
    remembered = _Remembered(result, files, _fingerprint(files), listing if loaded.files.was_listed else None)
    # What changed meanwhile may have been seen either way.
    if before == _fingerprint(stores) and not any(changed_since(path, inputs.started) for path in files):
        # The next run opens the projects as this one has found that production runs them.
        as_run = inputs._replace(opened=loaded.opened, export=loaded.export)
        cache.put("check", _key(workspace, as_run, teams, dags) if is_cached else "", remembered)
    return result


def why_checks_are_not_cached(workspace: Workspace) -> str | None:
    if workspace.settings.runs.patterns:  # They can be too large to be worth a digest.
        return "`runs` names raw records; `observe` condenses them"
    return "`deadlines` are judged by the latest durations" if workspace.settings.deadlines else None


def _still_holds(known: _Remembered, workspace: Workspace) -> bool:
    has_same_files = known.listing is None or known.listing == _listing(workspace)
    return has_same_files and known.fingerprint == _fingerprint(known.files)


def _listing(workspace: Workspace) -> str:
    return digest(Repository({}, workspace.root).under("."))


def _key(workspace: Workspace, inputs: Inputs, *filters: Sequence[str]) -> str:
    """All that a check depends on before it reads the tasks. Decisions expire, so the day counts."""
    of_dbt = [
        (opened.identity, opened.warning, opened.problem, opened.dbt, opened.invocation) for opened in inputs.opened
    ]
    of_dags = [*dag_warnings(inputs.export, workspace), *why_not_production(inputs.export, workspace)]
    read = (inputs.view_files, inputs.environment, of_dbt, of_dags)
    return digest(in_order([workspace.settings, inputs.export]), read, filters, date.today())


def _fingerprint(files: Iterable[str]) -> str:
    return digest([(Path(path).exists(), file_digest(Path(path))) for path in files])
