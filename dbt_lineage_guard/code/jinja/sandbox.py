"""Jinja's sandbox keeps a template from reaching Python. This one also keeps it from running or growing for ever."""

import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial, wraps
from types import CodeType
from typing import Any

from jinja2 import Template, Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

# For one rendering. A step is a call or a round of a loop; the size counts every character and item that is made.
MAX_STEPS = 500_000
MAX_SIZE = 100_000_000
MAX_CPU_SECONDS = 10
_MAX_ITEMS = 1_000_000
_LARGEST_WIDTH = 100_000
_MAX_BITS = 10_000
_SIZED = (str, bytes, list, tuple, dict)
# Filters and methods that make much out of little: as much as a number says, or as two lengths multiplied.
_PAD = {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "round", "slice", "to_bytes", "zfill"}
_MULTIPLY = {"indent", "join", "replace", "sub", "subn", "translate", "wordwrap"}
_GROW_IN_PLACE = {"append", "extend", "insert", "setdefault", "update"}
_WIDE_FIELD = re.compile(r"%[-#0 +.\d]*(\d{6}|\*)|\{[^{}]*:[^{}]*(\d{6}|\{)")


class OverLimitError(Exception):
    """The message says which limit."""


class AnyValue:
    """Stands for a value of any shape, so it can be unpacked into as many names as a template gives."""


def _passed_through(method: str, value: Any, target: nodes.Node) -> nodes.Call:
    names = len(target.items) if isinstance(target, nodes.Tuple) else 0
    return nodes.Call(
        nodes.EnvironmentAttribute(method), [value, nodes.Const(names)], [], None, None, lineno=value.lineno
    )


class _Generator(CodeGenerator):
    """Loops, `~`, slices and literals compile to plain Python, which the sandbox would not see."""

    def visit_For(self, node: nodes.For, frame: Frame) -> None:  # noqa: N802
        node.iter = _passed_through("counted", node.iter, node.target)
        super().visit_For(node, frame)

    def visit_Assign(self, node: nodes.Assign, frame: Frame) -> None:  # noqa: N802
        if isinstance(node.target, nodes.Tuple):
            node.node = _passed_through("unpacked", node.node, node.target)
        super().visit_Assign(node, frame)

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:  # noqa: N802
        self.write("environment.concat(map(str, (")
        for part in node.nodes:
            self.visit(part, frame)
            self.write(", ")
        self.write(")))")

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:  # noqa: N802
        self.write("environment.made(" if isinstance(node.arg, nodes.Slice) else "(")
        super().visit_Getitem(node, frame)
        self.write(")")

    def visit_List(self, node: nodes.List, frame: Frame) -> None:  # noqa: N802
        self._weighed(super().visit_List, node, frame)

    def visit_Tuple(self, node: nodes.Tuple, frame: Frame) -> None:  # noqa: N802
        (partial(self._weighed, super().visit_Tuple) if node.ctx == "load" else super().visit_Tuple)(node, frame)

    def visit_Dict(self, node: nodes.Dict, frame: Frame) -> None:  # noqa: N802
        self._weighed(super().visit_Dict, node, frame)

    def _weighed(self, visit: Callable[[Any, Frame], None], node: nodes.Expr, frame: Frame) -> None:
        self.write("environment.weighed(")
        visit(node, frame)
        self.write(")")

    def _output_child_to_const(self, node: nodes.Expr, frame: Frame, finalize: Any) -> str:
        """Otherwise constant expressions would be worked out while compiling, where nothing limits them."""
        if not isinstance(node, nodes.TemplateData):
            raise nodes.Impossible
        return super()._output_child_to_const(node, frame, finalize)


class Sandbox(SandboxedEnvironment):
    """Render inside `limited()`."""

    code_generator_class = _Generator
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self, undefined: type[Undefined]) -> None:
        super().__init__(undefined=undefined, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], optimized=False)
        self._steps = self._size = 0
        self._is_out_of_time = False
        self.filters = {name: self._checked(name, function) for name, function in self.filters.items()}
        self.filters["random"] = self.filters["first"]  # The same input must give the same result.
        # dbt's marks on a value's type, which change no text.
        self.filters.update(dict.fromkeys(("as_text", "as_bool", "as_native", "as_number"), lambda value: value))
        del self.globals["lipsum"]

    def template_of(self, source: str) -> Template:
        """As `from_string`. A backfill renders the same models in a sandbox for each month, and compiling is slow."""
        return self.template_class.from_code(self, _compiled(source), self.make_globals(None))

    @contextmanager
    def limited(self) -> Iterator[None]:
        """The timer stops what steps cannot count, such as a regular expression. Only the main thread has one."""
        self._steps = self._size = 0
        self._is_out_of_time = False
        if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
            yield
            return
        handler = signal.signal(signal.SIGVTALRM, self._run_out_of_time)
        timer = signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS, 1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
            signal.signal(signal.SIGVTALRM, handler or signal.SIG_DFL)

    def _run_out_of_time(self, *_details: object) -> None:
        self._is_out_of_time = True
        self._step()

    def _step(self) -> None:
        self._steps += 1
        if self._is_out_of_time:
            raise OverLimitError(f"it computes for more than {MAX_CPU_SECONDS} seconds")
        if self._steps > MAX_STEPS:
            raise OverLimitError(f"it takes more than {MAX_STEPS:,} steps")

    def counted(self, items: Iterable[Any], names: int) -> Iterator[Any]:
        for item in items:
            self._step()
            yield self.unpacked(item, names)

    def unpacked(self, value: Any, names: int) -> Any:
        return (value,) * names if names and isinstance(value, AnyValue) else value

    def _make_room(self, size: int) -> None:
        if self._size + size > MAX_SIZE:
            raise OverLimitError(f"it makes more than {MAX_SIZE:,} characters or items")

    def made(self, value: Any) -> Any:
        if isinstance(value, _SIZED):
            size = len(value) if isinstance(value, str) else 8 * len(value)
            self._make_room(size)
            self._size += size
        return value

    def weighed(self, value: Any) -> Any:
        """A list that holds another twice is small, but comparing or printing it visits both."""
        pending, count = [value], 0
        while pending:
            if isinstance(item := pending.pop(), (list, tuple, dict)):
                count += len(item)
                if count > _MAX_ITEMS:
                    raise OverLimitError(f"it makes a list or mapping of more than {_MAX_ITEMS:,} items")
                pending += item.values() if isinstance(item, dict) else item
        return value

    def concat(self, pieces: Iterable[str]) -> str:
        kept = []
        for piece in pieces:
            self._size += len(piece)
            self._make_room(0)
            kept.append(piece)
        return "".join(kept)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > _MAX_BITS:
                raise OverLimitError("it makes a number that is too large")
        elif operator == "*":
            for items, times in ((left, right), (right, left)):
                self._make_room(len(items) * times if isinstance(items, _SIZED) and isinstance(times, int) else 0)
        elif operator == "%":
            self._foresee("format", [left, *(right if isinstance(right, tuple) else [right])])
        return self.made(super().call_binop(context, operator, left, right))

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:  # noqa: N805
        __self._step()
        method = getattr(__obj, "__wrapped__", __obj)  # The sandbox wraps str.format.
        name = getattr(method, "__name__", None)
        if name == "join" and args:
            args = (list(args[0]), *args[1:])
        if isinstance(name, str):
            named = [value for key, value in kwargs.items() if not key.endswith("_vars")]
            __self._foresee(name, [getattr(method, "__self__", None), *args, *named])
        return __self.made(super().call(__context, __obj, *args, **kwargs))

    def _checked(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            self._step()
            if name == "join":  # Its first argument is Jinja's own.
                args = (args[0], list(args[1]), *args[2:])
            self._foresee(name, [*args, *kwargs.values()])
            return self.made(function(*args, **kwargs))

        return checked

    def _foresee(self, name: str, given: list[Any]) -> None:
        """Refuses beforehand what one operation could make, since nothing can interrupt it."""
        if name in _PAD:
            width = max((abs(operand) for operand in given if isinstance(operand, int)), default=0)
            self._make_room(MAX_SIZE + 1 if width > _LARGEST_WIDTH else width * max(map(_length, given)))
        if name in _MULTIPLY:
            *_, second, longest = sorted([0, *map(_length, given)])
            items = next((operand for operand in given if isinstance(operand, list)), None) if name == "join" else None
            between = max((len(operand) for operand in given if isinstance(operand, str)), default=0)
            self._make_room(second * longest if items is None else longest + between * len(items))
        elif name in _GROW_IN_PLACE:
            for operand in given[1:]:
                self.made(self.weighed(operand))
        elif name in ("format", "format_map") and (template := next((t for t in given if isinstance(t, str)), "")):
            fields = template.count("%") + template.count("{")
            longest = max(_length(operand) for operand in [*given, ""] if operand is not template)
            self._make_room(MAX_SIZE + 1 if _WIDE_FIELD.search(template) else fields * longest)


def _length(value: object) -> int:
    """Of a text, or of the texts in a list or mapping."""
    if isinstance(value, (list, tuple, dict)):
        items = value.values() if isinstance(value, dict) else value
        return len(value) + sum(len(item) for item in items if isinstance(item, _SIZED))
    return len(value) if isinstance(value, _SIZED) else 0


_COMPILER = Sandbox(Undefined)


@lru_cache(maxsize=2000)
def _compiled(source: str) -> CodeType:
    """Compiled code looks up its filters and globals when it runs, so every sandbox can use it."""
    return _COMPILER.compile(source)
