"""`suggest`: the plan for a workspace, from the cache if nothing that it rests on has changed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.config.environment import secrets_of
from dbt_lineage_guard.features.check.checking import (
    Filters,
    coverage_of,
    filter_findings,
    ranked_causes,
    refuse_unknown_filters,
)
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.fixes.advice import advice_for
from dbt_lineage_guard.features.fixes.edits.diffs import Patch, patch_for
from dbt_lineage_guard.features.fixes.edits.editing import edits_for
from dbt_lineage_guard.features.fixes.edits.formatting import Formatter
from dbt_lineage_guard.features.fixes.planner.planning import Planned, plan_fixes
from dbt_lineage_guard.features.fixes.planner.trial import State, judge
from dbt_lineage_guard.features.fixes.repository_house import RepositoryHouse, repository_of
from dbt_lineage_guard.features.fixes.results import Suggestion, SuggestResult
from dbt_lineage_guard.features.fixes.wording import suggestions_for
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.project.durations import job_durations
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.decided import rejected_among
from dbt_lineage_guard.system.cache import Cache, digest, digest_bytes
from dbt_lineage_guard.system.files import read_bytes
from dbt_lineage_guard.system.programs import Progress


class _Plan(Struct):
    steps: list[Planned]
    result: SuggestResult
    # The files that were read for it, each with a digest.
    files: dict[str, str]


class Proposal:
    """The plan, and what has been decided about it."""

    def __init__(self, loaded: Loaded, progress: Progress, cache: Cache) -> None:
        self.loaded, self.decisions = loaded, read_decisions(loaded.workspace.root)
        # Every edit starts from the same reading of a file.
        self._files: dict[str, bytes | None] = {}
        self.repository = repository_of(loaded, self._read)
        self.formatter, self._secrets = Formatter(loaded.workspace.root), secrets_of(loaded.workspace)
        seconds = job_durations(loaded).seconds
        key = _cache_key(loaded, self.decisions, seconds)
        plan = cache.get("plan", key, _Plan)
        if plan is None or plan.files != self._digests(plan.files):
            plan = self._planned(seconds, progress)
            cache.put("plan", key, plan)
        self.plan = {step.id: step for step in plan.steps}
        suggestions = tuple(map(self._with_its_decision, plan.result.suggestions))
        self.result = replace(plan.result, suggestions=suggestions, warnings=loaded.warnings)

    @cached_property
    def start(self) -> State:
        """The project as it is. A plan from the cache does without it."""
        return judge(self.loaded.assembled.pipeline, self.loaded.workspace.settings.rules)

    def _read(self, path: str) -> bytes | None:
        if path not in self._files:
            file = self.loaded.workspace.root / path
            self._files[path] = read_bytes(file) if file.is_file() else None
        return self._files[path]

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: "" if (data := self._read(path)) is None else digest_bytes(data) for path in list(paths)}

    def _planned(self, seconds: Mapping[str, float], progress: Progress) -> _Plan:
        progress("Checking the project")
        loaded, start, repository = self.loaded, self.start, self.repository
        rejected = rejected_among(start.findings, self.decisions, date.today())
        house = RepositoryHouse(loaded, repository, start)
        steps = plan_fixes(start, loaded.workspace.settings.rules, house, rejected, seconds, progress)
        findings = [finding for finding in start.findings if finding.id not in rejected]
        fixed = {finding.id for step in steps for finding in step.closes}
        fixes = suggestions_for(steps, start.graphs, repository, loaded)
        advice = list(
            advice_for([finding for finding in findings if finding.id not in fixed], start.graphs, repository)
        )
        suggested = fixed.union(*(suggestion.findings for suggestion in advice))
        causes = ranked_causes([finding for finding in findings if finding.id in suggested], loaded, start.graphs)
        rank = {key: index for index, cause in enumerate(causes) for key in cause.findings}
        ranked = []
        for suggestion in (*fixes, *advice):
            ranks = sorted({rank[key] for key in suggestion.findings})
            code = suggestion.code and self._secrets.masked_python(suggestion.code)
            shown = replace(suggestion, causes=tuple(causes[index].id for index in ranks), code=code)
            ranked.append(((suggestion.kind == "advice", ranks[0]), shown))
        suggestions = tuple(shown for _, shown in sorted(ranked, key=lambda pair: pair[0]))
        result = SuggestResult(suggestions, coverage_of(loaded, start.graphs), causes=causes)
        return _Plan(steps, result, self._digests(self._files))

    def _with_its_decision(self, suggestion: Suggestion) -> Suggestion:
        parts = self.plan[suggestion.id].fix.parts if suggestion.id in self.plan else ()
        is_accepted = self.is_accepted(suggestion.id) or (bool(parts) and all(map(self.is_accepted, parts)))
        return replace(suggestion, decision="accepted") if is_accepted else suggestion

    def is_accepted(self, key: str) -> bool:
        decision = self.decisions.get(key)
        return decision is not None and decision.decision == "accepted" and decision.holds_on(date.today())

    def accepted(self) -> list[Planned]:
        chosen = (suggestion.id for suggestion in self.result.suggestions if suggestion.decision)
        return [self.plan[key] for key in chosen if key in self.plan]

    def formatted(self, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
        return {path: data and self.formatter.formatted(path, self._read(path), data) for path, data in files.items()}

    def patch_for(self, files: Mapping[str, bytes | None]) -> Patch:
        return patch_for(files, self._read, self._secrets.masked_file)

    def preview(self, ids: Iterable[str]) -> str:
        """The patch for some suggestions, not yet tried."""
        wanted = [change for key in ids if key in self.plan for change in self.plan[key].fix.changes]
        return self.patch_for(self.formatted(edits_for(wanted, self.repository).files)).text

    def narrowed(self, ids: Sequence[str], filters: Filters) -> SuggestResult:
        """The suggestions that the ids name, if there are any, and that close a finding which the filters leave."""
        refuse_unknown_filters(self.loaded, *filters)
        named = {suggestion.id for typed in ids for suggestion in self._named(typed)}
        pipeline = self.loaded.assembled.pipeline
        suggestions = tuple(
            suggestion
            for suggestion in self.result.suggestions
            if (not ids or suggestion.id in named) and filter_findings(suggestion.evidence, pipeline, filters)
        )
        wanted = {key for suggestion in suggestions for key in suggestion.causes}
        causes = tuple(cause for cause in self.result.causes if cause.id in wanted)
        return replace(self.result, suggestions=suggestions, causes=causes)

    def _named(self, typed: str) -> list[Suggestion]:
        found = [
            suggestion
            for suggestion in self.result.suggestions
            if any(key.startswith(typed.lower()) for key in (suggestion.id, *suggestion.causes, *suggestion.findings))
        ]
        if not found:
            raise InputError(f"no suggestion is about {typed}; `suggest` lists the current ones")
        return found


def _cache_key(loaded: Loaded, decisions: Mapping[str, Decision], seconds: Mapping[str, float]) -> str:
    pipeline, export = loaded.assembled.pipeline, loaded.export
    rejections = [one for one in decisions.values() if one.decision == "rejected" and one.holds_on(date.today())]
    judged = [list(part.items()) for part in (pipeline.dags, pipeline.jobs, pipeline.views, pipeline.tables)]
    return digest(
        (judged, pipeline.hidden_refs, pipeline.records),
        (loaded.workspace.settings, loaded.projects, loaded.not_production),
        (export.airflow_version, export.failures, export.import_names),
        (rejections, seconds),
    )


def propose(loaded: Loaded, progress: Progress, cache: Cache | None = None) -> Proposal:
    return Proposal(loaded, progress, cache or Cache(None))
