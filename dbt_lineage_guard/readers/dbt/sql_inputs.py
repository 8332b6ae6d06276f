"""What a node's SQL is made from, so that the cache can tell whether it is still the same."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dbt_lineage_guard.config.secrets import sensitive_names
from dbt_lineage_guard.model.dbt import DbtNode, DbtProject, NodeSql
from dbt_lineage_guard.readers.dbt.project_files import EVERY_RELATION
from dbt_lineage_guard.system.cache import digest, in_order

# A node's SQL, and a digest of the vars that it looked up.
KeptSql = tuple[NodeSql, str]


class SqlInputs(NamedTuple):
    # A digest of what all nodes depend on.
    shared: str
    relations: Mapping[str, object]
    # A node depends on those of these that it looks up.
    vars: Mapping[str, Any]
    environment: Mapping[str, str]

    def key_of(self, node: DbtNode) -> str:
        return digest(node, list(map(self.relations.get, node.parents)))

    def key_of_all(self) -> str:
        return digest(self.shared, sensitive_names(self.environment))

    def to_keep(self, sql: NodeSql) -> KeptSql:
        return sql, in_order([(name, self.vars[name]) for name in sql.vars if name in self.vars])

    def still_give(self, kept: KeptSql) -> bool:
        """Whether the vars and environment variables that it looked up are as they were."""
        sql, used_vars = kept
        is_same_environment = all(digest(self.environment.get(name)) == was for name, was in sql.environment.items())
        return is_same_environment and self.to_keep(sql)[1] == used_vars


def sql_inputs(project: DbtProject, environment: Mapping[str, str]) -> SqlInputs:
    relations = {
        node.id: (node.relation, node.materialized, node.latest_version)
        for node in project.nodes.values()
        if node.relation
    }
    own_variables = in_order({name: value for name, value in project.variables.items() if name})
    shared = digest(project.name, project.macros, own_variables, project.target, project.namespace, project.dbt_version)
    return SqlInputs(
        shared, relations, project.variables.get("", {}), {**environment, EVERY_RELATION: digest(relations)}
    )
