"""Finds the values of secrets by their names, and then takes them out of any text, under whatever name."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from dbt_lineage_guard.config.environment import PASSWORD_IN_URL, sensitive_names
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

# Anything shorter, and these defaults, would be found in too many names of tables and modules.
_SHORTEST = 6
_COMMON = {"airflow", "default", "example", "password", "postgres", "postgresql", "public", "secret", "snowflake"}
# `SECRET_NAME` and `token_table` say where a secret is, and an extra such as `database` is part of tables' names.
_ONLY_NAMES_SOMETHING = re.compile(
    r"(?i)(?:^|[^a-z])(?:backend|catalog|column|database|dataset|db|dbname|dir|field|file|id|location|name|path|prefix"
    r"|project|region|role|schema|table|type|warehouse)s?$"
)
_PLAIN_NAME = re.compile(r"[a-z_.]+|[A-Z_]+")
# NAME=value, "name": "value", --name value and NAME 'value'. A value that refers to another is no secret itself.
_GIVEN = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80})(?:\\?["']?\s{0,9}(?:=>|[=:\s])\s{0,9}\\?(?P<quote>["'])(?![$%{])"""
    r"""(?=(?P<quoted>[^"'\n]*[^"'\n\\])\\?(?P=quote))|(?P<mark>[= ])(?=(?P<bare>[^\s"'`$%{(;&\\][^\s"'`;&(),\\]*)))"""
)


class Secrets:
    def __init__(self, environment: Mapping[str, str], *documents: object, seen: Iterable[str] = ()) -> None:
        """`documents` are Variables, profiles and the like. `seen` are values that code held under such a name."""
        # Whole files are searched, and lowering them first is much faster than ignoring case.
        self._names = re.compile(sensitive_names(environment).removeprefix("(?i)").lower())
        found = [pair for document in (environment, *documents) for pair in self._values(document, "")]
        harmless = {value for value, is_secret in found if not is_secret}
        values = {value for value, is_secret in found if is_secret} - harmless
        values |= {value for value in seen if not _PLAIN_NAME.fullmatch(value)} - harmless
        spellings = {
            spelling
            for value in values
            if value.lower() not in _COMMON and not is_unknown(value)
            for spelling in _spellings(value)
            if len(spelling) >= _SHORTEST
        }
        self._spellings = sorted(spellings, key=lambda secret: (-len(secret), secret))
        self._masked: dict[str, str] = {}

    def is_sensitive(self, name: str) -> bool:
        return bool(self._names.search(name.lower().replace("-", "_")))

    def holds_a_secret(self, name: str) -> bool:
        return self.is_sensitive(name) and not _ONLY_NAMES_SOMETHING.search(name)

    def _values(self, value: object, name: str, *, is_secret: bool = False) -> Iterator[tuple[str, bool]]:
        is_secret = not _ONLY_NAMES_SOMETHING.search(name) and (is_secret or self.is_sensitive(name))
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from self._values(item, str(key), is_secret=is_secret)
        elif isinstance(value, (list, tuple)):
            yield from (pair for item in value for pair in self._values(item, name, is_secret=is_secret))
        elif isinstance(value, (str, int)) and not isinstance(value, bool):
            text = str(value)
            if is_secret or _ONLY_NAMES_SOMETHING.search(name) or re.search("(?i)user|login|host|database", name):
                yield text, is_secret
            for _, password in re.findall(PASSWORD_IN_URL, text):
                yield from ((secret, True) for secret in (password, unquote(password)))
            inside = _as_mapping(text)
            yield from self._values(inside, name, is_secret=is_secret)
            if name.startswith("AIRFLOW_CONN_"):
                extras = inside.get("extra") if inside else dict(parse_qsl(text.partition("?")[2]))
                for secret, is_hidden in self._values(extras, "extra", is_secret=True):
                    yield (
                        secret,
                        is_hidden and not (secret.isalpha() and secret.islower() and len(secret) < 2 * _SHORTEST),
                    )

    def occur_in(self, data: bytes) -> bool:
        return any(spelling.encode(errors="replace") in data for spelling in self._spellings)

    def without_values(self, text: str) -> str:
        for spelling in self._spellings:
            if spelling in text:
                # A mere word is a secret only where it stands alone.
                pattern = rf"\b{spelling}\b" if spelling.isalpha() or spelling.isdigit() else re.escape(spelling)
                text = re.sub(pattern, UNKNOWN, text)
        return text

    def masked(self, text: str) -> str:
        """Also without what the text itself gives to such a name, as in `PGPASSWORD=x psql`."""
        if text not in self._masked:
            result = self.without_values(text)
            result = re.sub(PASSWORD_IN_URL, _without_password, result) if "://" in result else result
            if self.is_sensitive(result):
                for start, end in reversed(list(self._given_in(result))):
                    result = result[:start] + UNKNOWN + result[end:]
            self._masked[text] = result
        return self._masked[text]

    def _given_in(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        for match in _GIVEN.finditer(text):
            is_given = match["mark"] != " " or (match["name"].startswith("--") and not match["bare"].startswith("-"))
            if is_given and match.start() >= position and self.holds_a_secret(match["name"]):
                start, position = match.span("quoted" if match["quote"] else "bare")
                yield start, position


def with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    """JSON's data, with a function applied to each text in it but the keys."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _without_password(match: re.Match[str]) -> str:
    return match[0] if re.search(r"^[$%]|\{", match[2]) else match[1] + UNKNOWN


def _as_mapping(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return dict(json.loads(text)) if text.lstrip().startswith("{") else {}
    return {}


def _spellings(value: str) -> set[str]:
    """As it is, as code may have escaped or folded it, and the lines of a key."""
    value = value.encode(errors="replace").decode().strip()
    escaped = {quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], repr(value)[1:-1]}
    folded = set() if value.isalpha() else {value.lower(), value.upper()}
    return {value, *escaped, *folded, *(line for line in value.splitlines() if len(line) > 30)}
