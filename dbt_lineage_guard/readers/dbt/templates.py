"""Renders a node's Jinja in a sandbox, with the project's macros and stand-ins for the rest of dbt."""

import datetime
import json
import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

from jinja2 import Undefined
from jinja2.runtime import Context
from jinja2.utils import missing

from dbt_lineage_guard.config.environment import sensitive_names, without_secrets
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtMacro, DbtNode, DbtProject
from dbt_lineage_guard.model.names import UNKNOWN, Relation
from dbt_lineage_guard.readers.dbt.project_files import EVERY_RELATION
from dbt_lineage_guard.readers.dbt.stand_ins import Members, Missing, RunTime, TemplateRelation
from dbt_lineage_guard.system.sandbox import OverLimitError, Sandbox

_PARENT_ADAPTERS = {"redshift": "postgres", "databricks": "spark", "sqlserver": "fabric", "synapse": "fabric"}
# dbt's own macros that only look at the warehouse's catalog.
_LOOKS_AT_THE_WAREHOUSE = (
    *("load_result", "load_relation", "load_cached_relation", "get_columns_in_relation", "get_columns_in_query"),
    *("graph", "flags", "builtins", "selected_resources", "invocation_args_dict", "invocation_id", "run_started_at"),
    *("results", "schemas", "database_schemas", "dbt_metadata_envs", "fromyaml", "toyaml", "local_md5", "thread_id"),
)
_REGEX_FUNCTIONS = ("compile", "escape", "findall", "fullmatch", "match", "search", "split", "sub", "I", "IGNORECASE")
_PLAIN_ARGUMENT = re.compile(r"""(?:(\w+)\s*=\s*)?(?:'([\w .]*)'|"([\w .]*)")""")
_PLAIN_CALL = re.compile(r"""\{\{\s*(\w+)\(((?:\s*(?:\w+\s*=\s*)?(?:'[\w .]*'|"[\w .]*")(?:\s*,)?)*)\s*\)\s*\}\}""")


class Rendering(NamedTuple):
    sql: str
    # SQL that the template sent to the warehouse while it was being rendered.
    queries: tuple[str, ...] = ()
    problem: str | None = None
    incremental: bool = False
    # It went through a list from the warehouse, such as a table's columns, so parts of the real SQL may be missing.
    is_sketch: bool = False


class _Returned(Exception):  # noqa: N818
    """dbt's `return()` leaves a macro from any depth."""


class Renderer:
    """Renders the nodes of one project, one at a time."""

    def __init__(self, project: DbtProject, environment: Mapping[str, str]) -> None:
        self.variables_used: set[str] = set()
        self._project, self._environment = project, environment
        self._sensitive = re.compile(sensitive_names(environment))
        self._quote = "`" if project.namespace.dialect in ("bigquery", "databricks", "mysql", "spark") else '"'
        # By the name of its source, if it has one, and its own.
        self._referable: dict[tuple[str | None, str], list[DbtNode]] = {}
        for node in project.nodes.values():
            if node.relation:
                self._referable.setdefault((node.source_name, node.name), []).append(node)
        self._macros: dict[str, dict[str, DbtMacro]] = {}
        for macro in project.macros:
            self._macros.setdefault(macro.package, {})[macro.name] = macro
        self._built_in = sorted((p for p in self._macros if _is_dbts_own(p, project)), reverse=True)
        self._compiled: dict[DbtMacro, Callable[..., Any]] = {}

        self._node = DbtNode("", "", "", project.name, (), "")
        self._queries: list[str] = []
        self._answers: dict[str, bool] = {}
        self._asked: set[str] = set()
        self._run_time = RunTime(lambda: self._answer("guess"), lambda: self._asked.add("list"))
        self._globals = self._make_globals()
        self._sandbox = self._make_sandbox()

    def render(self, code: str, node: DbtNode) -> list[Rendering]:
        """Once for each answer to what the template asks the warehouse: whether it is incremental, and the rest."""
        if "{" not in code:
            return [Rendering(code)]
        self._node, self._asked = node, set()
        try:
            template = self._compile(code)
        except Exception as error:
            return [Rendering("", problem=str(error))]
        renderings = []
        for incremental, guess in product((True, False), repeat=2):
            if (incremental or "incremental" in self._asked) and (guess or "guess" in self._asked):
                self._answers = {"incremental": incremental, "guess": guess}
                renderings.append(self._render_once(template)._replace(incremental=incremental))
        return [each._replace(is_sketch="list" in self._asked) for each in renderings]

    def render_macro_call(self, name: str, arguments: Mapping[str, Any], node: DbtNode) -> list[Rendering]:
        package, _, bare = name.rpartition(".")
        macro = self._find_macro(bare, [package] if package else [self._project.name, *self._macros])
        if macro is None:
            return [Rendering("", problem=f"there is no macro {name}")]
        self._globals["_operation"] = lambda: macro(**arguments)
        return self.render("{% do _operation() %}", node)

    def _compile(self, code: str) -> Callable[[], str]:
        """Compiling costs more than parsing the SQL does, and most models hold only calls such as ref('a')."""
        texts, calls = (pieces := _PLAIN_CALL.split(code))[::3], list(zip(pieces[1::3], pieces[2::3], strict=True))
        functions = {name: self._resolve(name, None) for name, _ in calls}
        if re.search(r"\{[{%#]", "".join(texts)) or not all(map(callable, functions.values())):
            return self._sandbox.from_string(code).render

        def call(name: str, written: str) -> str:
            arguments = [(key, single or double) for key, single, double in _PLAIN_ARGUMENT.findall(written)]
            return str(
                functions[name](*(text for key, text in arguments if not key), **{k: t for k, t in arguments if k})
            )

        return lambda: texts[0] + "".join(call(*each) + text for each, text in zip(calls, texts[1:], strict=True))

    def _render_once(self, template: Callable[[], str]) -> Rendering:
        self._queries = []
        try:
            with self._sandbox.limited():
                return Rendering(template(), tuple(self._queries))
        except OverLimitError as error:
            self._asked.clear()  # Other answers would cost as much again.
            return Rendering("", problem=str(error))
        except _Returned:
            return Rendering("", tuple(self._queries))
        except Exception as error:  # A macro that met a stand-in can raise anything.
            return Rendering("", tuple(self._queries), problem=f"{type(error).__name__}: {error}"[:200])

    def _answer(self, question: str) -> bool:
        self._asked.add(question)
        return self._answers[question]

    def _make_sandbox(self) -> Sandbox:
        resolve = self._resolve

        class LateContext(Context):
            def resolve_or_missing(self, key: str) -> Any:
                found = super().resolve_or_missing(key)
                return resolve(key, self.parent.get("_package")) if found is missing else found

        sandbox = Sandbox(Missing)
        sandbox.context_class = LateContext
        sandbox.filters.update(dict.fromkeys(("as_text", "as_bool", "as_native", "as_number"), lambda value: value))
        sandbox.filters["tojson"] = _to_json
        return sandbox

    def _resolve(self, name: str, package: str | None) -> Any:
        if name in self._globals:
            return self._globals[name]
        if name == "this":
            return self._relation(self._node)
        if name == "model":
            node = self._node
            known = {"name": node.name, "unique_id": node.id, "config": _copy(node.config), "tags": list(node.tags)}
            return self._members(known | {"fqn": list(node.fqn), "resource_type": node.kind})
        order = [package or self._node.package, self._project.name, *self._built_in]
        if macro := self._find_macro(name, order):
            return macro
        if name in self._macros:
            inside = [self._project.name, *self._built_in] if name == "dbt" else [name]
            return Members(lambda member: self._globals.get(member) or self._find_macro(member, inside) or Missing())
        return missing

    def _find_macro(self, name: str, packages: list[str]) -> Callable[..., Any] | None:
        macro = next((self._macros[p][name] for p in packages if name in self._macros.get(p, ())), None)
        if macro is None:
            return None

        def call(*args: object, **kwargs: object) -> Any:
            if macro not in self._compiled:
                # Under another name, so that a macro which calls itself still goes through `return`.
                source = re.sub(rf"macro\s+{re.escape(macro.name)}\b", "macro body", macro.source, count=1)
                module = self._sandbox.from_string(source).make_module({"_package": macro.package})
                self._compiled[macro] = getattr(module, "body")  # noqa: B009
            try:
                return self._compiled[macro](*args, **kwargs)
            except _Returned as returned:
                return returned.args[0]

        return call

    def _members(self, known: Mapping[str, Any], call: Callable[..., Any] | None = None) -> Members:
        return Members(lambda name: known.get(name, self._run_time), call)

    def _make_globals(self) -> dict[str, Any]:
        def leave(value: object = None) -> None:
            raise _Returned(value)

        def nothing(*_args: object, **_kwargs: object) -> str:
            return ""

        def relation(database: object = None, schema: object = None, identifier: object = None, **_: object) -> Any:
            return TemplateRelation(database, schema, identifier, "")

        def type_named(name: object) -> str:
            return str(name)  # Not `str` itself, whose unbound `format` the sandbox does not guard.

        def setting(name: str, default: object = None, **_: object) -> Any:
            found = self._node.config.get(name, (self._node.config.get("meta") or {}).get(name))
            return default if found is None else _copy(found)

        adapter = {
            "dispatch": self._dispatch,
            "get_relation": relation,
            "execute": self._run_query,
            "quote": lambda name: f"{self._quote}{name}{self._quote}",
            "type": lambda: self._project.target.get("type"),
        }
        modules = {
            "re": self._members({name: getattr(re, name) for name in _REGEX_FUNCTIONS}),
            "datetime": self._members({"timedelta": datetime.timedelta}),
        }
        return {
            **dict.fromkeys(_LOOKS_AT_THE_WAREHOUSE, self._run_time),
            **dict.fromkeys(("log", "print", "debug", "write", "store_result", "set_sql_header"), nothing),
            "adapter": self._members(adapter),
            "api": self._members(
                {
                    "Relation": self._members({"create": relation}),
                    "Column": self._members({"translate_type": type_named}),
                }
            ),
            "config": self._members(dict.fromkeys(("get", "require", "meta_get", "meta_require"), setting), nothing),
            "dbt_version": ".".join(map(str, self._project.dbt_version)),
            "env_var": self._env_var,
            "exceptions": Members(lambda _name: nothing),
            "execute": True,
            "fromjson": lambda text, default=None: json.loads(text) if UNKNOWN not in str(text) else self._run_time,
            "function": lambda *_names: "function",
            "is_incremental": lambda: self._node.materialized not in ("table", "view") and self._answer("incremental"),
            "lineage_guard": Members(lambda _name: nothing),
            "modules": self._members(modules),
            "project_name": self._project.name,
            "ref": self._ref,
            "render": self._render_value,
            "return": leave,
            "run_query": self._run_query,
            "should_full_refresh": lambda: not self._answer("incremental"),
            "source": lambda source, table: self._one_of(self._referable.get((source, table), [])),
            "statement": self._statement,
            "target": self._members(self._project.target),
            "tojson": _to_json,
            "var": Members(lambda _name: lambda name: self._var(name, missing) is not missing, self._var),
            **dict.fromkeys(("zip", "zip_strict"), zip),
            **dict.fromkeys(("set", "set_strict"), lambda items: list(dict.fromkeys(items))),
        }

    def _dispatch(self, macro_name: str, macro_namespace: object = None, **_options: object) -> Any:
        adapter = self._project.target.get("type", "")
        packages = [self._project.name, *([macro_namespace] if isinstance(macro_namespace, str) else [])]
        for package in [*packages, *self._built_in, *self._macros]:
            for prefix in (adapter, _PARENT_ADAPTERS.get(adapter), "default"):
                if macro := self._find_macro(f"{prefix}__{macro_name}", [package]):
                    return macro
        return self._run_time

    def _run_query(self, sql: object, *_args: object, **_kwargs: object) -> RunTime:
        self._queries.append(str(sql))
        return self._run_time

    def _statement(self, *_args: object, caller: Callable[[], str], **_kwargs: object) -> str:
        self._run_query(caller())
        return ""

    def _ref(self, *names: object, **options: object) -> Any:
        if UNKNOWN in str(names[-1]):
            return self._run_time
        version = options.get("v", options.get("version"))
        fitting = [
            node
            for node in self._referable.get((None, str(names[-1])), ())
            if (len(names) == 1 or node.package == names[0])
            and node.version == (node.latest_version if version is None else str(version))
        ]
        return self._one_of(fitting)

    def _one_of(self, fitting: list[DbtNode]) -> TemplateRelation:
        parent = next((node for node in fitting if node.id in self._node.parents), None)
        if parent is None:
            self.variables_used.add(EVERY_RELATION)
        return self._relation(parent or next(iter(fitting), None))

    def _relation(self, node: DbtNode | None) -> TemplateRelation:
        relation = node.relation if node and node.materialized != "ephemeral" else None
        relation = relation or Relation("", "", EPHEMERAL_PREFIX + (node.name if node else ""))
        return TemplateRelation(relation.database, relation.schema, relation.name, self._quote)

    def _var(self, name: str, default: object = Undefined) -> Any:
        variables = self._project.variables
        for scope in (
            variables.get(""),
            variables.get(self._node.package),
            variables.get(self._project.name),
            variables,
        ):
            if isinstance(scope, dict) and name in scope:
                return self._run_time if self._sensitive.search(name) else self._render_value(scope[name])
        return self._run_time if default is Undefined else default

    def _render_value(self, value: object) -> Any:
        if isinstance(value, str) and "{{" in value:
            try:
                return self._sandbox.from_string(value).render()
            except OverLimitError:
                raise
            except Exception:
                return self._run_time
        return _copy(value)

    def _env_var(self, name: str, default: object = Undefined) -> Any:
        name = str(name)
        if self._sensitive.search(name):  # Not even a digest of it is kept.
            return self._run_time
        self.variables_used.add(name)
        if name in self._environment:
            return without_secrets({name: self._environment[name]})[name]
        return self._run_time if default is Undefined else default


def _is_dbts_own(package: str, project: DbtProject) -> bool:
    adapter = project.target.get("type", "")
    return package in ("dbt", f"dbt_{adapter}", f"dbt_{_PARENT_ADAPTERS.get(adapter)}")


def _copy(value: Any) -> Any:
    """Macros often change the lists that they are given, and one node must not affect the next."""
    return json.loads(_to_json(value)) if isinstance(value, (dict, list)) else value


def _to_json(value: object, *_args: object, **_kwargs: object) -> str:
    return json.dumps(value, default=str)
