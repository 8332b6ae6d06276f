"""Comprehensions and generator expressions, which are run at once."""

import ast
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    container_methods,
    containers,
    expressions,
    loops,
    operators,
    statements,
)
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    Locals,
    Scope,
    Shuffled,
)


def comprehension(state: State, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope) -> list[Any]:
    items: list[Any] = state.new([])

    def add(inner: Scope) -> None:
        container_methods.call_list_method(state, items, "append", [expressions.evaluate(state, node.elt, inner)], {})

    is_shuffled = _run_comprehension(state, node, scope, add)
    if isinstance(node, ast.SetComp):
        return state.new(operators.set_of(items))
    return state.new(
        Shuffled(items) if is_shuffled else items if isinstance(node, ast.ListComp) else containers.Iterator(items)
    )


def dict_comprehension(state: State, node: ast.DictComp, scope: Scope) -> dict[Any, Any]:
    built: dict[Any, Any] = state.new({})
    _run_comprehension(state, node, scope, partial(expressions.set_entry, state, built, node.key, node.value))
    return built


def _run_comprehension(state: State, node: Any, scope: Scope, add: Callable[[Scope], None]) -> bool:
    """Calls `add` for each item that passes. True if the items come in no known order."""
    inner = Scope(scope.module, state.new(Locals()), scope)
    walruses = (part.target.id for part in _walruses_in(node))
    inner.borrowed = dict.fromkeys(walruses, scope)
    clauses = [clause for generator in node.generators for clause in (generator, *generator.ifs)]
    sources = []

    def follow(position: int) -> None:
        if position == len(clauses):
            add(inner)
        elif isinstance(clause := clauses[position], ast.comprehension):

            def visit(item: Any) -> None:
                statements.assign(state, clause.target, item, inner)
                follow(position + 1)

            sources.append(expressions.evaluate(state, clause.iter, inner))
            loops.for_each_item(state, sources[-1], visit)
        else:
            branches.branch(state, expressions.decide(state, clause, inner), partial(follow, position + 1))

    follow(0)
    return any(isinstance(source, Shuffled) for source in sources)


@lru_cache(maxsize=10_000)
def _walruses_in(node: ast.expr) -> list[ast.NamedExpr]:
    return [part for part in ast.walk(node) if isinstance(part, ast.NamedExpr)]
