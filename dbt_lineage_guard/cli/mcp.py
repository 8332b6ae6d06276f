from importlib.util import find_spec
from pathlib import Path

import click

from dbt_lineage_guard.cli.shared import loading_options
from dbt_lineage_guard.model.errors import InputError


@click.command()
@loading_options
@click.pass_obj
def mcp(folder: Path, airflow_python: str | None, use_cache: bool) -> None:
    """Answer an agent's questions about tables, joins, impact and its own edits."""
    if find_spec("mcp") is None:
        raise InputError("this needs the MCP SDK. Install dbt-lineage-guard with its `mcp` extra.")
    from dbt_lineage_guard.agent.project import WatchedProject
    from dbt_lineage_guard.agent.server import serve

    serve(WatchedProject(folder, airflow_python, use_cache))
