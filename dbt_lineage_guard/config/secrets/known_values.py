"""The values of secrets, found by their names in environments, Variables and profiles."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from dbt_lineage_guard.config.secrets.names import ONLY_NAMES_SOMETHING, PASSWORD_IN_URL, SecretNames
from dbt_lineage_guard.model.names import is_unknown

# Anything shorter, and these defaults, would be found in too many names of tables and modules.
_SHORTEST = 6
_COMMON = {"airflow", "default", "example", "password", "postgres", "postgresql", "public", "secret", "snowflake"}
_PLAIN_NAME = re.compile(r"[a-z_.]+|[A-Z_]+")


def secret_spellings(documents: Iterable[object], seen: Iterable[tuple[str, str]], names: SecretNames) -> list[str]:
    """Each way in which a text may spell one of the secrets, the longest first."""
    found = [pair for document in documents for pair in _values(document, "", names)]
    secrets = {value for value, is_secret in found if is_secret}
    secrets |= {value for name, value in seen if names.is_secret(name, value) and not _PLAIN_NAME.fullmatch(value)}
    secrets -= {value for value, is_secret in found if not is_secret}
    spellings = {
        spelling
        for secret in secrets
        if secret.lower() not in _COMMON and not is_unknown(secret)
        for spelling in _spellings(secret)
        if len(spelling) >= _SHORTEST
    }
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


def _values(value: object, name: str, names: SecretNames, *, is_secret: bool = False) -> Iterator[tuple[str, bool]]:
    """The texts that are secret, with True, and those that surely are not, with False."""
    is_secret = is_secret and not ONLY_NAMES_SOMETHING.search(name)
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _values(item, str(key), names, is_secret=is_secret or holds_only_secrets(name, names))
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _values(item, name, names, is_secret=is_secret)
    elif isinstance(value, (str, int)) and not isinstance(value, bool):
        text = str(value)
        is_secret = is_secret or names.is_secret(name, text)
        if is_secret or ONLY_NAMES_SOMETHING.search(name) or re.search("(?i)user|login|host|database", name):
            yield text, is_secret
        for _, password in re.findall(PASSWORD_IN_URL, text):
            yield from ((secret, True) for secret in (password, unquote(password)))
        yield from _values(_as_mapping(text), name, names, is_secret=is_secret)
        if name.startswith("AIRFLOW_CONN_"):
            yield from _extras(text, names)


def holds_only_secrets(name: str, names: SecretNames) -> bool:
    """Whether all of a mapping under this name is secret, as a service account's key is."""
    return names.says_secret(name) or name.lower() in ("secrets", "passwords")


def _extras(connection: str, names: SecretNames) -> Iterator[tuple[str, bool]]:
    """Any extra of a connection may be a credential, unless it is a short word such as `require`."""
    fields = _as_mapping(connection)
    extras = fields.get("extra") if fields else dict(parse_qsl(connection.partition("?")[2]))
    for text, is_secret in _values(extras, "extra", names, is_secret=True):
        is_a_word = text.isalpha() and text.islower() and len(text) < 2 * _SHORTEST
        yield text, is_secret and not is_a_word


def _as_mapping(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return dict(json.loads(text)) if text.lstrip().startswith("{") else {}
    return {}


def _spellings(value: str) -> set[str]:
    """A value as it is, as code may have escaped or folded it, and the lines of a key."""
    value = value.encode(errors="replace").decode().strip()
    escaped = {quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], repr(value)[1:-1]}
    folded = set() if value.isalpha() else {value.lower(), value.upper()}
    return {value, *escaped, *folded, *(line for line in value.splitlines() if len(line) > 30)}
