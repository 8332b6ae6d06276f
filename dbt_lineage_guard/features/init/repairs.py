"""The settings that `init` can work out: before the first try at loading, and from what a try lacked."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dbt_lineage_guard.config.discovery import with_discovered
from dbt_lineage_guard.config.editing import ConfigFile
from dbt_lineage_guard.config.environment import supplied_environment
from dbt_lineage_guard.config.secrets import is_a_secrets_name, without_secrets
from dbt_lineage_guard.features.init.offers import Offer, environment_offers, variables_file
from dbt_lineage_guard.features.init.places import edit_for_path, folder_named_by
from dbt_lineage_guard.model.airflow_settings import AirflowSettings
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.export import Assumption, DagExport, Lack
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import DbtSettings, Workspace
from dbt_lineage_guard.project.database_defaults import WrongDefault
from dbt_lineage_guard.readers.airflow.launching import SHAPING_VARIABLES
from dbt_lineage_guard.readers.airflow.load_hints import can_be_stubbed, folder_holding
from dbt_lineage_guard.readers.airflow.probe.stages import OTHER_STAGE, PRODUCTION
from dbt_lineage_guard.readers.airflow.production import open_assumptions
from dbt_lineage_guard.readers.dbt.parsing import MISSING_ENV_VAR
from dbt_lineage_guard.readers.dbt.project_files import ENV_VAR, read_project_files
from dbt_lineage_guard.system.files import read_text
from dbt_lineage_guard.system.yaml_editing import Edit

# The first file also pays for importing the libraries that all of them share.
_PATIENT_SECONDS = 120
_IS_DOUBTFUL = "It may not be production's."
_HOME_IN_AN_IMAGE = re.compile(r"(\$\{?AIRFLOW_HOME\}?|/opt/airflow|/usr/local/airflow)(?=/|$)")
_NAMES_A_NUMBER = re.compile(r"(?i).*(PORT|THREADS|TIMEOUT|RETRIES)")


class Repairs:
    """Adds to a configuration. What the user has set is never changed."""

    def __init__(self, config: ConfigFile) -> None:
        self.config = config
        self.workspace = self._read()
        self._offers = environment_offers(self.workspace)
        self._set_by_the_user = set(supplied_environment(self.workspace))
        # What was taken from where, if it may not be production's.
        self.doubts: list[str] = []

    def prepare(self, python: str | None) -> None:
        """Writes down what was discovered, and what DAGs would load without, but not as production's."""
        written, found = self.config.settings(), self.workspace.settings
        for entry in found.dbt or () if written.dbt is None else ():
            self._make(Edit(("dbt",), {"project": entry.project}, "append"))
        for index in range(len(found.dbt or ())):
            self._name_the_target(index)
        for folder in as_tuple(found.airflow.dags) if written.airflow.dags is None else ():
            self._make(Edit(("airflow", "dags"), folder, "append"))
        if python and not (written.airflow.python or written.airflow.command or written.airflow.export):
            self._make(Edit(("airflow", "python"), python))
        if not (written.airflow.env_files or written.airflow.export):
            for offer in [offer for offer in self._offers if offer.can_be_used_whole and offer.is_productions][:1]:
                self._make(Edit(("airflow", "env_files"), offer.path, "append"))
        for name in self._unset(SHAPING_VARIABLES):
            self._copy(name)

    def after_error(self, entry: DbtSettings, message: str) -> None:
        """dbt says in words which variable it lacks, and stops at the first. Each parse is slow."""
        lacking = re.findall(MISSING_ENV_VAR, message)
        if lacking:
            files = read_project_files(entry, self.workspace)
            paths = ["dbt_project.yml", *files.paths_below("model-paths", "snapshot-paths")]
            lookups = (
                found
                for path in paths
                if path.endswith(".yml")
                for found in ENV_VAR.finditer(files.text_of(path) or "")
            )
            lacking += [found[1] for found in lookups if found[2] is None and found[1] not in files.environment]
        for name in self._unset(dict.fromkeys(lacking)):
            self._supply(name)

    def after_loading(self, export: DagExport) -> None:
        assumptions, before = open_assumptions(export, self.workspace.settings), self.config.text
        lacks = list(dict.fromkeys(failure.lacks for failure in export.failures if failure.lacks))
        paths = [lack.names[0] for lack in lacks if lack.kind == "path"]
        paths += [asked.name for asked in assumptions if asked.kind == "file" and asked.is_essential]
        self._find_variables(export)
        self._choose_production(export, assumptions)
        for name in self._unset(asked.name for asked in assumptions if asked.kind == "environment" and paths):
            self._name_the_folder(name)
        # Those may have changed the paths.
        for path in paths if self.config.text == before else ():
            self._map(path)
        for lack in lacks:
            self._mend(lack)

    def after_reading(self, defaults: Iterable[WrongDefault]) -> None:
        for asked, database in defaults:
            key = "env" if asked.kind == "environment" else "variables"
            values = getattr(self.workspace.settings.airflow, key)
            if isinstance(values, dict) and asked.name not in values:
                edit = Edit(("airflow", key, asked.name), database, comment="dbt has the tasks' tables there.")
                self._make(edit, f"{asked.name}={database}")

    def _read(self) -> Workspace:
        return with_discovered(Workspace(self.config.path.parent, self.config.settings()))

    def _make(self, edit: Edit, doubt: str | None = None) -> None:
        self.config.change([edit])
        self.workspace = self._read()
        self.doubts += [doubt] if doubt else []

    def _add_to(self, key: str, text: str, comment: str = "") -> None:
        if text not in as_tuple(getattr(self.workspace.settings.airflow, key)):
            self._make(Edit(("airflow", key), text, "append", comment))

    def _unset(self, names: Iterable[str]) -> Iterator[str]:
        """Supplying one may supply the next, so each is looked up in its turn."""
        return (name for name in names if not supplied_environment(self.workspace).get(name))

    def _name_the_target(self, index: int) -> None:
        entry = (self.workspace.settings.dbt or ())[index]
        with suppress(InputError):  # Loading reports it.
            files = read_project_files(entry, self.workspace)
            target = next(filter(PRODUCTION.fullmatch, files.target_names), None)
            if target and not entry.target and target != files.target.get("name"):
                self._make(Edit(("dbt", index, "target"), target))

    def _mend(self, lack: Lack) -> None:
        if lack.kind == "import-folder":
            self._add_to("python_path", lack.names[0])
        elif lack.kind == "module":
            for module in lack.names:
                self._stand_in_for(module, is_first=module == lack.names[0])
        elif lack.kind == "secret-manager":
            self._add_to("stub_modules", lack.names[0], "It is asked for secrets while DAG files load.")
        elif lack.kind == "time" and self.workspace.settings.airflow.timeout == AirflowSettings().timeout:
            self._make(Edit(("airflow", "timeout"), _PATIENT_SECONDS))
        elif lack.kind == "environment":
            for name in list(self._unset(lack.names))[:1]:
                self._supply(name)

    def _stand_in_for(self, module: str, *, is_first: bool) -> None:
        """A later one that the repository may hold is left for the next try, which will tell."""
        root = self.workspace.root
        submodules = read_text(root / ".gitmodules") if (root / ".gitmodules").is_file() else ""
        is_a_submodule = re.search(rf"(?m)path = (.*/)?{re.escape(module.partition('.')[0])}$", submodules)
        if can_be_stubbed(module) and not is_a_submodule and (is_first or not folder_holding(module, root)):
            self._add_to("stub_modules", module, f"{module} is not installed beside Airflow.")

    def _map(self, path: str) -> None:
        edit = edit_for_path(path, self.workspace)
        if edit and edit.keys[-1] not in self.workspace.settings.airflow.path_map:
            self._make(edit)

    def _find_variables(self, export: DagExport) -> None:
        defaults = (asked.name for asked in export.assumptions if asked.kind == "variable")
        wanted = {*unset_variables(export), *defaults}
        if not self.workspace.settings.airflow.variables and (offer := variables_file(self.workspace, wanted)):
            doubt = None if offer.is_productions else f"the Variables of {offer.path}"
            self._make(Edit(("airflow", "variables"), offer.path, comment=_IS_DOUBTFUL if doubt else ""), doubt)

    def _choose_production(self, export: DagExport, assumptions: list[Assumption]) -> None:
        """Sets a variable such as STAGE to production, also where a development env file that we added sets it."""
        stages = {(asked.kind, asked.name): asked.production_value for asked in assumptions if asked.production_value}
        added = supplied_environment(self.workspace).keys() - self._set_by_the_user
        for name in sorted(added & export.stage.keys()):
            if OTHER_STAGE.fullmatch(export.stage[name]):
                stages["environment", name] = self._word_for_production(name, export)
        for (kind, name), word in stages.items():
            key = "env" if kind == "environment" else "variables"
            values = getattr(self.workspace.settings.airflow, key)
            if isinstance(values, dict) and values.get(name) != word and name not in self._set_by_the_user:
                edit = Edit(("airflow", key, name), word, comment="Correct it if production has another name.")
                self._make(edit, f"{name}={word}")

    def _word_for_production(self, name: str, export: DagExport) -> str:
        """As the Python that reads the variable spells it."""
        for path in (path for path in export.digests if path.endswith(".py")):
            with suppress(InputError):
                words = re.findall(r"""["'](\w+)["']""", read_text(self.workspace.root / path))
                if name in words and (word := next(filter(PRODUCTION.fullmatch, words), None)):
                    return str(word)
        return "prod"

    def _name_the_folder(self, name: str) -> bool:
        if folder := folder_named_by(name, self.workspace):
            self._make(Edit(("airflow", "env", name), folder))
        return bool(folder)

    def _supply(self, name: str) -> None:
        """From the repository if it has a value. A placeholder lets loading go on to whatever comes next."""
        offer = self._offer_of(name)
        if offer and offer.can_be_used_whole and offer.path not in as_tuple(self.workspace.settings.airflow.env_files):
            doubt = None if offer.is_productions else f"the values of {offer.path}"
            comment = f"{offer.path} is here for {name}. {_IS_DOUBTFUL}" if doubt else ""
            # Later files outrank earlier ones, and better ones were chosen first.
            self._make(Edit(("airflow", "env_files"), offer.path, "prepend", comment), doubt)
        elif not self._copy(name) and not self._name_the_folder(name):
            value = "placeholder" if is_a_secrets_name(name) else "1" if _NAMES_A_NUMBER.fullmatch(name) else UNKNOWN
            comment = "Only you know production's value." if value == UNKNOWN else "Any value will do."
            self._make(Edit(("airflow", "env", name), value, comment=comment))

    def _offer_of(self, name: str) -> Offer | None:
        return next((offer for offer in self._offers if name in offer.values), None)

    def _copy(self, name: str) -> bool:
        offer = self._offer_of(name)
        if offer is None:
            return False
        value = offer.values[name]
        if without_secrets({name: value})[name] != value:
            self._make(Edit(("airflow", "env", name), "placeholder", comment="a secret is not copied"))
            return True
        home = _HOME_IN_AN_IMAGE.match(value)
        rest = value[home.end() :] if home else value
        if "$" in rest:
            return False
        dags = next(iter(as_tuple(self.workspace.settings.airflow.dags)), "dags")
        value = posixpath.normpath(f"${{root}}/{posixpath.dirname(dags)}/{rest}") if home else value
        doubt = None if offer.is_productions or home else f"{name} from {offer.path}"
        comment = f"from {offer.path}" + (f". {_IS_DOUBTFUL}" if doubt else "")
        self._make(Edit(("airflow", "env", name), value, comment=comment), doubt)
        return True


def unset_variables(export: DagExport) -> list[str]:
    in_templates = (name for dag in export.dags for task in dag.tasks for name in task.unset_variables)
    return sorted({*export.unset_variables, *in_templates})
