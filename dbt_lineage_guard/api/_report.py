"""The report, and the plugin that shows it."""

import os
from pathlib import Path

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.features.report.results import PluginFiles, ReportResult
from dbt_lineage_guard.project.load import LoadOptions
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = ["PluginFiles", "ReportResult", "plugin", "report"]


def report(
    folder: str | Path = ".",
    *,
    out: str | Path,
    fixes: bool = True,
    relationships: bool = True,
    stamp: bool = False,
    airflow_url: str | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> ReportResult:
    """Write index.html and report.json into `out`, which is relative to the folder."""
    from dbt_lineage_guard.features.report.steps import ReportOptions, refuse_bad_options, write_report

    target = Path(folder, os.path.expanduser(out))
    options = ReportOptions(fixes, relationships, stamp, airflow_url, progress)
    refuse_bad_options(target, options)
    loaded = load_folder(folder, airflow_python, use_cache, progress)
    cache = LoadOptions(airflow_python, use_cache, progress).cache(loaded.workspace)
    return write_report(loaded, target, options._replace(cache=cache))


def plugin(folder: str | Path = ".", *, out: str | Path) -> PluginFiles:
    """Copy the Airflow plugin into the plugins folder `out`, which is relative to the folder."""
    from dbt_lineage_guard.features.report.plugin_files import write_plugin

    return write_plugin(Path(folder, os.path.expanduser(out)))
