"""Runs the steps of the product's action.yml, except its installation. Arguments: expression=value."""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from ruamel.yaml import YAML

checkout = os.environ.get("LINEAGE_GUARD_CHECKOUT")
checkout = checkout or json.loads(distribution("dbt-lineage-guard").read_text("direct_url.json"))["url"].removeprefix("file://")
action = YAML(typ="safe").load(Path(checkout, "action.yml"))
known = {f"inputs.{name}": str(spec.get("default", "")) for name, spec in action["inputs"].items()}
known |= {"inputs.airflow-python": os.environ["AIRFLOW_PYTHON"], "inputs.token": "none", "github.event_name": "pull_request"}
known |= dict(pair.split("=", 1) for pair in sys.argv[1:])


def filled(text):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: next(filter(None, (known.get(p.strip()) for p in m[1].split("||"))), ""), str(text))


with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "lineage-guard/bin").mkdir(parents=True)
    Path(scratch, "lineage-guard/bin/lineage-guard").symlink_to(shutil.which("lineage-guard"))
    shared = {
        "RUNNER_TEMP": scratch, "GITHUB_STEP_SUMMARY": f"{scratch}/summary", "GITHUB_REPOSITORY": "team/pipelines",
        "GITHUB_ACTION_PATH": checkout, "GITHUB_EVENT_NAME": known["github.event_name"], "GITHUB_OUTPUT": f"{scratch}/output",
    }
    status = 0
    for step in action["runs"]["steps"]:
        if step.get("name") != "Install" and (step.get("name") != "Comment" or known["inputs.comment"] == "true"):
            own = {name: filled(value) for name, value in step.get("env", {}).items()}
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", filled(step["run"])], env=os.environ | shared | own)
            status = status or done.returncode
sys.exit(status)
