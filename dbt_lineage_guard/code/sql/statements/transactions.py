"""Finds the appends that are committed while a job still has work that can fail."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dbt_lineage_guard.code.sql.statements.effects import (
    Connect,
    Create,
    Drop,
    Effect,
    Load,
    Step,
    Transaction,
    Write,
)

# Their drivers commit each statement, whatever they are told.
_COMMIT_EACH_STATEMENT = {
    "athena",
    "bigquery",
    "clickhouse",
    "databricks",
    "duckdb",
    "hive",
    "presto",
    "spark",
    "trino",
}
# The statements of one string run as one transaction.
_COMMIT_WHOLE_SCRIPTS = {"postgres", "redshift"}
_DEFINITIONS_COMMIT = {"mysql", "oracle", "snowflake"}


@dataclass
class _Open:
    """What one connection has not committed, as positions among the effects."""

    commits: str = "statement"
    is_explicit: bool = False
    changes: list[int] = field(default_factory=list)
    savepoints: dict[str, int] = field(default_factory=dict)


def as_committed(effects: Iterable[Effect], dialect: str) -> list[Effect]:
    return _Transactions(list(effects), dialect).played()


class _Transactions:
    def __init__(self, effects: list[Effect], dialect: str) -> None:
        self.effects, self.dialect = effects, dialect
        self.last_scripts = {effect.session: i for i, effect in enumerate(effects) if isinstance(effect, Connect)}
        self.sessions: dict[int, _Open] = {}
        self.open = _Open()
        self.is_last_script = False
        self.committed: list[int] = []

    def played(self) -> list[Effect]:
        for index, effect in enumerate(self.effects):
            if isinstance(effect, Connect):
                self.connect(effect, index)
            elif isinstance(effect, Step):
                self.step(effect, index)
            elif isinstance(effect, Transaction):
                self.control(effect)
            elif isinstance(effect, (Write, Load)):
                self.open.changes.append(index)
            elif isinstance(effect, (Create, Drop)) and self.dialect in _DEFINITIONS_COMMIT:
                self.commit()
        return self.effects

    def connect(self, effect: Connect, index: int) -> None:
        if self.is_last_script or (self.open.commits != "session" and not self.open.is_explicit):
            self.commit()
        self.open = self.sessions.setdefault(effect.session, _Open())
        self.is_last_script = self.last_scripts[effect.session] == index
        is_split = effect.commits == "script" and self.dialect not in _COMMIT_WHOLE_SCRIPTS
        self.open.commits = "statement" if is_split or self.dialect in _COMMIT_EACH_STATEMENT else effect.commits

    def step(self, effect: Step, index: int) -> None:
        if self.open.commits == "statement" and not self.open.is_explicit:
            self.commit()
        only_controls = isinstance(next(iter(self.effects[index + 1 : index + 2]), None), Transaction)
        if not effect.is_conditional and not only_controls:
            for position in self.committed:
                self.effects[position] = _committed_early(self.effects[position])
            self.committed.clear()

    def control(self, effect: Transaction) -> None:
        if effect.action == "begin":
            self.open.is_explicit = True
        elif effect.action == "commit":
            self.commit()

    def commit(self) -> None:
        self.committed += self.open.changes
        self.open.changes, self.open.savepoints, self.open.is_explicit = [], {}, False


def _committed_early(effect: Effect) -> Effect:
    if isinstance(effect, Load):
        return Load(effect.write._replace(commits_early=effect.write.kind == "append"))
    return effect._replace(commits_early=effect.kind == "append") if isinstance(effect, Write) else effect
