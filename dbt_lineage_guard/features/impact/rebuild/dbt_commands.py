"""The command of a step that builds dbt nodes, and what to know before running it."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from dbt_lineage_guard.features.impact.rebuild.results import Period, StepWarning
from dbt_lineage_guard.model.airflow import DEPENDS_ON_THE_RUN
from dbt_lineage_guard.model.dbt import DbtCommand, DbtNode, DbtProject
from dbt_lineage_guard.model.phrases import listed

_VERBS = {"model": "run", "seed": "seed", "snapshot": "snapshot"}


def dbt_command(
    project: DbtProject, nodes: Sequence[DbtNode], usual: DbtCommand, period: Period | None, *, full_refresh: bool
) -> str:
    """`usual` is how the job runs dbt. Tests run too if they do there."""
    kinds = {node.kind for node in nodes}
    verb = _VERBS[nodes[0].kind] if len(kinds) == 1 and usual.verb != "build" else "build"
    words = ["dbt", verb, "--select", *_selectors(project, nodes)]
    for flag, value in (("--target", usual.target), ("--profiles-dir", usual.profiles_dir), ("--vars", usual.vars)):
        words += [flag, value] if value and not re.search(DEPENDS_ON_THE_RUN, value) else []
    if full_refresh and any(node.materialized == "incremental" for node in nodes):
        words.append("--full-refresh")
    elif period and any(map(_is_microbatch, nodes)):
        # dbt leaves the end out.
        words += ["--event-time-start", str(period.start), "--event-time-end", str(period.end + timedelta(days=1))]
    if not project.folder or project.folder == ".":
        return shlex.join(words)
    folder = f"./{project.folder}" if project.folder.startswith("-") else project.folder
    return f"(cd {shlex.quote(folder)} && {shlex.join(words)})"


def _selectors(project: DbtProject, nodes: Sequence[DbtNode]) -> Iterator[str]:
    """A bare name would also select a folder, a package or another node of that name."""
    uses = Counter(part for node in project.nodes.values() if node.kind != "source" for part in set(node.fqn))
    in_tests = Counter(part for node in project.nodes.values() if node.kind == "unit_test" for part in set(node.fqn))
    for node in nodes:
        name = f"{node.name}.v{node.version}" if node.version else node.name
        terms = [name]
        if uses[node.name] - in_tests[node.name] > 1 or not node.name.isidentifier():
            terms = [f"fqn:{name}", f"file:{posixpath.basename(node.path)}", f"package:{node.package}"]
        # dbt splits at spaces and commas, and takes `?` for any one character.
        yield ",".join(re.sub(r"[^\w.:-]", "?", term) for term in terms)


def dbt_warnings(
    nodes: Sequence[DbtNode], usual: DbtCommand, period: Period | None, *, full_refresh: bool
) -> Iterator[StepWarning]:
    def named(found: Sequence[DbtNode]) -> str:
        return listed([node.name for node in found], 5)

    incremental = [node for node in nodes if node.materialized == "incremental"]
    kept = [node for node in incremental if not full_refresh or node.config.get("full_refresh") is False]
    undated = [node for node in kept if not (period and _is_microbatch(node) and not full_refresh)]
    cure = "A full refresh is switched off for them." if full_refresh else "`--full-refresh` rebuilds them whole."
    if appending := [node for node in kept if _appends(node)]:
        yield StepWarning("unsafe-to-repeat", f"Models that append may add rows twice: {named(appending)}. {cure}")
    if snapshots := [node for node in nodes if node.kind == "snapshot"]:
        cause = "Snapshots record today's rows as new history, and keep the wrong rows that they have"
        yield StepWarning("unsafe-to-repeat", f"{cause}: {named(snapshots)}.")
    if undated:
        cause = "Incremental models load only what they take to be new, so older rows stay"
        yield StepWarning("keeps-old-rows", f"{cause}: {named(undated)}. {cure}")
    ignoring = [node for node in nodes if not node.holds_no_data and (full_refresh or not _is_microbatch(node))]
    if usual.vars and re.search(DEPENDS_ON_THE_RUN, usual.vars):
        shown = re.sub(DEPENDS_ON_THE_RUN, "…", usual.vars)
        yield StepWarning("needs-dates", f"The job passes --vars {shown}, which depend on its run. Add them.")
    elif period and ignoring:
        yield StepWarning("ignores-dates", f"dbt takes no range of dates for {listed([n.name for n in ignoring])}.")


def _is_microbatch(node: DbtNode) -> bool:
    return node.materialized == "incremental" and node.config.get("incremental_strategy") == "microbatch"


def _appends(node: DbtNode) -> bool:
    """With no key, dbt's default, `merge` and `delete+insert` only insert."""
    strategy = node.config.get("incremental_strategy") or "merge"
    return strategy == "append" or (strategy in ("merge", "delete+insert") and not node.config.get("unique_key"))
