"""Opens a workspace's dbt projects as production runs them.

Only the DAGs show production's target, and they may need a manifest in order to load. So a project is first opened
as it was last time, and opened again if the commands turn out to say otherwise.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import DbtSettings, Workspace
from dbt_lineage_guard.readers.dbt.invocations import Invocation
from dbt_lineage_guard.readers.dbt.project_files import read_project_files
from dbt_lineage_guard.readers.dbt.projects import OpenedProject, open_project
from dbt_lineage_guard.readers.dbt.variants import Variants
from dbt_lineage_guard.system.cache import Cache, digest
from dbt_lineage_guard.system.programs import Progress


class ProjectOpener(NamedTuple):
    workspace: Workspace
    cache: Cache
    progress: Progress
    airflow_python: str | None

    def open(self, entry: DbtSettings, invocation: Invocation) -> OpenedProject:
        return open_project(entry, invocation, self.workspace, self.cache, self.progress, self.airflow_python)

    def open_all(self, *, as_last_time: bool = False) -> list[OpenedProject]:
        """Each for the target that is named like production, unless the settings or the last run say which."""
        entries = self.workspace.settings.dbt or ()
        remembered = self.cache.get("invocations", "", list[Invocation]) if as_last_time else None
        if remembered is None or len(remembered) != len(entries):
            remembered = [self._likely(entry) for entry in entries]
        return [self._open_if_possible(*pair) for pair in zip(entries, remembered, strict=True)]

    def _likely(self, entry: DbtSettings) -> Invocation:
        return Invocation(None if entry.target else read_project_files(entry, self.workspace).likely_target)

    def _open_if_possible(self, entry: DbtSettings, guess: Invocation) -> OpenedProject:
        if guess != Invocation():
            with suppress(InputError):
                return self.open(entry, guess)
        return self.open(entry, Invocation())

    def variants_of(self, opened: OpenedProject) -> Variants:
        reopen = partial(self.open, opened.entry)
        return Variants(opened, reopen, self.workspace, self.cache, self.progress)

    def as_run_by(
        self, opened: Sequence[OpenedProject], commands: Sequence[Sequence[DbtCommand]]
    ) -> list[OpenedProject]:
        """Each project for the target, vars and environment that most of its commands have."""
        settled = [self._as_run_by(*pair) for pair in zip(opened, commands, strict=True)]
        if settled:
            self.cache.put("invocations", "", [project.invocation for project in settled])
        return settled

    def _as_run_by(self, opened: OpenedProject, commands: Sequence[DbtCommand]) -> OpenedProject:
        wanted = self.variants_of(opened).usual_invocation(commands)
        if digest(wanted) == digest(opened.invocation):
            return opened
        try:
            return self.open(opened.entry, wanted)
        except InputError as error:
            plain = opened if opened.invocation == Invocation() else self.open(opened.entry, Invocation())
            how = f"the target {wanted.target}" if wanted.target else "the DAGs' vars and environment"
            text = f"{plain.project.name} could not be parsed with {how}, so its defaults were taken. {error}"
            return plain._replace(problem=text) if commands else plain._replace(warning=text)
