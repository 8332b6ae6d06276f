"""Runs `dbt parse` with its output kept out of the user's project."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from dbt_lineage_guard.config.environment import SHELL_VARIABLES
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, files_below
from dbt_lineage_guard.system.cache import Cache, digest, in_order, program_identity
from dbt_lineage_guard.system.files import changed_since, decoded, shown
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Progress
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


def parsed_manifest(dbt: str, entry: DbtSettings, files: ProjectFiles, cache: Cache, progress: Progress) -> bytes:
    started, paths = time.time(), _inputs(files)
    slot, key = f"manifest-{digest(files.shown_folder, entry.target)}", _inputs_digest(dbt, entry, files, paths)
    manifest = cache.get_bytes(slot, key)
    if manifest is None:
        progress(f"Running dbt parse for {files.name}")
        manifest = _run_parse(dbt, entry, files)
        # dbt may have seen an edit that the key has not.
        if _inputs(files) == paths and not any(changed_since(path, started) for path in paths):
            cache.put_bytes(slot, key, manifest)
    return manifest


def _inputs(files: ProjectFiles) -> list[Path]:
    assert files.folder is not None
    packages = files.folder / files.setting("packages-install-path", "dbt_packages")
    beside = [path for path in (files.profiles, files.folder / ".env") if path and path.is_file()]
    return [*files.top_files(), *files.resource_files(), *beside, *files_below(packages)]


def _inputs_digest(dbt: str, entry: DbtSettings, files: ProjectFiles, paths: list[Path]) -> str:
    # A seed's rows never reach the manifest, and they can be large.
    texts = {str(path): "" if path.suffix == ".csv" else files.text_of(str(path)) or "" for path in paths}
    asking = "\n".join(text for text in (*texts.values(), str(entry.vars)) if "env_var" in text)
    asked = re.findall(r"""\benv_var\s*\(\s*(?:\\?["']+(\w+)\\?["']+\s*[,)])?""", asking)
    # A name that is computed may be any.
    names = files.environment.keys() - set(SHELL_VARIABLES) if "" in asked else set(asked)
    environment = {name: value for name, value in files.environment.items() if name in names or name.startswith("DBT_")}
    installed = sorted(path.name for path in Path(dbt).resolve().parents[1].glob("lib/*/site-packages/dbt*-info"))
    return digest(texts, environment, in_order(entry), dbt, program_identity(dbt, files.folder), installed)


def _run_parse(dbt: str, entry: DbtSettings, files: ProjectFiles) -> bytes:
    assert files.folder is not None
    project = shown(files.folder / "dbt_project.yml")
    with tempfile.TemporaryDirectory(prefix="lineage-guard-") as scratch:
        command = [dbt, "parse", "--project-dir", str(files.folder), "--target-path", scratch, "--log-path", scratch]
        if files.profiles:
            # A copy, since the file may have another name, and dbt may write beside it.
            shutil.copyfile(files.profiles, Path(scratch, "profiles.yml"))
            command += ["--profiles-dir", scratch]
        command += ["--target", entry.target] if entry.target else []
        command += ["--vars", json.dumps(entry.vars, default=str)] if entry.vars else []
        forced = {"DBT_USE_COLORS": "false", "DBT_WRITE_JSON": "true"}
        try:
            done = subprocess.run(
                command,
                cwd=files.folder,
                env=files.environment | NO_TELEMETRY | forced,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_TIME_LIMIT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(
                f"{project}: `dbt parse` did not end within {_TIME_LIMIT_SECONDS:,} seconds. "
                f"Name a ready manifest with `manifest` in {CONFIG_NAME}."
            ) from error
        except OSError as error:
            raise InputError(f"{project}: `dbt parse` could not be run: {error}") from error
        manifest = Path(scratch, "manifest.json")
        if done.returncode != 0 or not manifest.exists():
            output = _secrets(files).masked(decoded(done.stdout))
            raise InputError(f"{project}: `dbt parse` failed:\n{_explained(output)}")
        return _without_secrets(manifest.read_bytes(), _secrets(files))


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
