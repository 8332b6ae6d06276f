"""Drops the writes that are rolled back, and finds the appends that are committed before the job's end."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dbt_lineage_guard.code.sql.statements.effects import (
    Connect,
    Create,
    Drop,
    Effect,
    Load,
    Refresh,
    Rename,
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
    rolled_back: list[int] = field(default_factory=list)
    savepoints: dict[str, int] = field(default_factory=dict)


def as_committed(effects: Iterable[Effect], dialect: str, *, is_routine: bool = False) -> list[Effect]:
    transactions = _Transactions(list(effects), dialect)
    if is_routine and dialect not in _COMMIT_EACH_STATEMENT:
        transactions.open.commits = "session"
    return transactions.played()


class _Transactions:
    def __init__(self, effects: list[Effect], dialect: str) -> None:
        self.effects, self.dialect = effects, dialect
        self.last_scripts = {effect.session: i for i, effect in enumerate(effects) if isinstance(effect, Connect)}
        self.sessions: dict[int, _Open] = {}
        self.open = _Open()
        self.is_last_script = False
        self.is_conditional = False
        self.committed: list[int] = []
        self.undone: set[int] = set()

    def played(self) -> list[Effect]:
        for index, effect in enumerate(self.effects):
            if isinstance(effect, Connect):
                self.connect(effect, index)
            elif isinstance(effect, Step):
                self.step(effect, index)
            elif isinstance(effect, Transaction):
                self.control(effect)
            elif self.dialect in _DEFINITIONS_COMMIT and isinstance(effect, (Create, Drop, Rename)):
                self.commit()
            elif isinstance(effect, (Write, Load, Create, Drop, Refresh, Rename)):
                self.open.changes.append(index)
        return [kept for index, effect in enumerate(self.effects) for kept in self.left_of(effect, index)]

    def left_of(self, effect: Effect, index: int) -> tuple[Effect, ...]:
        """A query has been run even if the table that it filled is undone."""
        if index not in self.undone or (isinstance(effect, Create) and effect.kind == "temporary"):
            return (effect,)
        if isinstance(effect, Create) and effect.kind != "view":
            return (effect._replace(kind="temporary"),)
        return ()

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
        self.is_conditional = effect.is_conditional
        only_controls = isinstance(next(iter(self.effects[index + 1 : index + 2]), None), Transaction)
        if not effect.is_conditional and not only_controls:
            for position in self.committed:
                self.effects[position] = _committed_early(self.effects[position])
            self.committed.clear()

    def control(self, effect: Transaction) -> None:
        if effect.action == "begin":
            self.open.is_explicit, self.open.rolled_back = True, []
            if self.open.commits == "session" and self.open.changes:  # The driver may have committed these.
                self.open.savepoints[""] = len(self.open.changes)
        elif effect.action == "savepoint":
            self.open.savepoints[effect.savepoint] = len(self.open.changes)
        elif effect.action == "commit":
            # Right after a ROLLBACK it can only be the other branch of a condition.
            self.undone.difference_update(self.open.rolled_back if not self.open.changes else ())
            self.commit()
        elif not self.is_conditional and (self.open.is_explicit or effect.savepoint in self.open.savepoints):
            self.roll_back(effect.savepoint)

    def roll_back(self, savepoint: str) -> None:
        is_partial = bool(savepoint) and savepoint in self.open.savepoints
        kept = self.open.savepoints.get(savepoint if is_partial else "", 0)
        undone, self.open.changes = self.open.changes[kept:], self.open.changes[:kept]
        self.undone.update(undone)
        if not is_partial:
            self.open.rolled_back, self.open.is_explicit = undone, False

    def commit(self) -> None:
        self.committed += self.open.changes
        self.open.changes, self.open.savepoints, self.open.is_explicit = [], {}, False


def _committed_early(effect: Effect) -> Effect:
    if isinstance(effect, Load) and effect.is_in_order:
        return Load(effect.write._replace(commits_early=effect.write.kind == "append"))
    return effect._replace(commits_early=effect.kind == "append") if isinstance(effect, Write) else effect
