"""Makes objects of the repository's classes: by their `__init__`, or from their fields."""

import ast
from contextlib import suppress
from typing import Any

from dbt_lineage_guard.code.python import (
    calls,
    classes,
    containers,
    operators,
)
from dbt_lineage_guard.code.python.state import Jump, State
from dbt_lineage_guard.code.values import (
    ABSENT,
    DATA,
    Class,
    Function,
    Instance,
    Opaque,
    for_each_choice,
    or_else,
)
from dbt_lineage_guard.model.names import UNKNOWN


def construct(state: State, kind: Class, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if classes.has_base(state, kind, "Enum") and args:
        members = {containers.key_of(member.value): member for member in classes.iterated(state, kind)}
        return for_each_choice(operators.item, members, args[0])
    if classes.has_base(state, kind, "TypedDict"):
        return calls.call(state, Opaque("builtins.dict"), args, kwargs)
    instance = Instance(kind, state.new({}))
    if classes.defines(state, instance, "__init__"):
        calls.call(state, classes.attribute(state, instance, "__init__"), args, kwargs)
        return instance
    # A dataclass, or something like one.
    fields = fields_of(state, kind)
    given = dict(zip(fields, args if containers.is_fixed(args) else [DATA] * len(fields), strict=False)) | kwargs
    for name in fields:
        default = _field_default(state, kind, name)
        instance.attributes[name] = or_else(given.get(name, ABSENT), or_else(given.get(UNKNOWN, ABSENT), default))
    instance.attributes.update({name: value for name, value in given.items() if name not in (*fields, UNKNOWN)})
    for hook in ("__post_init__", "__attrs_post_init__"):
        if classes.defines(state, instance, hook):
            calls.call(state, classes.attribute(state, instance, hook), [], {})
    return instance


def fields_of(state: State, kind: Class) -> list[str]:
    bodies = (
        node for base in reversed(classes.lineage(state, kind)) if isinstance(base, Class) for node in base.node.body
    )
    targets = (node.target for node in bodies if isinstance(node, ast.AnnAssign))
    return list(dict.fromkeys(target.id for target in targets if isinstance(target, ast.Name)))


def _field_default(state: State, kind: Class, name: str) -> Any:
    default = or_else(classes.inherited(state, classes.lineage(state, kind), name), DATA)
    if isinstance(default, Opaque) and default.path.lower().endswith(".field"):
        factory = default.made_with.get("default_factory", default.made_with.get("factory"))
        default = (
            calls.call(state, factory, [], {})
            if factory
            else default.made_with.get("default", default.made_with.get("0", DATA))
        )
    return (
        state.process.environment.get(name.upper(), default)
        if classes.has_base(state, kind, "BaseSettings")
        else default
    )


def complete(state: State, seen: Any) -> None:
    """A mapped operator has only its arguments, since Airflow constructs it when it runs."""
    initializer = classes.attribute(state, seen.kind, "__init__") if isinstance(seen, Instance) else None
    if not isinstance(initializer, Function):
        return
    assigned = (child for child in ast.walk(initializer.node) if isinstance(child, ast.Attribute))
    if any(isinstance(target.ctx, ast.Store) and target.attr not in seen.attributes for target in assigned):
        made = Instance(seen.kind)
        given = {UNKNOWN if key == "**" else key: value for key, value in seen.attributes.items()}
        with state.beforehand(), state.unnoticed(), suppress(Jump):
            calls.call(state, initializer, [made], given)
        seen.attributes = made.attributes | seen.attributes
