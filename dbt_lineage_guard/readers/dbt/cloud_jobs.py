"""The jobs of dbt Cloud, from the files of dbt-jobs-as-code."""

import re
from collections.abc import Iterator
from pathlib import Path

from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, as_mapping
from dbt_lineage_guard.system.files import shown
from dbt_lineage_guard.system.yaml_files import parse_yaml

_FOLDERS = ("", "jobs", "dbt_jobs", "dbt_cloud", "dbt-cloud", ".dbt", "deploy", "ci")


def read_cloud_jobs(files: ProjectFiles, root: Path) -> dict[str, tuple[str, ...]]:
    """Each job's commands, by its id and by each form of its name. A name that two jobs have is left out."""
    found: dict[str, set[tuple[str, ...]]] = {}
    for path, text in _job_files(files, root):
        from dbt_lineage_guard.code.jinja.rendering import render  # Jinja is slow to import.

        document = as_mapping(parse_yaml(render(text, {}), shown(path), repeats=True))
        for identifier, entry in as_mapping(document.get("jobs")).items():
            job = as_mapping(entry)
            name, steps = job.get("name"), job.get("execute_steps")
            for key in filter(None, (job.get("linked_id"), name, f"{name} [[{identifier}]]")):
                found.setdefault(str(key), set()).update([tuple(map(str, steps))] if isinstance(steps, list) else [])
    return {key: choices.pop() for key, choices in found.items() if len(choices) == 1}


def _job_files(files: ProjectFiles, root: Path) -> Iterator[tuple[Path, str]]:
    folders = dict.fromkeys(top / name for top in (files.folder, root) if top and files.folder for name in _FOLDERS)
    for path in (path for folder in folders for path in sorted(folder.glob("*.y*ml"))):
        text = files.text_of(str(path.absolute())) or ""
        if "execute_steps" in text and re.search(r"^jobs:", text, re.MULTILINE):
            yield path, text
