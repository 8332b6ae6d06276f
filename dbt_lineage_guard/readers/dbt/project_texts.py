"""Everything that a parse of a dbt project depends on, read once."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from dbt_lineage_guard.config.environment import SHELL_VARIABLES, without_root
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles, files_below
from dbt_lineage_guard.system.cache import digest, in_order

PROFILES = "(profiles)"
_ASKED_VARIABLE = re.compile(r"""\benv_var\s*\(\s*(?:\\?["']+(\w+)\\?["']+\s*[,)])?""")


class ProjectTexts(NamedTuple):
    read_at: float
    paths: list[str]
    # By path within the project, so that a copy of it has the same.
    texts: dict[str, str]
    # The environment variables that these files, or dbt itself, may ask for.
    environment: dict[str, str]
    # Changes with any of these, and with the target and vars.
    fingerprint: str


def input_paths(files: ProjectFiles) -> list[str]:
    if files.folder is None:
        return []
    beside = [str(path) for path in (files.profiles, files.folder / ".env") if path and path.is_file()]
    packages = files_below(files.folder / files.packages_folder)
    return [*map(str, files.top_files()), *files.resource_files(), *beside, *packages]


def read_texts(files: ProjectFiles, root: Path) -> ProjectTexts:
    read_at, paths, texts = time.time(), input_paths(files), {}
    profiles, folder = str(files.profiles), str(files.folder)
    for path in paths:
        name = PROFILES if path == profiles else path.removeprefix(folder).replace("\\", "/")
        # A seed's rows never reach the manifest, and they can be large.
        texts[name.removeprefix("/")] = "" if path.endswith(".csv") else files.text_of(path) or ""
    given = files.variables.get("")
    asked = _ASKED_VARIABLE.findall("\n".join(text for text in (*texts.values(), str(given)) if "env_var" in text))
    # A name that is computed may be any.
    names = files.environment.keys() - set(SHELL_VARIABLES) if "" in asked else set(asked)
    used = {name: value for name, value in files.environment.items() if name in names or name.startswith("DBT_")}
    environment = without_root(used, root)
    return ProjectTexts(read_at, paths, texts, environment, digest(texts, environment, in_order(given), files.target))
