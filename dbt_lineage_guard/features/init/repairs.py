"""The settings that `init` can work out: before the first try at loading, and from what went wrong in a try."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from dbt_lineage_guard.config.secrets import without_secrets
from dbt_lineage_guard.features.init.offers import Offer, environment_offers, variables_file
from dbt_lineage_guard.model.airflow_settings import AirflowSettings
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import DagExport, LoadFailure
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import DbtSettings, Settings, Workspace
from dbt_lineage_guard.readers.airflow import load_hints
from dbt_lineage_guard.readers.airflow.loading import SHAPING_VARIABLES
from dbt_lineage_guard.readers.dbt.parsing import MISSING_ENV_VAR
from dbt_lineage_guard.readers.dbt.project_files import read_project_files
from dbt_lineage_guard.system.files import relative, walk

# The first file also pays for importing the libraries that all of them share.
_PATIENT_SECONDS = 120
_HOME_IN_AN_IMAGE = re.compile(r"(\$\{?AIRFLOW_HOME\}?|/opt/airflow|/usr/local/airflow)(?=/|$)")


class Repairs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._offers = environment_offers(workspace)
        # The name of each value that was copied -> where it came from. Also why a file that may not be
        # production's is used.
        self.origins: dict[str, str] = {}

    def prepared(self) -> Settings:
        """What loads without them would not be production's schedule or names."""
        settings = self._workspace.settings
        airflow = settings.airflow
        for offer in [offer for offer in self._offers if offer.can_be_used_whole][:1]:
            airflow = self._with_file(airflow, offer) if offer.distance_from_production == 0 else airflow
        airflow = self._with_values(airflow, SHAPING_VARIABLES, only_copied=True)
        return replace(settings, airflow=airflow, dbt=tuple(map(self._with_target, settings.dbt or ())))

    def after_error(self, settings: Settings, message: str) -> Settings:
        return replace(settings, airflow=self._with_values(settings.airflow, re.findall(MISSING_ENV_VAR, message)))

    def after_loading(self, settings: Settings, export: DagExport) -> Settings:
        airflow = settings.airflow
        for failure in {failure.cause: failure for failure in export.failures}.values():
            airflow = self._mended(airflow, failure)
        if not airflow.variables and (file := variables_file(self._workspace, unset_variables(export))):
            airflow = replace(airflow, variables=file)
        return replace(settings, airflow=airflow)

    def _with_target(self, entry: DbtSettings) -> DbtSettings:
        with suppress(InputError):  # Loading reports it.
            files = read_project_files(entry, self._workspace)
            target = next((name for name in files.target_names if name.lower() in ("prod", "production", "prd")), None)
            return entry if target == files.target.get("name") else replace(entry, target=target)
        return entry

    def _mended(self, airflow: AirflowSettings, failure: LoadFailure) -> AirflowSettings:
        module, path = load_hints.missing_module(failure.cause), load_hints.missing_path(failure.cause)
        if module and (folder := load_hints.folder_holding(module, self._workspace.root)):
            return replace(airflow, python_path=_with(as_tuple(airflow.python_path), folder))
        if load_hints.is_timeout(failure.cause):
            return replace(airflow, timeout=_PATIENT_SECONDS)
        if name := load_hints.missing_environment(failure):
            return self._with_values(airflow, [name])
        if client := load_hints.secrets_client(failure):
            return replace(airflow, stub_modules=_with(as_tuple(airflow.stub_modules), client))
        return replace(airflow, path_map=airflow.path_map | self._mapping_for(path)) if path else airflow

    def _with_values(
        self, airflow: AirflowSettings, names: Iterable[str], *, only_copied: bool = False
    ) -> AirflowSettings:
        for name in names:
            offer = next((offer for offer in self._offers if name in offer.values), None)
            if offer is None or offer.path in as_tuple(airflow.env_files):
                continue
            if offer.can_be_used_whole and not only_copied:
                airflow = self._with_file(airflow, offer)
                if offer.distance_from_production:
                    self.origins[offer.path] = f"is here for {name}"
            elif value := self._copy_of(name, offer.values[name]):
                airflow = replace(airflow, env={**airflow.env, name: value})
                self.origins[name] = f"from {offer.path}" if value != "placeholder" else "a secret is not copied"
        return airflow

    def _with_file(self, airflow: AirflowSettings, offer: Offer) -> AirflowSettings:
        """Later files outrank earlier ones, so the best comes last."""
        chosen = _with(as_tuple(airflow.env_files), offer.path)
        return replace(airflow, env_files=tuple(offer.path for offer in reversed(self._offers) if offer.path in chosen))

    def _copy_of(self, name: str, value: str) -> str | None:
        if without_secrets({name: value})[name] != value:
            return "placeholder"
        home = _HOME_IN_AN_IMAGE.match(value)
        rest = value[home.end() :] if home else value
        if "$" in rest:
            return None
        dags = next(iter(as_tuple(self._workspace.settings.airflow.dags)), "dags")
        return os.path.normpath(f"${{root}}/{os.path.dirname(dags)}/{rest}") if home else value

    def _mapping_for(self, path: str) -> dict[str, str]:
        """The first folder of a production path that has exactly one namesake in the repository."""
        root = self._workspace.root
        parts = re.sub(r"/target/manifest\.json$", "/dbt_project.yml", path).split("/")
        folders = [folder for folder, _, _ in walk(root)]
        for index in range(1, len(parts) - 1):
            fitting = [
                folder
                for folder in folders
                if folder.name == parts[index] and folder.joinpath(*parts[index + 1 :]).exists()
            ]
            if len(fitting) == 1:
                return {"/".join(parts[: index + 1]): relative(fitting[0], root)}
        return {}


def unset_variables(export: DagExport) -> list[str]:
    in_templates = (name for dag in export.dags for task in dag.tasks for name in task.unset_variables)
    return sorted({*export.unset_variables, *in_templates})


def _with(texts: tuple[str, ...], text: str) -> tuple[str, ...]:
    return texts if text in texts else (*texts, text)
