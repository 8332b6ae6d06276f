"""What `init` and `probe` wrote, for people."""

from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.init.results import Written
from dbt_lineage_guard.system.terminal import counted, printable


def written_text(written: Written, next_step: str) -> str:
    counts = f"{counted(written.dags, 'DAG')} loaded, {counted(len(written.failed_files), 'file')} failed"
    done = f"Wrote {printable(written.path)}: {counts}."
    return "\n".join([*failure_lines(written.failed_files), done, next_step])
