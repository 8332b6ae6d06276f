"""Reads other revisions with git, without touching the working tree or the index."""

import getpass
import os
import subprocess
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str | None:
    """None if the command fails."""
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    if "GIT_WORK_TREE" not in environment:
        # Hooks get it in a linked worktree, and git then takes any folder that it is run in for the top.
        environment.pop("GIT_DIR", None)
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def top_folder(folder: Path) -> Path | None:
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def user_name(folder: Path) -> str:
    try:
        return _git(folder, "config", "user.name") or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def branch_point(top: Path, ref: str) -> str:
    """Where this branch left `ref`, so that what was merged there since is not taken for our change."""
    is_shallow = _git(top, "rev-parse", "--is-shallow-repository") == "true"
    deepen = (
        " This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`." if is_shallow else ""
    )
    commit = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None and _git(top, "rev-parse", "--verify", "--quiet", "HEAD") is None:
        raise InputError(
            f"--base {ref}: there is no commit yet to compare with. "
            "Make the first one without this check; under pre-commit, with SKIP=lineage-guard."
        )
    if commit is None:
        raise InputError(f"--base {ref}: git knows no such revision. Check the name, or `git fetch` it first.{deepen}")
    shared = _git(top, "merge-base", commit, "HEAD")
    if shared is None:
        raise InputError(f"--base {ref}: it shares no history with HEAD.{deepen}")
    return shared


def write_revision(top: Path, commit: str, destination: Path) -> None:
    """Through an index of our own; `git archive` would leave out what is marked export-ignore."""
    index = destination.with_name("index")
    destination.mkdir()
    whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.hooksPath=" + os.devnull)
    for step in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={destination}/")):
        if _git(top, *whole, *step, index=index) is None:
            raise InputError(f"--base: git could not read the files of {commit}; fetch it in full")


def paths_outside_history(top: Path) -> list[str]:
    """Ignored files and folders, and submodules."""
    ignored = _git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") or ""
    staged = (_git(top, "ls-files", "-z", "--stage") or "").split("\0")
    submodules = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]
    return [path.rstrip("/") for path in (*ignored.split("\0"), *submodules) if path]


def renamed_files(top: Path, commit: str) -> dict[str, str]:
    """Old path -> new path."""
    fields = (_git(top, "diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", commit) or "").split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))
