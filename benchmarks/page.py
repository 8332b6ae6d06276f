"""Time `lineage-guard report` on generated projects, and its page in Chromium. Run as `python -m benchmarks.page`.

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

from benchmarks.compare import measure
from tests.browser import chromium, new_page

VIEWS = ("owners", "impact", "levels", "relationships", "coverage")
MODELS_IN_A_DAG = 50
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


def generated(folder: Path, models: int) -> Path:
    project = folder / str(models)
    if not (project / "dbt/target/manifest.json").exists():
        sizes = ["--models", str(models), "--dags", str(max(1, models // MODELS_IN_A_DAG))]
        subprocess.run([sys.executable, Path(__file__).with_name("make_project.py"), project, *sizes], check=True)
        subprocess.run(["dbt", "parse", "-q"], cwd=project / "dbt", check=True)
    return project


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
    medians = ", ".join(f"{name} {statistics.median(each) / 1000:.2f} s" for name, each in times.items())
    print(f"  page of {page_file.stat().st_size / 1e6:.1f} MB, medians of {rounds}: {medians}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the projects for the next run")
    options = parser.parse_args()
    os.environ["DO_NOT_TRACK"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        for models in options.models:
            project = generated((options.keep or Path(scratch)).resolve(), models)
            command = ["lineage-guard", "report", "--out", "report", "--no-cache"]
            seconds, memory, _ = measure(command, project, dict(os.environ))
            print(f"report at {models:,} models, with no cache: {seconds:.1f} s, {memory / 1e6:.0f} MB", flush=True)
            time_the_page(project / "report/index.html", options.rounds)


if __name__ == "__main__":
    main()
