"""Files that code reads and writes through paths and through the object stores' own clients.

functions.yml describes the calls that name a bucket and a key themselves, as those of Airflow's hooks do.
"""

import re
from typing import Any, Literal

from dbt_lineage_guard.code.python.containers import possible_items
from dbt_lineage_guard.code.python.environment import A_LOCATION
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import DATA, Opaque, Stretch, as_text, for_each_choice, is_certain, options_of
from dbt_lineage_guard.model.evidence import TableUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import UNKNOWN_LOCATION, Unknown

_Access = Literal["read", "write"]
_OBJECT = "data.object"
_IN_A_STORE = re.compile(r"(s3[an]?|gcs|gs|abfss?|wasbs?|az|file)://")
_SCHEME_TWICE = re.compile(r"^(\w+://)\w+://")
_SCHEMES = {"gcsfs": "gs://", "s3fs": "s3://"}
_OF_THE_MACHINE = re.compile(r"/(dev|etc|proc|sys|usr|run|var/run)/")
_READERS = re.compile(r"(read|scan)_(csv|parquet|json|ndjson|excel|feather|orc|ipc|avro|pickle|table|fwf|delta)")
_WRITERS = re.compile(r"(to|write|sink)_(csv|parquet|json|ndjson|excel|feather|orc|ipc|avro|pickle|delta)")
_PATH_PARAMETERS = ("path", "path_or_buf", "filepath_or_buffer", "source", "file", "where", "root_path", "target")
_FILE_SYSTEMS = ("adlfs.", "fsspec.", "gcsfs.", "lancedb.", "pyarrow.", "s3fs.")
_TOUCH_NO_DATA = {
    *("chmod", "exists", "from_uri", "info", "isdir", "isfile", "makedirs", "mkdir", "rm", "size", "url_to_fs"),
}
_ENDS_OF_A_COPY: tuple[_Access, _Access] = ("read", "write")
_ON_AN_OBJECT: dict[str, _Access] = {
    **dict.fromkeys(("download_as_bytes", "download_as_string", "download_as_text", "download_to_file"), "read"),
    **dict.fromkeys(("download_to_filename", "download_file", "download_fileobj", "get", "download_blob"), "read"),
    **dict.fromkeys(("read_text", "read_bytes"), "read"),
    **dict.fromkeys(("upload_from_file", "upload_from_filename", "upload_from_string", "upload_file"), "write"),
    **dict.fromkeys(("upload_fileobj", "put", "put_object", "upload_blob", "compose", "rewrite", "copy_from"), "write"),
    **dict.fromkeys(("write_text", "write_bytes"), "write"),
}


def note_location(state: State, paths: Any, access: _Access) -> None:
    """Notes a URL in an object store, or an absolute path. Any other file is the task's own."""
    for option in options_of(paths):
        for path in (
            (item for part in possible_items(option) for item in options_of(part))
            if isinstance(option, list)
            else [option]
        ):
            if isinstance(path, Opaque) and path.path == _OBJECT:
                note_location(state, path.made_with["url"], access)
            elif isinstance(path, str) and _IN_A_STORE.match(path):
                # File systems list keys without their scheme, which code then puts back.
                state.clues.append(TableUse(_SCHEME_TWICE.sub(r"\1", path), access))
            elif isinstance(path, str) and path.startswith("/") and is_certain(path) and _is_data(path):
                state.clues.append(TableUse(f"file://{path}", access))


def note_any_location(state: State, paths: Any, access: _Access) -> None:
    """For a library that also takes URLs. A path whose start is not known may be anywhere."""
    note_location(state, paths, access)
    given = [item for option in options_of(paths) for item in (option if isinstance(option, list) else [option])]
    for path in (option for item in given for option in options_of(item)):
        if path == A_LOCATION or (isinstance(path, str) and path.startswith(UNKNOWN) and "/" in path):
            state.clues.append(UNKNOWN_LOCATION)


def _is_data(path: str) -> bool:
    return not _OF_THE_MACHINE.match(path) and not path.endswith((".sql", ".sh", ".yml", ".yaml", ".py", ".log"))


def _object_at(*parts: Any) -> Opaque:
    return Opaque(_OBJECT, None, {"url": for_each_choice(lambda *chosen: "".join(map(as_text, chosen)), *parts)})


def call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """NotImplemented unless the call names or moves a file."""
    path, given = callee.path, [*args, *kwargs.values()]
    if path.startswith(f"{_OBJECT}."):
        return _on_an_object(state, callee.made_with["url"], name, args, kwargs)
    if path.startswith("google.cloud.storage") and given:
        if name in ("bucket", "get_bucket", "lookup_bucket", "Bucket"):
            return _object_at("gs://", given[-1] if name == "Bucket" else given[0], "/")
        if name == "list_blobs":
            bucket = (
                given[0].made_with["url"]
                if given[0] == Opaque(_OBJECT)
                else _object_at("gs://", given[0], "/").made_with["url"]
            )
            return _on_an_object(state, bucket, name, [], kwargs)
    if path in ("boto3.s3.Bucket", "boto3.s3.Object") and given:
        return _object_at("s3://", given[0], "/", *given[1:2])
    if name == "ObjectStoragePath" and args:
        return as_text(args[0]) if len(options_of(args[0])) == 1 else args[0]
    is_arrow = path.startswith("pyarrow.") and name in ("write_table", "write_to_dataset")
    if (is_arrow or _READERS.fullmatch(name) or _WRITERS.fullmatch(name)) and not callee.place:
        takes_rows_first = is_arrow or (path.startswith("awswrangler") and name.startswith("to_"))
        named = [kwargs[key] for key in _PATH_PARAMETERS if key in kwargs]
        access: _Access = "read" if _READERS.fullmatch(name) else "write"
        note_any_location(state, [*named, *args[takes_rows_first:]][:1], access)
        return NotImplemented if path.startswith("awswrangler.s3.to_") else DATA
    return _on_a_file_system(state, path, name, args, kwargs) if path.startswith(_FILE_SYSTEMS) else NotImplemented


def _on_a_file_system(state: State, path: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A call of a library for files. NotImplemented unless it is given a URL in an object store."""
    options = (option for value in (*args, *kwargs.values()) for option in options_of(value))
    urls = [option for option in options if isinstance(option, str) and _IN_A_STORE.match(option)]
    # A file system knows its store, so a path may start with the bucket.
    scheme = _SCHEMES.get(path.partition(".")[0]) if "FileSystem." in path else None
    if scheme and name in ("copy", "cp", "cp_file", "move", "mv") and args[1:]:
        for value, access in zip(args, _ENDS_OF_A_COPY, strict=False):
            note_location(state, [scheme + as_text(option) for option in options_of(value)], access)
        return DATA
    if scheme and not urls:
        remote = args[1:2] if name.startswith(("put", "upload")) else args[:1]
        urls = [scheme + as_text(option) for value in remote for option in options_of(value)]
    if not urls or name in _TOUCH_NO_DATA:
        return NotImplemented
    if name in ("ls", "glob", "find"):  # The files that it lists may be read.
        return [Stretch([url if name == "glob" else f"{url.rstrip('/')}/*"], repeats=True) for url in urls]
    is_written = name.startswith(("put", "upload", "pipe", "write", "open_output"))
    if name == "open":
        is_written = as_text(args[1] if args[1:] else kwargs.get("mode", "r"))[:1] in ("w", "a", "x")
    if is_written or name.startswith(("open", "get", "download", "cat", "read", "dataset", "Parquet")):
        note_location(state, urls, "write" if is_written else "read")
    else:
        state.clues.append(
            Unknown("not-followed", f"what {path} does with {urls[0]} cannot be seen", "functions", path)
        )
    return DATA


def _on_an_object(state: State, url: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A method of a bucket, whose URL ends in a slash, or of an object in one."""
    given = [*args, *kwargs.values()]
    if name in ("blob", "get_blob", "Object") and given:
        return _object_at(url, given[0])
    if name in ("list_blobs", "filter", "all"):
        # Listing reads nothing, but the objects that it gives may be read.
        return [Stretch([_object_at(url, kwargs.get("prefix", kwargs.get("Prefix")) or "", "*")], repeats=True)]
    if name == "open":
        mode = as_text(args[0] if args else kwargs.get("mode", "r"))
        note_location(state, url, "write" if "w" in mode else "read")
    elif name in ("copy_blob", "rename_blob") and args:
        note_location(state, args[0], "read")
        bucket = args[1].made_with["url"] if args[1:] and args[1] == Opaque(_OBJECT) else url
        note_location(
            state, _object_at(bucket, kwargs.get("new_name", args[-1] if isinstance(args[-1], str) else DATA)), "write"
        )
    elif name in _ON_AN_OBJECT:
        is_bucket = all(as_text(option).endswith("/") and as_text(option).count("/") == 3 for option in options_of(url))
        keys = args[1:] if name.startswith("upload") else args
        target = _object_at(url, kwargs.get("Key", keys[0] if keys else DATA)) if is_bucket else url
        note_location(state, target, _ON_AN_OBJECT[name])
    return DATA
