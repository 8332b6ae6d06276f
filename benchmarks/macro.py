#!/usr/bin/env python3
"""Time the dbt macro on 2,000 generated models, from inside dbt, so that parsing is left out.

`lineage-guard` and `dbt` must be on PATH, with Airflow beside them.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TIMER = """{% macro timed() %}{% for _ in range(5) %}
{% set started = modules.datetime.datetime.now() %}
{% do lineage_guard.lineage_guard_check('never', none, 'json') %}
{% do print('seconds ' ~ (modules.datetime.datetime.now() - started).total_seconds()) %}
{% endfor %}{% endmacro %}"""

with tempfile.TemporaryDirectory() as scratch:
    project = Path(scratch, "project")
    subprocess.run(
        [sys.executable, Path(__file__).with_name("make_project.py"), project, "--models", "2000"], check=True
    )

    def run(*command: str) -> str:
        return subprocess.run(command, cwd=project / "dbt", check=True, stdout=subprocess.PIPE, text=True).stdout

    def report(case: str) -> None:
        seconds = list(
            map(float, re.findall(r"^seconds (.*)", run("dbt", "-q", "run-operation", "timed"), re.MULTILINE))
        )
        print(f"macro at 2,000 models, {case}: first {seconds[0]:.2f} s, median {statistics.median(seconds):.2f} s")

    (project / "dbt/macros/timed.sql").write_text(TIMER)
    run("lineage-guard", "-C", "..", "dbt", "install")
    run("dbt", "-q", "deps")
    run("dbt", "-q", "parse")
    run("lineage-guard", "-C", "..", "dbt", "export")
    report("as exported")
    parent = min(project.glob("dbt/models/sales1/marts/*.sql")).stem
    for model in sorted(project.glob("dbt/models/growth2/intermediate/*.sql"))[:10]:
        model.write_text(f"{model.read_text()}\n-- {{{{ ref('{parent}') }}}}\n")
    report("with ten new refs")
