import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.init.text import diagnosis_text


@click.command()
@format_option
@loading_options
@click.pass_obj
def doctor(folder: Path, /, output: str, **options: Any) -> None:
    """Show how far this set-up can be trusted, and which settings would help most."""
    with progress_display() as progress:
        result = api.doctor(folder, progress=progress, **options)
    show(result, output, lambda: diagnosis_text(result))
    sys.exit(3 if result.problems else 0)
