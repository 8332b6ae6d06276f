"""What the names in a dbt template stand for, with no warehouse to ask."""

import datetime
import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from jinja2 import Undefined, pass_eval_context
from jinja2.runtime import Context
from jinja2.utils import missing

from dbt_lineage_guard.code.jinja.sandbox import OverLimitError, Sandbox
from dbt_lineage_guard.config.secrets import sensitive_names, without_secrets
from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX, DbtNode, DbtProject
from dbt_lineage_guard.model.names import UNKNOWN, Relation
from dbt_lineage_guard.readers.dbt.macros import Macros, Returned
from dbt_lineage_guard.readers.dbt.project_files import EVERY_RELATION
from dbt_lineage_guard.readers.dbt.stand_ins import Members, Missing, RunTime, TemplateRelation

# dbt's own macros that only look at the warehouse's catalog.
_LOOKS_AT_THE_WAREHOUSE = (
    *("load_result", "load_relation", "load_cached_relation", "get_columns_in_relation", "get_columns_in_query"),
    *("graph", "flags", "builtins", "selected_resources", "invocation_args_dict", "invocation_id", "run_started_at"),
    *("results", "schemas", "database_schemas", "dbt_metadata_envs", "fromyaml", "toyaml", "local_md5", "thread_id"),
)
_REGEX_FUNCTIONS = ("compile", "escape", "findall", "fullmatch", "match", "search", "split", "sub", "I", "IGNORECASE")


class TemplateContext:
    """It serves one node at a time, and notes what that node's template asks for."""

    def __init__(self, project: DbtProject, environment: Mapping[str, str]) -> None:
        self.variables_used: set[str] = set()
        self.vars_used: set[str] = set()
        # The arguments of its config() calls, and the ids of the nodes that it refers to.
        self.configured: dict[str, Any] = {}
        self.referred: set[str] = set()
        self._project = project
        self.use_values(project.variables.get("", {}), environment)
        self._quote = "`" if project.namespace.dialect in ("bigquery", "databricks", "mysql", "spark") else '"'

        self.node = DbtNode("", "", "", project.name, (), "")
        self.queries: list[str] = []
        self.answers: dict[str, bool] = {}
        self.asked: set[str] = set()
        self._run_time = RunTime(lambda: self._answer("guess"), lambda: self.asked.add("list"))
        self._globals = self._make_globals()
        self.sandbox = self._make_sandbox()
        self.macros = Macros(project, self.sandbox)

    def use_values(self, given_vars: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        """For the templates from now on. The macros stay compiled."""
        self._variables, self._environment = {**self._project.variables, "": dict(given_vars)}, environment
        self._sensitive = re.compile(sensitive_names(environment))

    @cached_property
    def _referable(self) -> dict[tuple[str | None, str], list[DbtNode]]:
        """By the name of its source, if it has one, and its own."""
        found: dict[tuple[str | None, str], list[DbtNode]] = {}
        for node in self._project.nodes.values():
            if node.relation:
                found.setdefault((node.source_name, node.name), []).append(node)
        return found

    def _answer(self, question: str) -> bool:
        self.asked.add(question)
        return self.answers[question]

    def _make_sandbox(self) -> Sandbox:
        resolve = self.resolve

        class LateContext(Context):
            def resolve_or_missing(self, key: str) -> Any:
                found = super().resolve_or_missing(key)
                return resolve(key, self.parent.get("_package")) if found is missing else found

        sandbox = Sandbox(Missing)
        sandbox.context_class = LateContext
        # Compiled templates call it as they would Jinja's own.
        sandbox.filters["tojson"] = pass_eval_context(lambda _, *args, **kwargs: _to_json(*args, **kwargs))
        return sandbox

    def resolve(self, name: str, package: str | None) -> Any:
        if name in self._globals:
            return self._globals[name]
        if name == "this":
            # Also an ephemeral model has a database and a schema, which macros put before other names.
            return self._quoted(self.node.relation) if self.node.relation else self._relation(self.node)
        if name == "model":
            node = self.node
            known = {"name": node.name, "unique_id": node.id, "config": _copy(node.config), "tags": list(node.tags)}
            return self._members(known | {"fqn": list(node.fqn), "resource_type": node.kind})
        if macro := self.macros.seen_from(package or self.node.package, name):
            return macro
        if name in self.macros.packages:
            return Members(lambda member: self._globals.get(member) or self.macros.member_of(name, member) or Missing())
        return missing

    def _members(self, known: Mapping[str, Any], call: Callable[..., Any] | None = None) -> Members:
        return Members(lambda name: known.get(name, self._run_time), call)

    def _make_globals(self) -> dict[str, Any]:
        def leave(value: object = None) -> None:
            raise Returned(value)

        def nothing(*_args: object, **_kwargs: object) -> str:
            return ""

        def configure(given: object = None, **settings: object) -> str:
            self.configured |= {**(given if isinstance(given, dict) else {}), **settings}
            return ""

        def relation(database: object = None, schema: object = None, identifier: object = None, **_: object) -> Any:
            return TemplateRelation(database, schema, identifier, "")

        def type_named(name: object) -> str:
            return str(name)  # Not `str` itself, whose unbound `format` the sandbox does not guard.

        def setting(name: str, default: object = None, **_: object) -> Any:
            found = self.node.config.get(name, (self.node.config.get("meta") or {}).get(name))
            return default if found is None else _copy(found)

        config = {
            **dict.fromkeys(("get", "require", "meta_get", "meta_require"), setting),
            "set": lambda name, value: configure({name: value}),
        }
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
            **dict.fromkeys(("log", "print", "debug", "write", "store_result"), nothing),
            "adapter": self._members(adapter),
            "api": self._members(
                {
                    "Relation": self._members({"create": relation}),
                    "Column": self._members({"translate_type": type_named}),
                }
            ),
            "config": self._members(config, configure),
            "dbt_version": ".".join(map(str, self._project.dbt_version)),
            "env_var": self._env_var,
            "exceptions": Members(lambda _name: nothing),
            "execute": True,
            "fromjson": lambda text, default=None: json.loads(text) if UNKNOWN not in str(text) else self._run_time,
            # What a function reads is known from its own node, so any harmless one can take its place.
            "function": lambda *_names: "coalesce",
            "is_incremental": lambda: self.node.materialized not in ("table", "view") and self._answer("incremental"),
            "lineage_guard": Members(lambda _name: nothing),
            "modules": self._members(modules),
            "project_name": self._project.name,
            "ref": self._ref,
            "render": self._render_value,
            "return": leave,
            "run_query": self._run_query,
            "should_full_refresh": lambda: not self._answer("incremental"),
            "source": lambda source, table: self._one_of(self._referable.get((source, table), [])),
            **dict.fromkeys(("statement", "set_sql_header"), self._statement),
            "target": self._members(self._project.target),
            "tojson": _to_json,
            "var": Members(lambda _name: lambda name: self._var(name, missing) is not missing, self._var),
            **dict.fromkeys(("zip", "zip_strict"), zip),
            **dict.fromkeys(("set", "set_strict"), lambda items: list(dict.fromkeys(items))),
        }

    def _dispatch(self, macro_name: str, macro_namespace: object = None, **_options: object) -> Any:
        return self.macros.dispatched(macro_name, macro_namespace) or self._run_time

    def _run_query(self, sql: object, *_args: object, **_kwargs: object) -> RunTime:
        self.queries.append(str(sql))
        return self._run_time

    def _statement(self, *_args: object, caller: Callable[[], str], **_kwargs: object) -> str:
        self._run_query(caller())
        return ""

    def _ref(self, *names: object, **options: object) -> Any:
        if UNKNOWN in str(names[-1]):
            self.referred.add(UNKNOWN)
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
        parent = next((node for node in fitting if node.id in self.node.parents), None)
        if parent is None:
            self.variables_used.add(EVERY_RELATION)
        found = parent or next(iter(fitting), None)
        self.referred.add(found.id if found else UNKNOWN)
        return self._relation(found)

    def _relation(self, node: DbtNode | None) -> TemplateRelation:
        relation = node.relation if node and node.materialized != "ephemeral" else None
        return self._quoted(relation or Relation("", "", EPHEMERAL_PREFIX + (node.name if node else "")))

    def _quoted(self, relation: Relation) -> TemplateRelation:
        return TemplateRelation(relation.database, relation.schema, relation.name, self._quote)

    def _var(self, name: str, default: object = Undefined) -> Any:
        variables = self._variables
        self.vars_used.add(str(name))
        for scope in (
            variables.get(""),
            variables.get(self.node.package),
            variables.get(self._project.name),
            variables,
        ):
            if isinstance(scope, dict) and name in scope:
                is_hidden = self._sensitive.search(name) or scope[name] == UNKNOWN
                return self._run_time if is_hidden else self._render_value(scope[name])
        return self._run_time if default is Undefined else default

    def _render_value(self, value: object) -> Any:
        if isinstance(value, str) and "{{" in value:
            try:
                return self.sandbox.template_of(value).render()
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
        if self._environment.get(name) == UNKNOWN:
            return self._run_time
        if name in self._environment:
            return without_secrets({name: self._environment[name]})[name]
        return self._run_time if default is Undefined else default


def _copy(value: Any) -> Any:
    """Macros often change the lists that they are given, and one node must not affect the next."""
    return json.loads(_to_json(value)) if isinstance(value, (dict, list)) else value


def _to_json(value: object, *_args: object, **_kwargs: object) -> str:
    return json.dumps(value, default=str)
