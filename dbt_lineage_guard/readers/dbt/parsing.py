"""Runs `dbt parse` with its output kept out of the user's project."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import CONFIG_NAME, DbtSettings
from dbt_lineage_guard.readers.dbt.project_files import ENV_VAR, ProjectFiles
from dbt_lineage_guard.system.cache import Cache, digest, file_digest
from dbt_lineage_guard.system.files import shown
from dbt_lineage_guard.system.programs import NO_TELEMETRY, Progress

_TIME_LIMIT_SECONDS = 1800
_HINTS = {
    r"Env var required but not provided: '(\w+)'": "Give {0} a value under `env` in this project's `dbt` entry.",
    r"dbt deps": "Run `dbt deps` there first.",
    r"Could not find profile|profiles-dir|profiles\.yml": "Set `profiles_dir` in this project's `dbt` entry.",
    r"does not have a target named": "Set `target` in this project's `dbt` entry.",
    r"Could not find adapter|No module named": "Set `executable` to a dbt that has the project's adapter.",
    r"Required var '(\w+)'": "Give {0} a value under `vars` in this project's `dbt` entry.",
}


def parsed_manifest(dbt: str, entry: DbtSettings, files: ProjectFiles, cache: Cache, progress: Progress) -> bytes:
    slot, key = f"manifest-{digest(files.shown_folder, entry.target)}", _inputs_digest(dbt, entry, files)
    manifest = cache.get_bytes(slot, key)
    if manifest is None:
        progress(f"Running dbt parse for {files.name}")
        manifest = _run_parse(dbt, entry, files)
        cache.put_bytes(slot, key, manifest)
    return manifest


def _inputs_digest(dbt: str, entry: DbtSettings, files: ProjectFiles) -> str:
    assert files.folder is not None
    packages = files.folder / files.setting("packages-install-path", "dbt_packages")
    paths = [
        *files.top_files(),
        *files.resource_files(),
        *([files.profiles] if files.profiles else []),
        *(
            Path(folder, name)
            for package in sorted(packages.glob("*/"))
            for folder, _, names in sorted(os.walk(package))
            for name in sorted(names)
            if name.endswith((".sql", ".yml", ".yaml", ".py"))
        ),
    ]
    # A seed's rows never reach the manifest, and they can be large.
    texts = {str(path): "" if path.suffix == ".csv" else files.text_of(str(path)) or "" for path in paths}
    asked = {match[1] for text in texts.values() if "env_var" in text for match in ENV_VAR.finditer(text)}
    asked.update(
        word for text in texts.values() if "env_var" in text for word in re.findall(r"\b[A-Z][A-Z0-9_]+", text)
    )
    environment = {name: value for name, value in files.environment.items() if name in asked or name.startswith("DBT_")}
    installed = sorted(path.name for path in Path(dbt).resolve().parents[1].glob("lib/*/site-packages/dbt*-info"))
    return digest(texts, environment, entry, dbt, file_digest(Path(dbt)), installed)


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
        command += ["--vars", json.dumps(entry.vars)] if entry.vars else []
        forced = {"DBT_USE_COLORS": "false", "DBT_WRITE_JSON": "true", "PYTHONDONTWRITEBYTECODE": "1"}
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
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"{project}: `dbt parse` could not be run: {error}") from error
        manifest = Path(scratch, "manifest.json")
        if done.returncode != 0 or not manifest.exists():
            raise InputError(f"{project}: `dbt parse` failed:\n{_explained(done.stdout.decode(errors='replace'))}")
        return manifest.read_bytes()


def _explained(output: str) -> str:
    cause = output.rpartition("Encountered an error:")[2]
    cause = re.split(r"\n[\d: ]*Traceback \(most recent", cause)[0]
    lines = [re.sub(r"^\d\d:\d\d:\d\d\s+", "", line) for line in cause.splitlines() if line.strip()]
    if "Traceback (most recent" in cause:
        lines = lines[-1:]
    matches = ((re.search(pattern, cause), hint) for pattern, hint in _HINTS.items())
    hint = next((hint.format(*match.groups()) for match, hint in matches if match), "")
    advice = f"{hint} Or name a ready manifest with `manifest` in {CONFIG_NAME}." if hint else ""
    return "\n".join(f"  {line}" for line in [*lines[-12:], advice] if line)
