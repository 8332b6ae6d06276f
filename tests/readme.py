"""Runs the README's blocks of commands as they are written."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, copy_project


def sections_of(page):
    return {text.partition("\n")[0]: text for text in re.split(r"(?m)^#+ ", (ROOT / page).read_text())}


SECTIONS = sections_of("README.md")
# tests/test_installation.py does the installing.
STAND_INS = {
    "pip install .": "true",
    "uv tool install .": "true",
    "path/to/your/repository": "example_project",
    "path/to/airflow-env/bin/python": sys.executable,
}


def block(heading, language="sh", sections=SECTIONS):
    return dict(reversed(re.findall(r"(?ms)^```(\w*)\n(.*?)^```", sections[heading]))).get(language)


def clone_in(folder):
    copy_project(ROOT / "example_project", folder / "clone/example_project")
    (folder / "clone/.venvs").mkdir()
    (folder / "clone/.venvs/main").symlink_to(Path(sys.executable).parents[1])
    return folder / "clone"


def run_block(heading, folder, typed="", sections=SECTIONS):
    """Each line must exit with 0, or as its comment says."""
    script = ""
    for line in block(heading, sections=sections).splitlines():
        status = re.search(r"# exits with (\d)|$", line)[1] or 0
        for written, real in STAND_INS.items():
            line = line.replace(written, real)
        script += f"{line}\n[ $? = {status} ] || exit 9\n"
    done = subprocess.run(["bash", "-c", script], cwd=folder, input=typed, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
