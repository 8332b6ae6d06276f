"""Which names hold a secret."""

import re
from collections.abc import Mapping

from dbt_lineage_guard.model.names import UNKNOWN

# The names whose values Airflow masks in its own logs, and the forms that profiles, shells and clouds use.
_SENSITIVE = (
    r"(?:access|account|api|app|client|encryption|fernet|license|master|private|service|signing|ssh|subscription"
    r"|symmetric)_?key|auth_header|authorization|bearer|connection_string|credential|dsn|keyfile_(?:dict|json)"
    r"|pass(?:word|wd|phrase|code)|prox(?:y|ies)|secret|service_account|token|webhook"
    r"|pass\b(?<![a-z]pass)|_pwd?\b"
)
# `SECRET_NAME` and `token_table` say where a secret is, and an extra such as `database` is part of tables' names.
ONLY_NAMES_SOMETHING = re.compile(
    r"(?i)(?:^|[^a-z])(?:backend|catalog|column|database|dataset|db|dbname|dir|field|file|id|location|model|name|path"
    r"|prefix|project|query|region|role|schema|sql|table|type|view|warehouse)s?$"
)
# What may follow the telling word in the name of a secret, as in PASSWORD_PROD. `password_resets` is something else.
_STILL_A_SECRET = re.compile(
    r"(?:_?(?:key|base|value|string|text|hash|json|b(?:ase)?64|url|uri|header|prod(?:uction)?|prd|dev|test|stg|staging"
    r"|old|new|admin|ro|rw|v?\d+))*_?"
)
_NAME_OR_SQL = re.compile(
    r"(?:[a-z_][a-z\d_-]*\.)*[a-z_]+|(?:[A-Z_]+\.)*[A-Z_]+"
    r"|(?is:\s*(?:select|with|insert|merge|create|delete|update|truncate|copy|call)\s.*)"
)
# `ssh_key_cmd` installs a key and `proxy_command` starts a proxy. A command that only prints may print the secret.
_NAMES_A_COMMAND = re.compile(r"(?i)_(cmd|command|script)$")
_COMMAND = re.compile(r"\s*(?!echo|printf)[\w./-]+\s(.*\s)?(-|&&)", re.DOTALL)
PASSWORD_IN_URL = r"(://[^/\s:@]*:)([^/\s]+)(?=@)"


def sensitive_names(environment: Mapping[str, str]) -> str:
    """A regular expression, with the names that Airflow's own option adds."""
    added = environment.get("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "").split(",")
    return "|".join([f"(?i){_SENSITIVE}", *(re.escape(name.strip()) for name in added if name.strip())])


class SecretNames:
    def __init__(self, environment: Mapping[str, str]) -> None:
        # Whole files are searched, and lowering them first is much faster than ignoring case.
        self._pattern = re.compile(sensitive_names(environment).removeprefix("(?i)").lower())
        self._answers: dict[str, bool] = {}

    def occur_in(self, text: str) -> bool:
        return bool(self._pattern.search(_folded(text)))

    def may_hold_a_secret(self, name: str) -> bool:
        if name not in self._answers:
            self._answers[name] = self.occur_in(name) and not ONLY_NAMES_SOMETHING.search(name)
        return self._answers[name]

    def says_secret(self, name: str) -> bool:
        """Whether a name is that of a secret whatever its value, as `api_token` is and `token_refunds` is not."""
        folded = _folded(name)
        ends = (folded[found.end() :] for found in self._pattern.finditer(folded))
        return any(_STILL_A_SECRET.fullmatch(end) or (end == "s" and "credential" in folded) for end in ends)

    def is_secret(self, name: str, value: str) -> bool:
        """Whether a value under this name is a secret, and not the name of a table or a statement."""
        if not value or not self.may_hold_a_secret(name) or value.lower().rpartition(".")[2] == name.lower():
            return False
        if self.says_secret(name):
            return True
        if _NAMES_A_COMMAND.search(name) and _COMMAND.match(value):
            return False
        is_named_after_it = name.lower() in value.lower() and re.fullmatch(r"[\w./-]+", value)
        # PASSWORD_FOR_MAIL is an environment variable, and `password_resets` a table.
        could_be_a_table = not name.isupper() or "." in value or " " in value or self.occur_in(value)
        return not is_named_after_it and not (could_be_a_table and _NAME_OR_SQL.fullmatch(value))


def is_a_secrets_name(name: str) -> bool:
    """For a variable that has no value to go by."""
    return name.startswith("AIRFLOW_CONN_") or SecretNames({}).may_hold_a_secret(name)


def _folded(name: str) -> str:
    return name.lower().replace("-", "_").replace(".key", "_key")


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """An environment for code whose results are shown or stored. What a secret would have decided is then unknown."""
    names = SecretNames(environment)
    return {
        name: UNKNOWN
        if name.startswith("AIRFLOW_CONN_") or names.is_secret(name, value) or _is_a_keys_id(name)
        else re.sub(PASSWORD_IN_URL, rf"\1{UNKNOWN}", value)
        for name, value in environment.items()
    }


def _is_a_keys_id(name: str) -> bool:
    return _folded(name).endswith("key_id")
