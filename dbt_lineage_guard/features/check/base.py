"""`check --base`: loads the earlier revision beside the working tree, and keeps what the change introduced."""

import os
import posixpath
import tempfile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.loading import find_config, read_settings
from dbt_lineage_guard.config.relocation import relocated
from dbt_lineage_guard.features.check.checking import Filters, check_graphs, filter_findings
from dbt_lineage_guard.features.check.results import CheckResult, Comparison
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import DbtSettings, Settings, Workspace
from dbt_lineage_guard.project.load import Loaded, LoadOptions, load
from dbt_lineage_guard.readers.airflow.loading import interpreter_for
from dbt_lineage_guard.reconciler.comparison import gone, new_or_worse, with_cause
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.reconciler.rules import stale_decision
from dbt_lineage_guard.system import git
from dbt_lineage_guard.system.files import relative

_MADE_FROM_THE_REVISION = ("target", "logs", "__pycache__")


class Base(NamedTuple):
    ref: str
    # Files that stand for the earlier side: one manifest for each dbt project, and an export of the DAGs.
    manifests: tuple[Path, ...] = ()
    export: Path | None = None


def compare(workspace: Workspace, base: Base, filters: Filters, options: LoadOptions) -> CheckResult:
    top = git.top_folder(workspace.root)
    if top is None:
        raise InputError(f"--base {base.ref}: {workspace.root} is not in a git repository, or git is not installed")
    commit = git.branch_point(top, base.ref)
    head = load(workspace, options)
    options.progress(f"Loading {base.ref}")
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        copy = Path(scratch).resolve() / top.name
        git.write_revision(top, commit, copy)
        try:
            # Both sides get today's records, so that only a change of code can introduce a finding.
            then = _earlier_workspace(head, base, top, copy)
            earlier = load(then, _options_for_a_copy(workspace, options), head.readings.observations)
        except InputError as error:
            cause = str(error).replace(f"{copy}{os.sep}", "")
            raise InputError(
                f"in {base.ref}: {cause}\n  --base-manifest and --base-export can supply the earlier side."
            ) from error

    before, after = graphs_of(earlier.assembled.pipeline), graphs_of(head.assembled.pipeline)
    old, current = (reconcile(graphs, workspace.settings.rules) for graphs in (before, after))
    result = check_graphs(head, after, filters)
    # A decision's staleness is not the change's doing.
    own = [finding for finding in result.findings if finding.rule != stale_decision.RULE.name]
    introduced = tuple(with_cause(finding, before, after) for finding in new_or_worse(own, old))
    # A DAG that did not load has not been fixed.
    fixed = [
        finding for finding in gone(current, old) if not head.export.failures or finding.job in after.pipeline.jobs
    ]
    moves = {
        relative(top / a, workspace.root): relative(top / b, workspace.root)
        for a, b in git.renamed_files(top, commit).items()
    }
    still_failing = (
        f.location.path for f in head.export.failures if any(_is_same(f, o, moves) for o in earlier.export.failures)
    )
    comparison = Comparison(
        base.ref,
        commit,
        filter_findings(fixed, before.pipeline, filters),
        len(own) - len(introduced),
        tuple(still_failing),
    )
    return replace(result, findings=introduced, base=comparison)


def _options_for_a_copy(workspace: Workspace, options: LoadOptions) -> LoadOptions:
    python = options.airflow_python or (
        None if workspace.settings.airflow.command else interpreter_for(workspace, None)[0]
    )
    return options._replace(
        airflow_python=python and interpreter_for(workspace, python)[0], cache_for=workspace.root / "--base"
    )


def _is_same(now: LoadFailure, then: LoadFailure, moves: dict[str, str]) -> bool:
    path, old = now.location.path, then.location.path
    return path == moves.get(old, old) or (posixpath.basename(path), now.cause) == (posixpath.basename(old), then.cause)


def _earlier_workspace(head: Loaded, base: Base, top: Path, copy: Path) -> Workspace:
    now, root = head.workspace, copy / head.workspace.root.relative_to(top)
    made = [entry.manifest for entry in now.settings.dbt or ()] + [now.settings.airflow.export]
    _link_what_git_lacks(top, copy, [Path(os.path.abspath(now.path(path))) for path in made if path])
    root.mkdir(parents=True, exist_ok=True)
    config = find_config(root)
    settings = read_settings(config, check_paths=False) if config else now.settings
    airflow = replace(settings.airflow, python=now.settings.airflow.python, command=now.settings.airflow.command)
    moved = relocated(Workspace(now.root, replace(settings, airflow=airflow)), top, copy).settings
    earlier = with_discovered(Workspace(root, _without_missing_paths(moved, base, now.settings)))
    for entry in earlier.settings.dbt or ():
        _share_packages(earlier, entry, head)
    return earlier


def _link_what_git_lacks(top: Path, copy: Path, made: list[Path]) -> None:
    """Environment files and installed packages are the same on both sides. What was made from the code is not."""
    for name in git.paths_outside_history(top):
        source, link = top / name, copy / name
        if source.name in _MADE_FROM_THE_REVISION or any(path.is_relative_to(source) for path in made):
            continue
        if link.is_dir() and not any(link.iterdir()):
            link.rmdir()  # a submodule
        if link.parent.is_dir() and link.parent.resolve().is_relative_to(copy) and not os.path.lexists(link):
            link.symlink_to(source)


def _without_missing_paths(settings: Settings, base: Base, now: Settings) -> Settings:
    """Today's settings may name folders that the earlier revision lacks; discovery then finds its own."""
    entries = [
        entry for entry in settings.dbt or () if not entry.project or Path(entry.project, "dbt_project.yml").exists()
    ]
    entries = [replace(e, manifest=None) if e.project and not Path(e.manifest or "").is_file() else e for e in entries]
    if base.manifests:
        entries = entries or [DbtSettings()] * len(now.dbt or ())
        if len(base.manifests) != len(entries):
            raise InputError(f"give --base-manifest once for each of the {len(entries)} dbt projects, in their order")
        entries = [replace(entry, manifest=str(path)) for entry, path in zip(entries, base.manifests, strict=True)]
    airflow = replace(
        settings.airflow,
        dags=None if base.export else tuple(filter(os.path.exists, as_tuple(settings.airflow.dags))) or None,
        export=str(base.export) if base.export else settings.airflow.export,
        env_files=tuple(filter(os.path.exists, as_tuple(settings.airflow.env_files))),
    )
    views = tuple(filter(os.path.exists, as_tuple(settings.views)))
    return replace(
        settings, dbt=tuple(entries) if entries or settings.dbt == () else None, airflow=airflow, views=views
    )


def _share_packages(earlier: Workspace, entry: DbtSettings, head: Loaded) -> None:
    folder = earlier.path(entry.project or ".")
    same_place = [opened for opened in head.opened if opened.files.shown_folder == relative(folder, earlier.root)]
    for files in [one.files for one in same_place or head.opened if entry.project and one.files.folder]:
        name = files.setting("packages-install-path", "dbt_packages")
        if files.folder and (files.folder / name).is_dir() and not os.path.lexists(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(files.folder / name)
