import sys
from pathlib import Path
from typing import Any, get_args

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.relationships.results import Export, RelationshipsResult
from dbt_lineage_guard.features.relationships.text import path_text, queries_text, references_text, relationships_text

_MOST_SKIPPED = 30


@click.command()
@click.argument("more_queries", nargs=-1, metavar="")
@click.option(
    "--queries", multiple=True, metavar="PATH...", help="Also read these .sql files and notebooks, folders or patterns."
)
@click.option("--connection", metavar="ID", help="Where those queries run; by default in the dbt warehouse.")
@click.option("--dialect", metavar="DIALECT", help="Their dialect, if no connection says.")
@click.option("--no-dags", "read_dags", is_flag=True, flag_value=False, default=True, help="Do not start Airflow.")
@click.option("--origin", is_flag=True, help="Trace keys through models to the tables that they come from.")
@click.option("--table", "tables", multiple=True, metavar="TABLE", help="Only this table's; may be repeated.")
@click.option("--references", metavar="TABLE", help="List every table that holds this table's key.")
@click.option("--find", metavar="VALUE", help="With --references, print the queries that find the rows of this key.")
@click.option("--path", nargs=2, metavar="A B", help="Print the joins that lead from A to B.")
@click.option("--verify", is_flag=True, help="Count duplicate keys and orphans in the warehouse, through dbt.")
@click.option("--dry-run", is_flag=True, help="With --verify, print its queries and run none.")
@click.option(
    "--format",
    "output",
    type=click.Choice(["text", "json", *get_args(Export)]),
    default="text",
    help="Also a diagram, YAML for dbt, or compact context for an agent.",
)
@partial_option
@loading_options
@click.pass_obj
def relationships(
    folder: Path, /, more_queries: tuple[str, ...], output: Any, allow_partial: bool, **options: Any
) -> None:
    """List the keys that tables are joined on, and what is known of each."""
    # A shell turns `--queries *.sql` into several arguments.
    if more_queries and not options["queries"]:
        raise click.UsageError(f"Got unexpected extra argument ({more_queries[0]}). Name files with --queries.")
    options["queries"] += more_queries
    export = output if output in get_args(Export) else None
    with progress_display() as progress:
        result = api.relationships(folder, export=export, progress=progress, **options)

    coverage = result.coverage
    skipped = [f"{skip.place}: skipped: {skip.cause}" for skip in coverage.skipped]
    if len(skipped) > _MOST_SKIPPED + 1:
        skipped[_MOST_SKIPPED:] = [f"{len(skipped) - _MOST_SKIPPED} more were skipped, which --format json lists"]
    text = _short_answer(result, options["verify"], options["dry_run"])
    # Only the full list names the DAG files that failed by itself.
    form = output if text is None or output == "json" else "other"
    show(
        result,
        form,
        lambda: relationships_text(result) if text is None else text,
        [*result.warnings, *skipped],
        coverage.failed_files,
    )
    is_unmeasured = not options["dry_run"] and any(e.measured and e.measured.problem for e in result.relationships)
    is_complete = (coverage.statements or result.relationships) and not coverage.failed_files and not is_unmeasured
    sys.exit(0 if is_complete or allow_partial else 3)


def _short_answer(result: RelationshipsResult, verify: bool, dry_run: bool) -> str | None:
    if dry_run:
        return queries_text(result)
    if result.export is not None or verify:
        return result.export
    return path_text(result.path) if result.path else references_text(result.references) if result.references else None
