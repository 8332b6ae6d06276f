"""Objects that take the place of dbt's own while a template is rendered with no warehouse."""

from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import ChainableUndefined

from dbt_lineage_guard.code.jinja.sandbox import AnyValue
from dbt_lineage_guard.model.names import UNKNOWN


class Missing(ChainableUndefined):
    """A name that dbt might define and we do not. It is false, as in dbt, but leaves a mark when printed."""

    def __call__(self, *_args: object, **_kwargs: object) -> "Missing":  # type: ignore[override]
        return _Result(name=self._undefined_name)


class _Result(Missing):
    def __str__(self) -> str:
        return UNKNOWN


class RunTime(AnyValue):
    """A value that comes from the warehouse. Whatever is done to it gives itself."""

    def __init__(self, decide: Callable[[], bool], on_listing: Callable[[], None]) -> None:
        self._decide, self._on_listing = decide, on_listing

    def __getattr__(self, name: str) -> "RunTime":
        # The sandbox and Jinja ask callables about these.
        if name.startswith(("_", "jinja_")) or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self

    def _itself(self, *_args: object, **_kwargs: object) -> "RunTime":
        return self

    def _undecided(self, *_args: object) -> bool:
        return self._decide()

    __call__ = __getitem__ = __neg__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _itself
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = _itself
    __bool__ = __contains__ = __lt__ = __le__ = __gt__ = __ge__ = _undecided

    def __eq__(self, _other: object) -> bool:
        return self._decide()

    def __add__(self, other: object) -> Any:
        return UNKNOWN + other if isinstance(other, str) else [self, *other] if isinstance(other, list) else self

    def __radd__(self, other: object) -> Any:
        return other + UNKNOWN if isinstance(other, str) else [*other, self] if isinstance(other, list) else self

    def __iter__(self) -> Iterator["RunTime"]:
        self._on_listing()
        yield self

    def __index__(self) -> int:
        return 1

    def __hash__(self) -> int:
        return 0

    def __str__(self) -> str:
        return UNKNOWN

    def __float__(self) -> float:
        return 1.0

    __len__ = __int__ = __index__
    __repr__ = __str__


class TemplateRelation:
    """What ref(), source() and `this` return."""

    is_table = True
    is_view = is_cte = False
    type = "table"

    def __init__(self, database: object, schema: object, identifier: object, quote: str) -> None:
        self.database = self.project = database
        self.schema = self.dataset = schema
        self.identifier = self.name = self.table = identifier
        self.metadata = {"type": "Relation"}
        self._quote = quote

    def __str__(self) -> str:
        parts = (self.database, self.schema, self.identifier)
        return ".".join(f"{self._quote}{part}{self._quote}" for part in parts if part is not None and str(part))

    def render(self) -> str:
        return str(self)

    def get(self, key: str, default: object = None) -> object:
        return self.metadata if key == "metadata" else default

    def include(self, database: bool = True, schema: bool = True, identifier: bool = True) -> "TemplateRelation":
        kept = zip((self.database, self.schema, self.identifier), (database, schema, identifier), strict=True)
        first, second, third = (part if keep else None for part, keep in kept)
        return TemplateRelation(first, second, third, self._quote)

    def replace_path(self, **parts: object) -> "TemplateRelation":
        return TemplateRelation(
            parts.get("database", self.database),
            parts.get("schema", self.schema),
            parts.get("identifier", self.identifier),
            self._quote,
        )

    def incorporate(self, path: dict[str, object] | None = None, **_options: object) -> "TemplateRelation":
        return self.replace_path(**(path or {}))

    def quote(self, *_args: object, **_options: object) -> "TemplateRelation":
        return self


class Members:
    """An object with some known members, such as `adapter`, whose other members are run-time values."""

    def __init__(self, known: Callable[[str], Any], call: Callable[..., Any] | None = None) -> None:
        self._known, self._call = known, call

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "jinja_")) or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self._known(name)

    def __getitem__(self, name: str) -> Any:
        return self._known(name)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._call(*args, **kwargs) if self._call else ""
