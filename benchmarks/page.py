"""Time the stand-alone page of a generated project in Chromium. Run as `python -m benchmarks.page`.

`lineage-guard` and `dbt` must be on PATH, with Airflow beside them. The page is usable once its list is shown and
both graphs of the first gap are drawn. Each round has a new browser window, and so no cache.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.compare import project_of
from tests.browser import chromium, new_page

VIEWS = ("owners", "impact", "levels", "relationships", "coverage")
# Resolves to the page's own clock, once every graph is drawn and that frame is painted.
_DRAWN = """() => new Promise((resolve) => {
  const isDrawn = () => document.querySelector(".detail") && !document.querySelector(".canvas:empty");
  const look = () => requestAnimationFrame(isDrawn() ? () => resolve(performance.now()) : look);
  look();
})"""
_GO = """(view) => new Promise((resolve) => {
  const started = performance.now();
  new MutationObserver(() => resolve(started)).observe(document.querySelector("main"), { childList: true });
  location.hash = `view=${view}`;
})"""


def time_the_page(page_file: Path, rounds: int) -> None:
    times: dict[str, list[float]] = {name: [] for name in ("usable", *VIEWS)}
    with chromium() as browser:
        for _ in range(rounds):
            with new_page(browser, offline=True) as page:
                page.goto(page_file.as_uri(), wait_until="commit")
                times["usable"].append(page.evaluate(_DRAWN))
                if page.locator(".canvas svg").count() != 2:
                    sys.exit("the page did not draw the first gap")
                for view in VIEWS:
                    started = page.evaluate(_GO, view)
                    times[view].append(page.evaluate(_DRAWN) - started)
                if page.errors:
                    sys.exit(f"the page failed: {page.errors}")
    medians = ", ".join(f"{name} {statistics.median(time) / 1000:.2f} s" for name, time in times.items())
    print(f"page of {page_file.stat().st_size / 1e6:.1f} MB, medians of {rounds}: {medians}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=int, nargs="+", default=[10_000])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the projects for the next run")
    options = parser.parse_args()
    os.environ["DO_NOT_TRACK"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        for models in options.models:
            project = project_of(models, (options.keep or Path(scratch)).resolve())
            subprocess.run(["lineage-guard", "report", "--out", "report"], cwd=project, check=True)
            time_the_page(project / "report/index.html", options.rounds)


if __name__ == "__main__":
    main()
