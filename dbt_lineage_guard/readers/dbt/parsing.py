"""Runs `dbt parse` with its output kept out of the user's project."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings
from dbt_lineage_guard.readers.dbt.parse_record import RECORD_NAME
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles
from dbt_lineage_guard.readers.dbt.project_texts import ProjectTexts, input_paths
from dbt_lineage_guard.system.cache import Cache, digest, in_order, program_identity
from dbt_lineage_guard.system.files import changed_since, decoded, shown
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Notice, Progress, running
from dbt_lineage_guard.system.yaml_files import read_yaml

if TYPE_CHECKING:
    from dbt_lineage_guard.config.secrets import Secrets

_TIME_LIMIT_SECONDS = 1800
MISSING_ENV_VAR = r"Env var required but not provided: '(\w+)'"
_HINTS = {
    MISSING_ENV_VAR: (
        "Give {0} a value under `env` in this project's `dbt` entry; `lineage-guard init` looks for one."
    ),
    r"dbt deps": "Run `dbt deps` there first.",
    r"Could not find profile|profiles-dir|profiles\.yml": "Set `profiles_dir` in this project's `dbt` entry.",
    r"does not have a target named": "Set `target` in this project's `dbt` entry.",
    r"Could not find adapter|No module named": "Set `executable` to a dbt that has the project's adapter.",
    r"Required var '(\w+)'": "Give {0} a value under `vars` in this project's `dbt` entry.",
}
_SECRET_IN_THE_RECORD = (
    "The cache cannot keep dbt's partial parse of {0}, which holds a secret. "
    f"Set its variable to {UNKNOWN} under `env` in this project's `dbt` entry"
)
_BLAMES_THE_PROJECT = re.compile(r"Encountered an error:\s+(Compilation|Parsing) Error")


class _FailedError(InputError):
    def __init__(self, files: ProjectFiles, explanation: str) -> None:
        assert files.folder is not None
        super().__init__(f"{shown(files.folder / 'dbt_project.yml')}: `dbt parse` failed:\n{explanation}")
        self.explanation = explanation


class _RefusedError(_FailedError):
    """dbt found fault with the project itself, so it will do so again until that changes."""


def parsed_manifest(
    dbt: str, entry: DbtSettings, files: ProjectFiles, inputs: ProjectTexts, cache: Cache, progress: Progress
) -> bytes:
    installed = sorted(path.name for path in Path(dbt).resolve().parents[1].glob("lib/*/site-packages/dbt*-info"))
    program = digest(str(Path(dbt).resolve()), program_identity(dbt, files.folder), installed)
    # Relative, since the copy for `--base` has a new place each time.
    profiles = files.profiles and os.path.relpath(files.profiles, files.folder)
    name = digest(files.shown_folder, entry.target, entry.profile, profiles, in_order(entry.vars), sorted(entry.env))
    key = digest(inputs.fingerprint, program)
    # A copy of a workspace can use the original's entries too.
    manifest = cache.get_bytes(f"manifest-{name}", key) or cache.original.get_bytes(f"manifest-{name}", key)
    if manifest is not None:
        return manifest
    if explanation := cache.get(f"refusal-{name}", key, str):
        raise _RefusedError(files, explanation)
    progress(f"Running dbt parse for {files.name}")
    # A partial parse can miss what a changed macro or setting does to other files, so those start from nothing.
    nodes = set(files.paths_below("model-paths", "seed-paths", "snapshot-paths"))
    rest = {path: text for path, text in inputs.texts.items() if path not in nodes}
    record_key = digest(rest, inputs.environment, program)
    record_slot = f"partial-parse-{name}"
    record = cache.get_bytes(record_slot, record_key) or cache.original.get_bytes(record_slot, record_key)
    try:
        manifest, record = _parse_with_or_without(record, dbt, entry, files)
    except _RefusedError as error:
        if _are_unchanged(files, inputs):
            cache.put(f"refusal-{name}", key, error.explanation)
        raise
    if _are_unchanged(files, inputs):
        cache.put_bytes(f"manifest-{name}", key, manifest)
        if record and not _secrets(files).occur_in(record):
            cache.put_bytes(record_slot, record_key, record)
        elif record and cache.is_on:
            progress(Notice(_SECRET_IN_THE_RECORD.format(files.name)))
    return manifest


def _are_unchanged(files: ProjectFiles, inputs: ProjectTexts) -> bool:
    """dbt may have seen an edit that the key has not."""
    return input_paths(files) == inputs.paths and not any(changed_since(path, inputs.read_at) for path in inputs.paths)


def _parse_with_or_without(
    record: bytes | None, dbt: str, entry: DbtSettings, files: ProjectFiles
) -> tuple[bytes, bytes | None]:
    if record is not None:
        with suppress(InputError):
            return _run_parse(dbt, entry, files, record)
    return _run_parse(dbt, entry, files, None)


def _run_parse(dbt: str, entry: DbtSettings, files: ProjectFiles, record: bytes | None) -> tuple[bytes, bytes | None]:
    """Returns the manifest, and dbt's state for a partial parse, which may hold secrets."""
    assert files.folder is not None
    project = shown(files.folder / "dbt_project.yml")
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        command = [dbt, "parse", "--project-dir", str(files.folder), "--target-path", scratch, "--log-path", scratch]
        record_path = Path(scratch, RECORD_NAME)
        if record:
            record_path.write_bytes(record)
        if files.profiles:
            # A copy, since the file may have another name, and dbt may write beside it.
            shutil.copyfile(files.profiles, Path(scratch, "profiles.yml"))
            command += ["--profiles-dir", scratch]
        command += ["--profile", entry.profile] if entry.profile else []
        command += ["--target", entry.target] if entry.target else []
        command += ["--vars", json.dumps(entry.vars, default=str)] if entry.vars else []
        forced = {"DBT_USE_COLORS": "false", "DBT_WRITE_JSON": "true", "DBT_ENGINE_WRITE_JSON": "true"}
        try:
            with running(
                command,
                cwd=files.folder,
                env=files.environment | NO_TELEMETRY | forced,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as process:
                printed, _ = process.communicate(timeout=_TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise InputError(
                f"{project}: `dbt parse` did not end within {_TIME_LIMIT_SECONDS:,} seconds. "
                f"Name a ready manifest with `manifest` in {CONFIG_NAME}."
            ) from error
        except OSError as error:
            raise InputError(f"{project}: `dbt parse` could not be run: {error}") from error
        manifest = Path(scratch, "manifest.json")
        if process.returncode != 0 or not manifest.exists():
            output = _secrets(files).masked(decoded(printed))
            raise (_RefusedError if _BLAMES_THE_PROJECT.search(output) else _FailedError)(files, _explained(output))
        record = record_path.read_bytes() if record_path.exists() else None
        return _without_secrets(manifest.read_bytes(), _secrets(files)), record


def _secrets(files: ProjectFiles) -> "Secrets":
    from dbt_lineage_guard.config.secrets import Secrets

    return Secrets(files.environment, files.variables, files.profiles and read_yaml(files.profiles, repeats=True))


def _without_secrets(manifest: bytes, secrets: "Secrets") -> bytes:
    """dbt fills `env_var` and `var` into configs and sources."""
    from dbt_lineage_guard.config.secrets import with_texts_changed

    if not secrets.occur_in(manifest):
        return manifest
    return json.dumps(with_texts_changed(json.loads(manifest), secrets.without_values)).encode()


def _explained(output: str) -> str:
    cause = output.rpartition("Encountered an error:")[2]
    cause = re.split(r"\n[\d: ]*(?:Traceback \(most recent|\[WARNING\]\[DeprecationsSummary)", cause)[0]
    lines = [re.sub(r"^\d\d:\d\d:\d\d\s+", "", line) for line in cause.splitlines() if line.strip()]
    if "Traceback (most recent" in cause:
        lines = lines[-1:]
    matches = ((re.search(pattern, cause), hint) for pattern, hint in _HINTS.items())
    hint = next((hint.format(*match.groups()) for match, hint in matches if match), "")
    advice = f"{hint} Or name a ready manifest with `manifest` in {CONFIG_NAME}." if hint else ""
    return "\n".join(f"  {line}" for line in [*lines[-12:], advice] if line)
