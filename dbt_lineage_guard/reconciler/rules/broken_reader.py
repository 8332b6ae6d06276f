"""A change takes away what something outside dbt reads. This rule judges two revisions, so only `--base` runs it."""

from dbt_lineage_guard.reconciler.rule import Rule

RULE = Rule(
    name="broken-reader",
    severity="error",
    meaning="The change drops or renames a column or a dbt model that a task's SQL or a view still reads. "
    "dbt's own CI cannot see those readers.",
    fix="Change the reader in the same pull request, or keep the old name until it has moved.",
    remedies=(),
)
