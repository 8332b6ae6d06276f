import json
from typing import Literal

import click

from dbt_lineage_guard import api


@click.command()
@click.argument("of", type=click.Choice(["config", "output"]))
def schema(of: Literal["config", "output"]) -> None:
    """Print the JSON Schema of lineage_guard.yml, or of the commands' JSON."""
    click.echo(json.dumps(api.schema(of), indent=2))
