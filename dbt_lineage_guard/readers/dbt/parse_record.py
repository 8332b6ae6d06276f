"""dbt's partial_parse.msgpack, which records what the manifest beside it was made from."""

from hashlib import sha256
from pathlib import Path
from pprint import pformat

import msgspec
from msgspec import Struct

from dbt_lineage_guard.readers.dbt.project_files import ENV_VAR, SNAPSHOT_NAME, ProjectFiles
from dbt_lineage_guard.readers.dbt.project_texts import PROFILES, ProjectTexts

RECORD_NAME = "partial_parse.msgpack"
_WAS_NOT_SET = "DBT_DEFAULT_PLACEHOLDER"
# dbt reads these anew each time, so the record says nothing of them.
_NOT_RECORDED = ("selectors.yml", "vars.yml", ".env", ".dbtignore")
_RENDERED_LATER = ("vars", "on-run-start", "on-run-end", "query-comment")


class _Hash(Struct):
    checksum: str


class _File(Struct):
    checksum: _Hash


class _Node(Struct):
    created_at: float


class _State(Struct):
    vars_hash: _Hash
    project_env_vars_hash: _Hash
    project_hashes: dict[str, _Hash]


class _Metadata(Struct):
    dbt_version: str


class _Parse(Struct):
    metadata: _Metadata
    nodes: dict[str, _Node]
    sources: dict[str, _Node]
    macros: dict[str, _Node]


class _Record(_Parse):
    files: dict[str, _File]
    state_check: _State
    env_vars: dict[str, str]


def is_proven_current(manifest: bytes, record_path: Path, files: ProjectFiles, inputs: ProjectTexts) -> bool:
    """True if dbt's own record shows that this manifest was made from these files, target, vars and environment."""
    if any(name in inputs.texts for name in _NOT_RECORDED):
        return False
    try:
        record = msgspec.msgpack.decode(record_path.read_bytes(), type=_Record)
        parse = msgspec.json.decode(manifest, type=_Parse)
    except (OSError, msgspec.DecodeError, RecursionError):
        return False
    # Each node is stamped when it is parsed, so equal stamps tie the two files to one parse.
    is_same_parse = (parse.nodes, parse.sources, parse.macros) == (record.nodes, record.sources, record.macros)
    return is_same_parse and _has_same_settings(record, files) and _has_same_files(record, files, inputs)


def _has_same_settings(record: _Record, files: ProjectFiles) -> bool:
    state, environment, target = record.state_check, files.environment, files.target.get("name", "")
    # dbt 1.12 records the profile and target that it used; before that, those that its command line named.
    spellings = [
        (files.profile, target),
        ("", target),
        *[("", "")] * (target == files.default_target),
    ]
    given, version = pformat(files.variables[""]), record.metadata.dbt_version
    settings = str([value for key, value in files.document.items() if key not in _RENDERED_LATER])
    asked = sorted({match[1] for match in ENV_VAR.finditer(settings.replace("\\", ""))})
    of_project = "".join(f"{name}:{environment.get(name, _WAS_NOT_SET)}|" for name in asked)
    return (
        state.vars_hash.checksum in (_checksum("\0".join([given, *names, version])) for names in spellings)
        and state.project_env_vars_hash.checksum == _checksum(of_project)
        and all(environment.get(name, _WAS_NOT_SET) == value for name, value in record.env_vars.items())
    )


def _has_same_files(record: _Record, files: ProjectFiles, inputs: ProjectTexts) -> bool:
    checksums = {f"{name}://dbt_project.yml": found for name, found in record.state_check.project_hashes.items()}
    checksums |= {key: file.checksum for key, file in record.files.items()}
    recorded = {}
    for key, found in checksums.items():
        package, _, path = key.partition("://")
        is_installed = f"{files.packages_folder}/{package}/dbt_project.yml" in inputs.texts
        if (package == files.name or is_installed) and not path.endswith((".md", SNAPSHOT_NAME)):
            recorded[f"{files.packages_folder}/{package}/{path}" if is_installed else path] = found.checksum
    own = (path for path in inputs.texts if "/" in path and not path.startswith(f"{files.packages_folder}/"))
    if any(path not in recorded for path in own) or recorded.keys() - inputs.texts.keys() - {PROFILES}:
        return False
    return all(path.endswith(".csv") or _fits(inputs.texts[path], checksum) for path, checksum in recorded.items())


def _fits(text: str, checksum: str) -> bool:
    """Versions of dbt differ in which white space they leave out."""
    return any(_checksum(form) == checksum for form in (text.strip(), " ".join(text.split()), text))


def _checksum(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
