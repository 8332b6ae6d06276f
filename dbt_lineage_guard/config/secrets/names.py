"""Which names hold a secret."""

import re
from collections.abc import Mapping

from dbt_lineage_guard.model.names import UNKNOWN

# The names whose values Airflow masks in its own logs, and the short forms that profiles and shells use.
_SENSITIVE = (
    r"access_key|api_?key|auth_header|authorization|bearer|connection_string|dsn|keyfile_(?:dict|json)|fernet_key"
    r"|pass(?:word|wd|phrase)|private_key|prox(?:y|ies)|secret|service_(?:account|key)|token|webhook_url"
    r"|pass\b(?<![a-z]pass)|_pwd\b"
)
# `SECRET_NAME` and `token_table` say where a secret is, and an extra such as `database` is part of tables' names.
ONLY_NAMES_SOMETHING = re.compile(
    r"(?i)(?:^|[^a-z])(?:backend|catalog|column|database|dataset|db|dbname|dir|field|file|id|location|name|path|prefix"
    r"|project|region|role|schema|table|type|warehouse)s?$"
)
PASSWORD_IN_URL = r"(://[^/\s:@]*:)([^/\s]+)(?=@)"


def sensitive_names(environment: Mapping[str, str]) -> str:
    """A regular expression, with the names that Airflow's own option adds."""
    added = environment.get("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "").split(",")
    return "|".join([f"(?i){_SENSITIVE}", *(re.escape(name.strip()) for name in added if name.strip())])


class SecretNames:
    def __init__(self, environment: Mapping[str, str]) -> None:
        # Whole files are searched, and lowering them first is much faster than ignoring case.
        self._pattern = re.compile(sensitive_names(environment).removeprefix("(?i)").lower())

    def occur_in(self, text: str) -> bool:
        return bool(self._pattern.search(text.lower().replace("-", "_")))

    def holds_a_secret(self, name: str) -> bool:
        return self.occur_in(name) and not ONLY_NAMES_SOMETHING.search(name)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """An environment for code whose results are shown or stored. What a secret would have decided is then unknown."""
    sensitive = sensitive_names(environment)
    return {
        name: UNKNOWN
        if name.startswith("AIRFLOW_CONN_") or re.search(sensitive, name)
        else re.sub(PASSWORD_IN_URL, rf"\1{UNKNOWN}", value)
        for name, value in environment.items()
    }
