"""Status 1 means findings, and nothing else."""

import os
import subprocess
import sys

import pytest

from tests.support import write, write_export


@pytest.mark.parametrize("arguments", [["check"], ["jobs", "--format", "json"], ["--help"]], ids=" ".join)
def test_output_that_cannot_be_written(tmp_path, arguments):
    write_export(write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}"}), {"a": "select 1"})
    command = [sys.executable, "-m", "dbt_lineage_guard", *arguments]
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed_pipe, open("/dev/full", "w") as full_disk:
        runs = [
            subprocess.run(command, cwd=tmp_path, stdout=out, stderr=subprocess.PIPE, text=True)
            for out in (closed_pipe, full_disk)
        ]
    assert [(done.returncode, "Traceback" in done.stderr) for done in runs] == [(141, False), (2, False)]
    assert "No space left" in runs[1].stderr
