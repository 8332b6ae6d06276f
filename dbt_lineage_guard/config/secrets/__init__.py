"""The one masker of secrets. Whatever is shown, exported or cached goes through it."""

from dbt_lineage_guard.config.secrets.masker import Secrets, with_texts_changed
from dbt_lineage_guard.config.secrets.names import is_a_secrets_name, sensitive_names, without_secrets

__all__ = ["Secrets", "is_a_secrets_name", "sensitive_names", "with_texts_changed", "without_secrets"]
