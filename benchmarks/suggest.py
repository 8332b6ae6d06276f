#!/usr/bin/env python3
"""Time `suggest` after a `check` against `check --no-cache`, on generated estates of many DAGs with many gaps.

`lineage-guard` must be on PATH. With --apply, every fix that is no choice is then applied, and the rest counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, Run, measure, summary


def guard(folder: Path, options: argparse.Namespace, *words: str) -> Run:
    return measure(["lineage-guard", *words, "--format", "json", "--airflow-python", options.airflow_python], folder)


def fixes_in(run: Run) -> list[dict[str, str]]:
    suggestions = json.loads(run.output)["suggestions"]
    return [one for one in suggestions if one["kind"] != "advice" and not one["conflicts"]]


def apply_all(folder: Path, suggested: Run, options: argparse.Namespace) -> None:
    fixes = fixes_in(suggested)
    guard(folder, options, "accept", *(fix["id"] for fix in fixes))
    applying = guard(folder, options, "apply")
    findings = json.loads(guard(folder, options, "check").output)["findings"]
    errors = {finding["id"] for finding in findings if finding["severity"] == "error"}
    promised = {key for fix in fixes for key in fix["findings"]}
    print(f"  apply: {summary([applying])}; {len(json.loads(applying.output)['applied'])} of {len(fixes)} written")
    print(f"  errors left: {len(errors)}, of which {len(errors & promised)} had a fix")
    print(f"  fixes left: {len(fixes_in(guard(folder, options, 'suggest')))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--airflow-python", required=True, type=os.path.abspath)
    parser.add_argument("--dags", type=int, nargs="+", default=[150, 1500])
    parser.add_argument("--apply", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DO_NOT_TRACK="1", LINEAGE_GUARD_CACHE_DIR=f"{scratch}/cache")
        smaller = None
        for dags in options.dags:
            folder = Path(scratch, str(dags))
            subprocess.run([sys.executable, HERE / "make_estate.py", folder, "--dags", str(dags)], check=True)
            uncached = guard(folder, options, "check", "--no-cache")
            guard(folder, options, "check")
            first, again = guard(folder, options, "suggest"), guard(folder, options, "suggest")
            growth = f"; {first.seconds / smaller.seconds:.1f} times the last" if smaller else ""
            print(f"{dags:,} DAGs, {len(fixes_in(first)):,} fixes\n  check --no-cache: {summary([uncached])}")
            print(f"  suggest after a check: {summary([first])}{growth}\n  again: {summary([again])}", flush=True)
            if options.apply:
                apply_all(folder, first, options)
            smaller = first


if __name__ == "__main__":
    main()
