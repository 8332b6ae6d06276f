"""Tools that copy files to and from an object store: `aws s3`, `gsutil`, `gcloud storage` and their like."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.code.shell.processes import Process, read_options
from dbt_lineage_guard.model.evidence import Clue, Removal, TableUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.storage import location_named
from dbt_lineage_guard.model.unknowns import Unknown

# A tool -> the word that its commands for files start with, and its options that take a value.
_TOOLS = {
    "aws": (
        "s3",
        "--profile --region --endpoint-url --output --exclude --include --acl --sse --sse-kms-key-id --storage-class "
        "--content-type --content-encoding --cache-control --metadata --metadata-directive --expected-size",
    ),
    "azcopy": ("", "--include-pattern --exclude-pattern"),
    "gcloud": ("storage", "--project --exclude -x --content-type --content-encoding --cache-control --storage-class"),
    "gsutil": ("", "-h -o -u -i -a -z -j -x -y -s -L"),
    "s3cmd": ("", "-c --config"),
}
_COPIES = ("cp", "copy", "get", "mv", "put")
_SYNCHRONISES = ("rsync", "sync")


def is_storage_command(process: Process) -> bool:
    return _words(process) is not None


def storage_clues(process: Process) -> Iterator[Clue]:
    """A file on the worker's own disk is left out."""
    verb, *paths = _words(process) or [""]
    if verb == "cat":
        yield from (TableUse(path, "read") for path in paths if _is_remote(path))
    if verb == "ls":  # Whoever lists files by a pattern goes on to use them.
        yield from (TableUse(path, "read") for path in paths if _is_remote(path) and "*" in path)
    if verb in ("rm", "mv"):
        yield from (Removal(path) for path in paths[: -1 if verb == "mv" else None] if _is_remote(path))
    if verb not in (*_COPIES, *_SYNCHRONISES, "compose") or len(paths) < 2:
        return
    *sources, target = paths
    if not any(map(_is_remote, paths)) and any(path.startswith(UNKNOWN) for path in paths):
        yield Unknown("run-time", f"the files that {process.name} copies are only known at run time")
    yield from (TableUse(source, "read") for source in sources if _is_remote(source))
    if _is_remote(target):
        yield from (TableUse(name, "write") for name in _written(verb, sources, target, process))


def _written(verb: str, sources: Sequence[str], target: str, process: Process) -> list[str]:
    is_recursive = any(re.fullmatch(r"--recursive(=true)?|-\w*[rR]\w*", word) for word in process.arguments)
    # The AWS tool copies what is in a folder; the others copy the folder itself.
    if verb in (*_SYNCHRONISES, "compose") or (is_recursive and process.name == "aws"):
        return [target]
    is_a_folder = target.endswith("/") or target.count("/") == 2 or len(sources) > 1 or "*" in sources[0]
    if not is_a_folder:
        return [target]
    names = (posixpath.basename(source.rstrip("/")).replace(UNKNOWN, "*") for source in sources)
    return [f"{target.rstrip('/')}/{'' if name == '.' else name}" for name in names]


def _words(process: Process) -> list[str] | None:
    if process.name not in _TOOLS:
        return None
    group, with_values = _TOOLS[process.name]
    words = read_options(process.arguments, with_values.split()).positional
    if not group:
        return words
    return words[1:] if words[:1] == [group] else None


def _is_remote(path: str) -> bool:
    return "://" in path and not path.startswith("file:") and location_named(path) is not None
