"""Which nodes a dbt command runs, worked out from the manifest alone."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from fnmatch import fnmatchcase
from typing import NamedTuple

from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.readers.dbt.node_index import NodeIndex
from dbt_lineage_guard.readers.dbt.selector_methods import RUN_TIME_METHODS
from dbt_lineage_guard.readers.dbt.selector_syntax import (
    UNLIMITED,
    Combination,
    SelectionError,
    Spec,
    Term,
    parse_arguments,
    parse_definition,
)

_TESTS = ("test", "unit_test")
KINDS_RUN_BY = {
    "build": ("model", "seed", "snapshot", "function", *_TESTS),
    "freshness": ("source",),
    "run": ("model",),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
    "test": _TESTS,
}


class Selection(NamedTuple):
    # What the selection names, and the part of that which the verb runs.
    matched: frozenset[str] = frozenset()
    run: frozenset[str] = frozenset()
    # Why the command may run other nodes than these.
    doubt: str | None = None


class _Found(NamedTuple):
    sure: frozenset[str]
    # Also the tests that are selected only if all of their parents turn out to be.
    possible: frozenset[str]


class Selector:
    def __init__(self, project: DbtProject) -> None:
        self._project = project
        self._parents = {key: [p for p in node.parents if p in project.nodes] for key, node in project.nodes.items()}
        self._children: dict[str, list[str]] = {key: [] for key in project.nodes}
        for key, parents in self._parents.items():
            for parent in parents:
                self._children[parent].append(key)
        self._index = NodeIndex(project)
        self._terms: dict[tuple[str, str], _Found] = {}
        self._doubt: str | None = None
        # The nodes whose parents, and whose children, have decided a selection so far.
        self.parents_decide: set[str] = set()
        self.children_decide: set[str] = set()

    def with_other_tables(self, project: DbtProject) -> "Selector":
        """For the same nodes in other databases or schemas, or under other aliases. The graph is not made again."""
        other = copy(self)
        other._project, other._index, other._terms = project, self._index.with_other_tables(project), {}
        other.parents_decide, other.children_decide = set(), set()
        return other

    def select(self, command: DbtCommand) -> Selection:
        """Raises SelectionError for a selection that dbt would refuse."""
        self._doubt = "some of its arguments are only known at run time" if command.open_ended else None
        if command.verb not in KINDS_RUN_BY:
            return Selection(doubt=f"what `dbt {command.verb}` builds is only known at run time")
        if is_unknown(command.selector or "") or (command.open_ended and not command.select and not command.selector):
            return Selection(doubt="its selection is only known at run time")
        if command.node_id in self._parents:  # Cosmos draws its tasks' edges from the node's parents.
            self.parents_decide.add(command.node_id)
        try:
            matched = self._own_node(command) or self._evaluate(self._spec(command), command.indirect_selection).sure
        except RecursionError as error:
            raise SelectionError("its selector refers to itself") from error
        kinds = set(KINDS_RUN_BY[command.verb])
        if command.verb in ("build", "test"):
            if command.resource_types and not {"all", "default"} & set(command.resource_types):
                kinds &= set(command.resource_types)
            kinds -= set(command.exclude_resource_types)
        nodes = (self._project.nodes[key] for key in matched)
        run = frozenset(n.id for n in nodes if n.kind in kinds and (n.kind != "model" or n.raw_code.strip()))
        return Selection(matched, run, self._doubt)

    def ancestors(self, keys: Iterable[str]) -> frozenset[str]:
        return _reach(keys, self._parents, UNLIMITED)

    def descendants(self, keys: Iterable[str]) -> frozenset[str]:
        return _reach(keys, self._children, UNLIMITED)

    def _own_node(self, command: DbtCommand) -> frozenset[str]:
        """A Cosmos task's node is known, which saves searching the project once for each task."""
        node = self._project.nodes.get(command.node_id or "")
        if node is None or command.exclude or command.selector or len(command.select) != 1:
            return frozenset()
        if command.select[0] not in (node.name, f"fqn:{'.'.join(node.fqn)}"):
            return frozenset()
        return self._with_tests(frozenset([node.id]), command.indirect_selection).sure

    def _spec(self, command: DbtCommand) -> Spec:
        name = command.selector
        if name is None and not command.select and not command.exclude:
            selectors = self._project.selectors.items()
            name = next((key for key, entry in selectors if str(entry.get("default")).lower() == "true"), None)
        return parse_arguments(command.select, command.exclude) if name is None else self._named(name)

    def _named(self, name: str) -> Spec:
        if name not in self._project.selectors:
            raise SelectionError(f"there is no selector named {name}")
        return parse_definition(self._project.selectors[name].get("definition"))

    def _named_like(self, pattern: str) -> Spec:
        names = [name for name in self._project.selectors if fnmatchcase(name, pattern)]
        return Combination("union", tuple(map(self._named, names or [pattern])))

    def _evaluate(self, spec: Spec, indirect: str, *, excluding: bool = False) -> _Found:
        if isinstance(spec, Term):
            return self._term(spec, spec.indirect_selection or indirect, excluding=excluding)
        parts = [
            self._evaluate(part, indirect, excluding=excluding ^ (spec.operation == "difference" and index > 0))
            for index, part in enumerate(spec.parts)
        ]
        sure = _combined(spec, [part.sure for part in parts])
        possible = _combined(spec, [part.possible for part in parts])
        if possible != sure and indirect in ("cautious", "buildable") and spec.operation != "difference":
            allowed = sure | self.ancestors(sure) if indirect == "buildable" else sure
            sure |= {key for key in possible if allowed.issuperset(self._parents[key])}
        return _Found(sure, sure | possible)

    def _term(self, term: Term, indirect: str, *, excluding: bool) -> _Found:
        if is_unknown(f"{term.method}{term.value}"):
            self._doubt = "part of its selection is only known at run time"
            found: frozenset[str] = frozenset()
        elif term.method in RUN_TIME_METHODS:
            self._doubt = f"{term.method}:{term.value} is decided at run time, so its nodes only may run"
            found = frozenset(() if excluding else self._project.nodes)
        elif term.method == "selector":
            found = self._evaluate(self._named_like(str(term.value)), indirect, excluding=excluding).sure
        else:
            if (key := (repr(term), indirect)) not in self._terms:
                self._terms[key] = self._widened(self._index.matching(term.method, term.value), term, indirect)
            return self._terms[key]
        return self._widened(found, term, indirect)

    def _widened(self, found: frozenset[str], term: Term, indirect: str) -> _Found:
        down = found | _reach(found, self._children, UNLIMITED if term.family else term.down)
        start = down if term.family else found
        up = start | _reach(start, self._parents, UNLIMITED if term.family else term.up)
        self.parents_decide |= up if term.up or term.family else set()
        self.children_decide |= down if term.down or term.family else set()
        return self._with_tests(up | down, indirect)

    def _with_tests(self, found: frozenset[str], indirect: str) -> _Found:
        if indirect == "empty":
            return _Found(found, found)
        nodes = self._project.nodes
        tests = frozenset(child for key in found for child in self._children[key] if nodes[child].kind in _TESTS)
        if indirect not in ("cautious", "buildable"):
            return _Found(found | tests, found | tests)
        allowed = found
        if indirect == "buildable":
            allowed |= self.ancestors(found) | {key for key, node in nodes.items() if node.kind == "source"}
        return _Found(found | {test for test in tests if allowed.issuperset(self._parents[test])}, found | tests)


def _combined(spec: Combination, sets: Sequence[frozenset[str]]) -> frozenset[str]:
    first, *others = sets or [frozenset()]
    if spec.operation == "union":
        return first.union(*others)
    return first.intersection(*others) if spec.operation == "intersection" else first.difference(*others)


def _reach(start: Iterable[str], neighbours: Mapping[str, list[str]], depth: int) -> frozenset[str]:
    reached: set[str] = set()
    layer = set(start)
    while layer and depth > 0:
        layer = {neighbour for key in layer for neighbour in neighbours[key]} - reached
        reached |= layer
        depth -= 1
    return frozenset(reached)
