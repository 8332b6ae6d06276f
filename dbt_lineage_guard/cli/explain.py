from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.check.causes_text import explanation_text


@click.command()
@click.argument("rule_or_id")
@format_option
@loading_options
@click.pass_obj
def explain(folder: Path, /, rule_or_id: str, output: str, **options: Any) -> None:
    """Say what a rule, a finding or a cause means, and how to fix it."""
    with progress_display() as progress:
        result = api.explain(rule_or_id, folder, progress=progress, **options)
    show(result, output, lambda: explanation_text(result))
