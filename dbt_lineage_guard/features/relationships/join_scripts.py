"""Gathers every script that may hold a join, and names those that cannot be read."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.joins.keys import Statement
from dbt_lineage_guard.code.sql.joins.selects import read_statements
from dbt_lineage_guard.code.sql.spelling import relation_sql
from dbt_lineage_guard.code.sql.statements.scripts import read_script
from dbt_lineage_guard.features.relationships.entities.graph import Script
from dbt_lineage_guard.features.relationships.queries.files import passages_of, without_templates
from dbt_lineage_guard.features.relationships.queries.notebooks import Passage
from dbt_lineage_guard.features.relationships.results import JoinSource, Sighting, Skipped
from dbt_lineage_guard.features.relationships.script_cache import ScriptCache
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX
from dbt_lineage_guard.model.names import Name, Namespace, Relation
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.lookup import endings
from dbt_lineage_guard.project.source_lines import SourceFiles, original_line
from dbt_lineage_guard.project.sql_texts import sql_texts, text_in
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.system.programs import Progress

_TEXTS_BETWEEN_REPORTS = 500


class Scripts:
    def __init__(self, loaded: Loaded, files: SourceFiles, progress: Progress) -> None:
        self.found: list[Script] = []
        self.skipped: list[Skipped] = []
        self._loaded, self._files, self._progress = loaded, files, progress

    def add_project(self, cache: Cache) -> None:
        kept = ScriptCache(cache)
        nodes = {key: node for project in self._loaded.projects for key, node in project.nodes.items()}
        # One branch of a template may be nonsense without a warehouse, which is no loss if another is good.
        problems: dict[str, list[Skipped]] = {}
        for text in sql_texts(self._loaded):
            if text.node:
                found = self._add(text, partial(_in_node, text, nodes[text.node].raw_code), kept.statements_of)
                problems[text.node] = found and problems.get(text.node, found)
            elif text.job:
                self.skipped += self._add(text, partial(self._in_task, text), kept.statements_of)
            else:
                in_file = partial(_in_file, "view", text.location.path, Passage(text.text))
                self.skipped += self._add(text, in_file, kept.statements_of)
        kept.save()
        self.skipped += [statement for found in problems.values() for statement in found]
        for project in self._loaded.projects:
            for node in project.nodes.values():
                if node.is_built_here and node.kind != "seed" and node.id not in problems:
                    cause = "it is not SQL" if node.language != "sql" else "its Jinja gives no SQL without a warehouse"
                    self.skipped.append(Skipped(project.path_of(node), cause))

    def add_history(self, texts: Iterable[SqlText]) -> None:
        for text in texts:
            self.skipped += self._add(text, partial(_always, Sighting("history", text.location, job=text.job)))

    def add_queries(self, paths: Sequence[Path], namespace: Namespace) -> None:
        names = {
            (node.source_name, node.name): relation_sql(relation, namespace.dialect)
            for lineage in self._loaded.assembled.lineages
            for key, relation in lineage.relations.items()
            if (node := lineage.project.nodes[key]).version == node.latest_version
        }
        relation_of = self._by_ending(text_in(namespace, "", Location("")).relation_of)
        for file in paths:
            path = relative(file, self._loaded.workspace.root)
            for passage in passages_of(file):
                sighting_at = partial(_in_file, "notebook" if passage.cell else "query", path, passage)
                text = SqlText(without_templates(passage.text, names), namespace.dialect, Location(path), relation_of)
                problems = [Skipped(sighting_at(1).place, passage.problem)] if passage.problem else []
                problems += self._add(text, sighting_at)
                # Only the statements that can hold a query were looked at, and a mistyped first word hides one.
                unreadable = () if problems else read_script(text.text, text.dialect).unreadable
                self.skipped += [*problems, *(Skipped(sighting_at(1).place, unknown.reason) for unknown in unreadable)]

    def _by_ending(self, complete: Callable[[Name], Relation | None]) -> Callable[[Name], Relation | None]:
        """An analyst's session has its own search path, so a short name is the one known table that it can be."""
        pipeline = self._loaded.assembled.pipeline
        known = {*pipeline.tables, *pipeline.views, *(write for job in pipeline.jobs.values() for write in job.writes)}
        fitting: dict[str, list[Relation]] = {}
        for relation in (candidate for candidate in known if not candidate.name.startswith(EPHEMERAL_PREFIX)):
            for ending in endings(relation):
                fitting.setdefault(ending, []).append(relation)

        def relation_of(name: Name) -> Relation | None:
            relation, others = complete(name), fitting.get(".".join(name), [])
            return others[0] if relation not in known and len(others) == 1 else relation

        return relation_of

    def _add(
        self,
        text: SqlText,
        sighting_at: Callable[[int], Sighting],
        read: Callable[[SqlText], list[Statement]] = read_statements,
    ) -> list[Skipped]:
        if len(self.found) % _TEXTS_BETWEEN_REPORTS == 0:
            self._progress(f"Reading the joins of {text.location.path}")
        statements = read(text)
        self.found.append(
            Script([statement for statement in statements if not statement.problem], sighting_at, text.builds)
        )
        return [
            Skipped(sighting_at(statement.line).place, statement.problem)
            for statement in statements
            if statement.problem
        ]

    def _in_task(self, text: SqlText, line: int) -> Sighting:
        return Sighting("airflow", self._files.task_line(text.text, line, text.location), job=text.job)


def _in_node(text: SqlText, template: str, line: int) -> Sighting:
    return Sighting("dbt", replace(text.location, line=original_line(text.text, line, template)), node=text.node)


def _in_file(kind: JoinSource, path: str, passage: Passage, line: int) -> Sighting:
    if passage.source:
        later = "\n".join(passage.source.split("\n")[passage.line - 1 :])
        line = original_line(passage.text, line, later)
    return Sighting(kind, Location(path, passage.line + line - 1), passage.cell)


def _always(sighting: Sighting, _line: int) -> Sighting:
    return sighting
