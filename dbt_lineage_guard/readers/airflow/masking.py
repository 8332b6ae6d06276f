from dbt_lineage_guard.config.secrets import Secrets


def masked_source(source: str, secrets: Secrets) -> str:
    return secrets.masked_python(source)
