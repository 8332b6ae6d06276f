"""The steps that run dbt itself, and what to know before running them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.rebuild import dbt_commands
from dbt_lineage_guard.features.impact.rebuild.builds import Build, Builds
from dbt_lineage_guard.features.impact.rebuild.periods import ALL_DAYS, run_days, runs_at_most_daily
from dbt_lineage_guard.features.impact.rebuild.repairs import Repair
from dbt_lineage_guard.features.impact.rebuild.results import Period, StepWarning
from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode, DbtProject
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.system.files import relative

_MOST_DAYS_IN_A_COMMAND = 62
_USES_THE_CLOCK = re.compile(
    r"\b(current_date|current_timestamp|now\s*\(|getdate|sysdate|run_started_at)", re.IGNORECASE
)
_INCREMENTAL_BRANCH = re.compile(r"\{%-?\s*if\s+is_incremental\(\).*?\{%-?\s*(else|endif)", re.DOTALL)


class DbtWork(NamedTuple):
    """Nodes that are repaired in the same way, by one job's command."""

    project: DbtProject
    builds: Sequence[Build]
    repair: Repair
    usual: DbtCommand
    refreshes: bool

    @property
    def nodes(self) -> list[DbtNode]:
        return [build.node for build in self.builds if build.node]


def usual_command(build: Build, project: DbtProject, loaded: Loaded) -> DbtCommand:
    """How its job runs dbt. The job's profiles are on another machine, so they are taken from the configuration."""
    clues = loaded.readings.evidence[build.job.id].clues if build.job else ()
    commands = [
        clue for clue in clues if isinstance(clue, DbtCommand) and clue.verb in ("run", "build", "seed", "snapshot")
    ]
    selections = build.job.dbt_builds if build.job and len(build.job.dbt_builds) == len(commands) else ()
    selecting = (command for command, nodes in zip(commands, selections, strict=False) if build.flow.id in nodes)
    usual = next(selecting, commands[0] if commands else DbtCommand("run"))
    workspace = loaded.workspace
    index = [other.name for other in loaded.projects].index(project.name)
    entry = (workspace.settings.dbt or ())[index]
    profiles, variants = None, loaded.readings.dbt_variants[index]
    if written := entry.profiles_dir or variants.invocation_of(usual).profiles_dir:
        folder = workspace.root / relative(workspace.path(written), workspace.root)
        profiles = posixpath.relpath(folder, workspace.root / (project.folder or "."))
    return replace(
        usual, target=usual.target or entry.target, profile=usual.profile or entry.profile, profiles_dir=profiles
    )


def days_to_build(build: Build, repair: Repair, usual: DbtCommand) -> list[date] | None:
    """The logical dates for which to call dbt. None if only Airflow can repeat those runs faithfully."""
    if build.job is None or build.job.traits.uses_interval_end or repair.staged_by:
        return None
    if not (runs_at_most_daily(build.clock) and dbt_commands.can_be_dated(usual)):
        return None
    days = run_days(repair.days, build.clock)
    return days if days and len(days) <= _MOST_DAYS_IN_A_COMMAND else None


def why_no_full_refresh(build: Build, builds: Builds) -> str | None:
    """Why a full refresh would lose rows that it cannot build again."""
    node = build.node
    if node is None or node.materialized != "incremental":
        return None
    if node.config.get("full_refresh") is False:
        return "its configuration forbids it"
    if staging := [read for read in build.flow.reads if builds.stager_of(read)]:
        return f"it reads {staging[0]}, which holds only one run's rows"
    if build.is_microbatch:
        return None
    if build.is_dated:
        return "it is built a day at a time"
    if _USES_THE_CLOCK.search(_INCREMENTAL_BRANCH.sub("", node.raw_code)):
        return "its rows depend on when it is run"
    return None


def dbt_command(work: DbtWork, period: Period) -> str:
    usual = replace(work.usual, full_refresh=work.usual.full_refresh or work.refreshes)
    if work.repair.how == "runs":
        # Tests would fail on the days that are still wrong, so they wait for the end.
        days = days_to_build(work.builds[0], work.repair, usual) or []
        lines = [dbt_commands.build_line(work.nodes, work.project, replace(usual, verb="run"), day) for day in days]
        return dbt_commands.in_project(lines, work.project)
    line = dbt_commands.build_line(work.nodes, work.project, usual, period.last)
    if work.repair.how == "batches" and work.repair.days != ALL_DAYS and not usual.full_refresh:
        line += f" {dbt_commands.batch_options(work.repair.days, work.nodes)}"
    return dbt_commands.in_project([line], work.project)


def dbt_warnings(work: DbtWork, period: Period) -> Iterator[StepWarning]:
    def named(nodes: Sequence[DbtNode]) -> str:
        return listed([node.name for node in nodes], 5)

    is_whole = work.refreshes or work.usual.full_refresh
    kept = [] if is_whole else [node for node in work.nodes if node.materialized == "incremental"]
    cure = "`--full-refresh` rebuilds whole those that it safely can."
    if appending := [node for node in kept if _appends(node)]:
        yield StepWarning(
            "unsafe-to-repeat", f"Models that append may add rows twice: {named(appending)}. {cure}", True
        )
    if snapshots := [node for node in work.nodes if node.kind == "snapshot"]:
        cause = "Snapshots record today's rows as new history, and keep the wrong rows that they have"
        yield StepWarning("unsafe-to-repeat", f"{cause}: {named(snapshots)}.", True)
    if work.repair.how == "batches" and work.repair.days == ALL_DAYS and kept:
        advice = "Give --from and --to, or --full-refresh."
        yield StepWarning("keeps-old-rows", f"dbt builds only the latest batches of {named(kept)}. {advice}", True)
    elif work.repair.how == "once" and (partial := [node for node in kept if _loads_only_new_rows(node)]):
        cause = "Incremental models load only what they take to be new, so older rows stay"
        yield StepWarning("keeps-old-rows", f"{cause}: {named(partial)}. {cure}", True)
    if work.repair.how == "once" and period != ALL_DAYS:
        yield StepWarning("ignores-dates", f"dbt takes no range of dates for {named(work.nodes)}.")


def _appends(node: DbtNode) -> bool:
    """With no key, dbt's default, `merge` and `delete+insert` only insert."""
    strategy = node.config.get("incremental_strategy") or "merge"
    return strategy == "append" or (strategy in ("merge", "delete+insert") and not node.config.get("unique_key"))


def _loads_only_new_rows(node: DbtNode) -> bool:
    """A query that is the same in every run brings all its rows again. A macro may hide a filter."""
    calls = set(re.findall(r"(?:\{\{|\{%)[^}]*?(\w+)\(", node.raw_code))
    return _appends(node) or not calls <= {"config", "ref", "source"} or bool(_USES_THE_CLOCK.search(node.raw_code))
