"""Renders a node's Jinja in a sandbox, once for each answer to what it asks the warehouse."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

from dbt_lineage_guard.code.jinja.sandbox import OverLimitError
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject
from dbt_lineage_guard.readers.dbt.macros import Macro, Returned
from dbt_lineage_guard.readers.dbt.plain_templates import plain_template
from dbt_lineage_guard.readers.dbt.template_context import TemplateContext


class Rendering(NamedTuple):
    sql: str
    # SQL that the template sent to the warehouse while it was being rendered.
    queries: tuple[str, ...] = ()
    problem: str | None = None
    incremental: bool = False
    # It went through a list from the warehouse, such as a table's columns, so parts of the real SQL may be missing.
    is_sketch: bool = False


class Renderer:
    """Renders the nodes of one project, one at a time."""

    def __init__(self, project: DbtProject, environment: Mapping[str, str]) -> None:
        self._context = TemplateContext(project, environment)

    def start(self) -> TemplateContext:
        """Forgets what earlier templates asked for. The context that is returned notes it for the next ones."""
        context = self._context
        context.variables_used, context.vars_used, context.referred, context.configured = set(), set(), set(), {}
        return context

    def render(self, code: str, node: DbtNode) -> list[Rendering]:
        """Once for each answer to what the template asks the warehouse: whether it is incremental, and the rest."""
        if "{" not in code:
            return [Rendering(code)]
        self._context.node = node
        try:
            template = self._compile(code)
        except Exception as error:
            return [Rendering("", problem=str(error))]
        return self._in_each_branch(template)

    def render_macro_call(self, name: str, arguments: Mapping[str, Any], node: DbtNode) -> list[Rendering]:
        macro = self._context.macros.operation(name)
        if macro is None:
            return [Rendering("", problem=f"there is no macro {name}")]
        return self._render_call(macro, arguments, node)

    def render_materialization(self, node: DbtNode) -> list[Rendering]:
        """What a materialization of the project's own sends beside the model's query."""
        macro = self._context.macros.materialization(node.materialized)
        return self._render_call(macro, dict.fromkeys(("sql", "compiled_code"), "select 1"), node) if macro else []

    def _render_call(self, macro: Macro, arguments: Mapping[str, Any], node: DbtNode) -> list[Rendering]:
        self._context.node = node
        template = self._context.sandbox.template_of("{% do operation() %}")
        return self._in_each_branch(lambda: template.render(operation=lambda: macro(**arguments)))

    def _in_each_branch(self, template: Callable[[], str]) -> list[Rendering]:
        context, renderings = self._context, []
        context.asked = set()
        for incremental, guess in product((True, False), repeat=2):
            if (incremental or "incremental" in context.asked) and (guess or "guess" in context.asked):
                context.answers = {"incremental": incremental, "guess": guess}
                renderings.append(self._render_once(template)._replace(incremental=incremental))
        return [rendering._replace(is_sketch="list" in context.asked) for rendering in renderings]

    def _compile(self, code: str) -> Callable[[], str]:
        plain = plain_template(code, lambda name: self._context.resolve(name, None))
        return plain or self._context.sandbox.template_of(code).render

    def _render_once(self, template: Callable[[], str]) -> Rendering:
        self._context.queries = []
        try:
            with self._context.sandbox.limited():
                return Rendering(template(), tuple(self._context.queries))
        except OverLimitError as error:
            self._context.asked.clear()  # Other answers would cost as much again.
            return Rendering("", problem=str(error))
        except Returned:
            return Rendering("", tuple(self._context.queries))
        except Exception as error:  # A macro that met a stand-in can raise anything.
            return Rendering("", tuple(self._context.queries), problem=f"{type(error).__name__}: {error}"[:200])
