"""Django's connections, models and management commands."""

import posixpath
from collections.abc import Callable
from typing import Any

from dbt_lineage_guard.code.python import calls, classes, command_parsers, containers, names
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import DATA, Class, Instance, Module, Opaque, as_text, for_each_choice, options_of
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.evidence import Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_ROWS = "django.rows"
_DEFAULT = Place("default")
_WRITES: dict[str, WriteKind] = {
    **dict.fromkeys(("create", "bulk_create"), "append"),
    **dict.fromkeys(("save", "update_or_create", "get_or_create"), "merge"),
    **dict.fromkeys(("update", "bulk_update", "delete"), "amend"),
}
_RELATIONS = ("ForeignKey", "OneToOneField", "ManyToManyField")
_COMMANDS_WITHOUT_TABLES = {"check", "collectstatic", "compilemessages", "help", "showmigrations", "version"}


def connection_at(owner: Any, key: Any, *, is_attribute: bool = False) -> Opaque | None:
    """`django.db.connection` and `connections[alias]`. The alias serves as the id of a connection."""
    if not isinstance(owner, Opaque) or owner.path != ("django.db" if is_attribute else "django.db.connections"):
        return None
    if is_attribute and key != "connection":
        return None
    return Opaque("django.db.connection", _DEFAULT if is_attribute else Place(as_text(key)))


def _is_model(state: State, kind: Any) -> bool:
    bases = classes.lineage(state, kind) if isinstance(kind, Class) else []
    return any(
        isinstance(base, Opaque) and base.path.startswith("django.") and base.path.endswith(".Model") for base in bases
    )


def model_member(state: State, receiver: Any, name: str) -> Opaque | None:
    """What a model inherits from Django."""
    kind = receiver.kind if isinstance(receiver, Instance) else receiver
    if name not in ("objects", "save", "delete") or not _is_model(state, kind):
        return None
    return Opaque(_ROWS if name == "objects" else f"{_ROWS}.{name}", _DEFAULT, {"model": kind})


def own_manager(state: State, receiver: Any, name: str, member: Any) -> Opaque | None:
    is_manager = isinstance(member, Opaque) and member.path.startswith("django.") and member.path.endswith("Manager")
    return model_member(state, receiver, "objects") if is_manager else None


def _table_of(state: State, model: Class) -> Any:
    meta = classes.members_of(state, model).get("Meta")
    options = classes.members_of(state, meta) if isinstance(meta, Class) else {}
    folders = posixpath.dirname(model.scope.module).split("/")
    app = options.get("app_label", folders[-2] if folders[-1] == "models" and folders[1:] else folders[-1])
    return options.get("db_table", f"{as_text(app or DATA)}_{model.node.name.lower()}")


def call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """NotImplemented unless it is a method of a manager, a query set or a row."""
    if not callee.path.startswith(f"{_ROWS}.") or callee.place is None:
        return NotImplemented
    model = callee.made_with.get("model")
    place = Place(as_text(args[0] if name == "using" and args else kwargs.get("using", callee.place.connection)))
    # A row that a loop gave has lost its model, and a related set belongs to another.
    if not isinstance(model, Class) or callee.path.count(".") > 2:
        if name in _WRITES or name in ("all", "filter", "count", "exists", "add", "set", "first"):
            state.clues.append(
                Unknown("not-followed", f"it calls {name} on rows of Django, whose table cannot be seen")
            )
        return DATA
    if name == "raw" and args:
        state.clues += [SqlUse(as_text(text), place) for text in options_of(args[0])]
    elif name != "using":
        kind = (
            "merge"
            if kwargs.get("update_conflicts") or kwargs.get("ignore_conflicts")
            else _WRITES.get(name, "unknown")
        )
        for table in options_of(_table_of(state, model)):
            state.clues.append(TableUse(as_text(table), "write" if name in _WRITES else "read", place, True, kind))
        _note_joins(state, model, [*(key for key in kwargs if name not in _WRITES), *args], name, place)
    return Opaque(_ROWS, place, {"model": model})


def _note_joins(state: State, model: Class, lookups: list[Any], method: str, place: Place) -> None:
    """A lookup such as `customer__country` reads the table of each relation that it passes."""
    for lookup in (text.lstrip("-") for text in lookups if isinstance(text, str)):
        steps, current = lookup.split("__"), model
        for step in steps if method.endswith("_related") else steps[:-1]:
            field = classes.attribute(state, current, step)
            if isinstance(field, Opaque) and field.path.endswith("Field") and not field.path.endswith(_RELATIONS):
                break
            target = field.made_with.get("to", field.made_with.get("0")) if isinstance(field, Opaque) else None
            if not isinstance(target, Class) or field.path.endswith("ManyToManyField"):
                if step not in ("id", "pk") and not step.endswith("_id"):
                    state.clues.append(Unknown("not-followed", f"the tables behind the lookup {lookup} cannot be seen"))
                break
            state.clues.append(TableUse(as_text(_table_of(state, target)), "read", place, exact=True))
            current = target


def _run_command(state: State, name: Any, /, *words: Any, **options: Any) -> Any:
    if name in _COMMANDS_WITHOUT_TABLES:
        return None
    paths = [path for path in state.modules.files.named(f"{name}.py") if "/management/commands/" in path]
    if len(paths) != 1:
        state.clues.append(Unknown("not-followed", f"it runs Django's command {name}, whose source was not found"))
        return None
    if state.process.is_program:
        names.run_module(state, paths[0])
    command = calls.call(state, names.module_attribute(state, Module(name, paths[0]), "Command"), [], {})
    parser = command_parsers.Parser()
    if isinstance(command, Instance) and classes.defines(state, command, "add_arguments"):
        calls.call(
            state, classes.attribute(state, command, "add_arguments"), [command_parsers.as_object(state, parser)], {}
        )
    given, _ = command_parsers.parsed_by(state, parser, containers.settled(list(words)))
    if isinstance(command, Instance):
        command.attributes.update(dict.fromkeys(("stdout", "stderr", "style"), DATA))
    return calls.call(state, classes.attribute(state, command, "handle"), [], {**given, **options, UNKNOWN: DATA})


def _from_command_line(state: State, /, argv: Any = None) -> Any:
    words = argv if isinstance(argv, list) else state.process.arguments
    return _run_command(state, as_text(words[1]) if words[1:] else "help", *words[2:])


IMITATIONS: dict[str, Callable[..., Any]] = {
    "management.call_command": lambda state, name, /, *words, **options: for_each_choice(
        lambda chosen: _run_command(state, as_text(chosen), *words, **options), name
    ),
    "management.execute_from_command_line": _from_command_line,
}
