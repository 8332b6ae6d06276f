import sys
from pathlib import Path
from typing import Any, TextIO

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    dag_option,
    loading_options,
    partial_option,
    progress_display,
    show,
)
from dbt_lineage_guard.config.loading import workspace_root
from dbt_lineage_guard.features.check.annotations import as_github, as_sarif
from dbt_lineage_guard.features.check.causes_text import check_text
from dbt_lineage_guard.features.check.findings_text import incomplete_sentences
from dbt_lineage_guard.features.check.markdown import as_markdown
from dbt_lineage_guard.model.findings import SEVERITIES, FailOn
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.git import top_folder

_FOR_CODE_REVIEW = {"markdown": as_markdown, "sarif": as_sarif, "github": as_github}


@click.command()
@click.option(
    "--fail-on", type=click.Choice([*SEVERITIES, "never"]), default="error", help="Exit with 1 from this severity up."
)
@click.option("--base", metavar="REF", help="Report only what was introduced since this git revision.")
@click.option(
    "--base-manifest",
    "base_manifests",
    multiple=True,
    metavar="FILE",
    help="That revision's manifest; once for each project.",
)
@click.option("--base-export", metavar="FILE", help="That revision's export of the DAGs.")
@click.option("--team", "teams", multiple=True, metavar="TEAM", help="Only this team's jobs; may be repeated.")
@dag_option
@click.option("--all", "everything", is_flag=True, help="Show every finding, info too.")
@partial_option
@click.option("--format", "output", type=click.Choice(["text", "json", *_FOR_CODE_REVIEW]), default="text")
@click.option(
    "--markdown-file", type=click.File("w", encoding="utf-8", lazy=True), help="Also write Markdown to this file."
)
@loading_options
@click.pass_obj
def check(
    folder: Path,
    /,
    fail_on: FailOn,
    everything: bool,
    allow_partial: bool,
    output: str,
    markdown_file: TextIO | None,
    **options: Any,
) -> None:
    """Find the reads that nothing waits for."""
    with progress_display() as progress:
        result = api.check(folder, progress=progress, **options)

    def text() -> str:
        if output in _FOR_CODE_REVIEW:
            return _FOR_CODE_REVIEW[output](result, _way_from_the_top(folder))
        return check_text(result, everything=everything)

    if markdown_file:
        click.echo(as_markdown(result, _way_from_the_top(folder)), markdown_file)
    incomplete = incomplete_sentences(result.coverage) if output != "text" else []
    show(result, output, text, [*result.warnings, *incomplete], result.coverage.failed_files)
    sys.exit(result.exit_status(fail_on, allow_partial=allow_partial))


def _way_from_the_top(folder: Path) -> str:
    root = workspace_root(folder)
    top = top_folder(root)
    return f"{relative(root, top)}/" if top and top != root else ""
