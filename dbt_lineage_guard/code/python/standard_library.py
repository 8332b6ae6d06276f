"""Functions of the standard library, and a few others, that need the reader's state."""

import itertools
from collections.abc import Callable
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    built_ins,
    calls,
    classes,
    construction,
    container_methods,
    containers,
    environment,
    exceptions,
    expressions,
    files,
    loops,
    names,
)
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ABSENT,
    DATA,
    Function,
    Imitation,
    Instance,
    Partial,
    Provider,
    Stretch,
    Tuple,
    as_text,
    for_each_choice,
    is_certain,
    record,
)
from dbt_lineage_guard.model.evidence import UnsetVariable


def copied(state: State, value: Any, /, depth: int = 20) -> Any:
    """A copy in which lists, mappings and objects are new, down to the depth."""

    def one(option: Any) -> Any:
        if isinstance(option, Instance):
            return Instance(option.kind, one(option.attributes))
        if not isinstance(option, (list, dict)):
            return option
        state.spend()
        made = container_methods.copy_of(state, option)
        for key, item in (made.items() if isinstance(made, dict) else enumerate(made)) if depth > 1 else ():
            if not isinstance(item, str):
                made[key] = copied(state, item, depth - 1)
        return made

    return for_each_choice(one, value)


def _environment_variable(state: State, /, key: Any, default: Any = None) -> Any:
    return for_each_choice(environment.variable, state, state.process.environment, key, default)


def _airflow_variable(
    state: State, /, key: Any, default_var: Any = None, deserialize_json: Any = False, **more: Any
) -> Any:
    def value_of(name: Any) -> Any:
        if connection := environment.connection_named(name):
            return connection
        value = state.knowledge.variables.get(as_text(name), ABSENT)
        if value is ABSENT:
            unset = UnsetVariable(as_text(name), "variables")
            value = environment.when_unset(state, unset, more.get("default", default_var))
        return files.parsed_json(state, value) if isinstance(value, str) and deserialize_json else copied(state, value)

    return for_each_choice(value_of, key)


def _default_dict(state: State, factory: Any = None, given: Any = None, /) -> Any:
    made = state.new(container_methods.DefaultDict(built_ins.mapping(state, given)))
    made.factory = factory
    return made


def _named_tuple(state: State, _name: Any, fields: Any, /) -> Any:
    if not is_certain(fields):
        return DATA
    keys = fields.replace(",", " ").split() if isinstance(fields, str) else list(fields)

    def make(args: list[Any], kwargs: dict[str, Any]) -> Instance:
        given = dict(zip(keys, args, strict=False)) | kwargs
        items = Imitation(lambda _args, _kwargs: Tuple(given.get(key, DATA) for key in keys))
        return record(state.new({**given, "__iter__": items}))

    return Imitation(make)


def _chain(state: State, sequences: Any, /) -> Any:
    return built_ins.collected(state, sequences, lambda items, keep: loops.for_each_item(state, items, keep))


def _product(state: State, /, *sequences: Any) -> Any:
    columns = [built_ins.listed(state, items) for items in sequences]
    if not all(map(containers.is_fixed, columns)):
        return [Stretch([Tuple(map(containers.any_item, columns))], repeats=True)]
    rows = [Tuple(row) for row in itertools.islice(itertools.product(*columns), 10_001)]
    return state.new(rows) if len(rows) <= 10_000 else DATA


def _item_getter(state: State, key: Any, /) -> Imitation:
    return Imitation(lambda args, _: for_each_choice(expressions.item_of, state, args[0] if args else DATA, key))


def _replaced(state: State, value: Any, /, **changes: Any) -> Any:
    return for_each_choice(
        lambda old: Instance(old.kind, state.new(old.attributes | changes)) if isinstance(old, Instance) else DATA,
        value,
    )


def _as_mapping(state: State, value: Any, /) -> Any:
    if not isinstance(value, Instance):
        return DATA
    return state.new(
        {name: classes.attribute(state, value, name) for name in construction.fields_of(state, value.kind)}
    )


def _import_module(state: State, name: Any, /) -> Any:
    if not is_certain(name) or not isinstance(name, str) or name.startswith("."):
        return NotImplemented
    return names.import_module(state, name)


def _change_folder(state: State, folder: Any, /) -> None:
    state.process.folder = files.joined_to_folder(state, as_text(folder))


def _reduce(state: State, function: Any, items: Any, start: Any = ABSENT, /) -> Any:
    held = state.new({"total": start})

    def add(item: Any) -> None:
        def step(total: Any) -> Any:
            return item if total is ABSENT else calls.call(state, function, [total, item], {})

        state.store(held, "total", branches.for_each_option(state, held["total"], step))

    loops.for_each_item(state, items, add)
    return containers.value_at(held, "total") if held["total"] is not ABSENT else DATA


def _wraps(state: State, wrapped: Any, /) -> Imitation:
    def decorate(args: list[Any], _kwargs: dict[str, Any]) -> Any:
        wrapper = args[0] if args else DATA
        if isinstance(wrapper, Function) and isinstance(wrapped, Function):
            name = classes.attribute(state, wrapped, "__name__")
            wrapper.attributes |= {"__wrapped__": wrapped, **wrapped.attributes, "__name__": name}
        return wrapper

    return Imitation(decorate)


def _provider(_state: State, /, provides: Any = None, *args: Any, **kwargs: Any) -> Provider:
    return Provider(provides, args, kwargs)


def _unchanged(_state: State, value: Any, /, *_args: Any, **_options: Any) -> Any:
    return value


IMITATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("contextlib.closing", "contextlib.nullcontext", "tqdm.tqdm", "auto.tqdm"), _unchanged),
    **dict.fromkeys(("functools.update_wrapper", "functools.cache", "types.MappingProxyType"), _unchanged),
    **dict.fromkeys(
        ("providers.Callable", "providers.Factory", "providers.Resource", "providers.Singleton"), _provider
    ),
    "Variable.get": _airflow_variable,
    "chain.from_iterable": _chain,
    "collections.OrderedDict": lambda state, given=None, /, **more: built_ins.mapping(state, given, **more),
    "collections.defaultdict": _default_dict,
    "collections.deque": lambda state, items=(), /: built_ins.listed(state, items),
    "collections.namedtuple": _named_tuple,
    "copy.copy": lambda state, value, /: copied(state, value, 1),
    "copy.deepcopy": lambda state, value, /: copied(state, value),
    "dataclasses.asdict": _as_mapping,
    "dataclasses.replace": _replaced,
    "functools.partial": lambda _state, function, /, *args, **kwargs: Partial(function, args, kwargs),
    "functools.reduce": _reduce,
    "functools.wraps": _wraps,
    "importlib.import_module": _import_module,
    "itertools.chain": lambda state, /, *sequences: _chain(state, list(sequences)),
    "itertools.product": _product,
    "itertools.starmap": lambda state, function, rows, /: built_ins.starmap(state, function, rows),
    "operator.itemgetter": _item_getter,
    "os.chdir": _change_folder,
    "os.getenv": _environment_variable,
    "sys.exit": lambda state, status=None, /: exceptions.leave_process(state, status),
    "types.SimpleNamespace": lambda state, /, **attributes: record(state.new(attributes)),
    "typing.cast": lambda _state, _kind, value, /: value,
}
