"""A project's macros as functions, found in the order that dbt looks for them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from dbt_lineage_guard.code.jinja.sandbox import Sandbox
from dbt_lineage_guard.model.dbt import DbtMacro, DbtProject

Macro = Callable[..., Any]
_MATERIALIZATION_START = re.compile(r"(\{%-?)\s*materialization\s.*?(?=-?%\})", re.DOTALL)
_PARENT_ADAPTERS = {"redshift": "postgres", "databricks": "spark", "sqlserver": "fabric", "synapse": "fabric"}


class Returned(Exception):  # noqa: N818
    """dbt's `return()` leaves a macro from any depth."""


class Macros:
    def __init__(self, project: DbtProject, sandbox: Sandbox) -> None:
        self.packages: dict[str, dict[str, DbtMacro]] = {}
        for macro in project.macros:
            self.packages.setdefault(macro.package, {})[macro.name] = macro
        self._root, self._sandbox = project.name, sandbox
        adapter = project.target.get("type", "")
        self._prefixes = (adapter, _PARENT_ADAPTERS.get(adapter), "default")
        own = ("dbt", f"dbt_{adapter}", f"dbt_{_PARENT_ADAPTERS.get(adapter)}")
        self._built_in = sorted(filter(self.packages.__contains__, own), reverse=True)
        self._compiled: dict[DbtMacro, Macro] = {}

    def seen_from(self, package: str, name: str) -> Macro | None:
        """What a bare name means in one of that package's files."""
        return self._find(name, [package, self._root, *self._built_in])

    def member_of(self, package: str, name: str) -> Macro | None:
        return self._find(name, [self._root, *self._built_in] if package == "dbt" else [package])

    def operation(self, name: str) -> Macro | None:
        """What `dbt run-operation` calls."""
        package, _, bare = name.rpartition(".")
        return self._find(bare, [package] if package else [self._root, *self.packages])

    def materialization(self, name: str) -> Macro | None:
        """One that the project or a package defines. What dbt's own do is known without rendering them."""
        packages = [package for package in (self._root, *self.packages) if package not in self._built_in]
        found = (self._find(f"materialization_{name}_{prefix}", packages) for prefix in self._prefixes)
        return next(filter(None, found), None)

    def dispatched(self, name: str, namespace: object) -> Macro | None:
        # The namespace `dbt` holds the adapter's macros too, and they come before dbt's defaults.
        named = [namespace] if isinstance(namespace, str) and namespace != "dbt" else []
        packages = [self._root, *named, *self._built_in, *self.packages]
        found = (self._find(f"{prefix}__{name}", [package]) for package in packages for prefix in self._prefixes)
        return next(filter(None, found), None)

    def _find(self, name: str, packages: Iterable[str]) -> Macro | None:
        macro = next((self.packages[p][name] for p in packages if name in self.packages.get(p, ())), None)
        if macro is None:
            return None

        def call(*args: object, **kwargs: object) -> Any:
            if macro not in self._compiled:
                # Under another name, so that a macro which calls itself still goes through `return`.
                source = re.sub(rf"macro\s+{re.escape(macro.name)}\b", "macro body", macro.source, count=1)
                source = _MATERIALIZATION_START.sub(r"\1 macro body(sql='', compiled_code='') ", source, count=1)
                source = re.sub(r"(\{%-?\s*end)materialization", r"\1macro", source)
                module = self._sandbox.template_of(source).make_module({"_package": macro.package})
                self._compiled[macro] = getattr(module, "body")  # noqa: B009
            try:
                return self._compiled[macro](*args, **kwargs)
            except Returned as returned:
                return returned.args[0]

        return call
