"""Asks git about the repository and its other revisions, without touching the working tree or the index."""

import getpass
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str | None:
    """The command's output, or None if it fails."""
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
    """Writes a commit's files, with the submodules that have changed since. `git archive` would leave some out."""
    destination.mkdir()
    whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.hooksPath=" + os.devnull)
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        for step in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={destination}/")):
            if _git(top, *whole, *step, index=Path(scratch, "index")) is None:
                raise InputError(f"--base: git could not read the files of {commit} in {top.name}; fetch it in full")
    for path, pinned in _submodules(top, commit).items():
        if (top / path / ".git").exists() and _git(top, "diff", "--quiet", commit, "--", path) is None:
            (destination / path).rmdir()
            write_revision(top / path, pinned, destination / path)


def _submodules(top: Path, commit: str) -> dict[str, str]:
    """Path -> the commit that it is pinned to."""
    entries = (entry.partition("\t") for entry in (_git(top, "ls-tree", "-rz", commit) or "").split("\0"))
    return {path: details.split()[2] for details, _, path in entries if details.startswith("160000")}


def paths_outside_history(top: Path) -> list[str]:
    """Ignored files and folders, submodules, and other repositories that are checked out inside this one."""
    ignored = _git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") or ""
    staged = (_git(top, "ls-files", "-z", "--stage") or "").split("\0")
    submodules = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]
    # git lists the files of any other untracked folder one by one.
    untracked = (_git(top, "ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")
    repositories = [path for path in untracked if path.endswith("/")]
    return [path.rstrip("/") for path in (*ignored.split("\0"), *submodules, *repositories) if path]


def renamed_files(top: Path, commit: str) -> dict[str, str]:
    """Old path -> new path."""
    fields = (_git(top, "diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", commit) or "").split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))


def keep_out_of_git(path: Path) -> bool:
    """Lists a file in the clone's own excludes, unless git ignores it already. False if git would still commit it."""
    folder = next(parent for parent in path.resolve().parents if parent.is_dir())
    top, is_ignored = top_folder(folder), ("check-ignore", "--quiet", "--", str(path.resolve()))
    if top is None or _git(top, *is_ignored) is not None:
        return True
    excludes = top / (_git(top, "rev-parse", "--git-path", "info/exclude") or "")
    line = "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path.resolve().relative_to(top).as_posix())
    with suppress(OSError):
        excludes.parent.mkdir(exist_ok=True)
        if not excludes.exists() or os.fsencode(line) not in excludes.read_bytes().splitlines():
            with excludes.open("ab") as file:
                file.write(os.fsencode(f"\n{line}\n"))
    return _git(top, *is_ignored) is not None
