import re
import subprocess
import sys

import pytest

from tests.readme import SECTIONS, block, clone_in, run_block
from tests.support import ROOT, commit, git, write


def test_every_block_of_commands_is_run_somewhere():
    """`.ci/run` runs dev.py, and tests/dbt_package/test_macro.py the block for dbt."""
    headings = [heading for heading in SECTIONS if block(heading)]
    assert headings == [
        "dbt-lineage-guard",
        "On your own repository",
        "Closing the gaps",
        "Other questions",
        "Inside dbt",
    ]
    usage = subprocess.run([sys.executable, ROOT / "dev.py"], capture_output=True, text=True).stderr
    assert all(line.partition("#")[0].strip() in usage for line in block(headings[0]).splitlines())


def test_links_lead_to_files_and_headings():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                page.name,
                anchor,
            )


@pytest.mark.slow
def test_the_commands_work_on_the_example(tmp_path):
    clone = clone_in(tmp_path)
    example = commit(write(clone / "example_project", {".gitignore": "target\nlogs"}))
    git(example, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert block("dbt-lineage-guard", "") in run_block("On your own repository", clone)

    answers = run_block("Other questions", example)
    assert all(text in answers for text in ("morning_dashboard", "runs repeat", "Critical path", "many-to-one"))
    assert (clone / "site/index.html").exists()

    run_block("Closing the gaps", example, typed="a\n" * 3)
    assert len(git(example, "diff", "--name-only").split()) == 3
