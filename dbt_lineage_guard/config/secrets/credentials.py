"""Finds the credentials that a command, a statement or a URL spells out."""

import re
from collections.abc import Iterator

from dbt_lineage_guard.config.secrets.names import PASSWORD_IN_URL, SecretNames
from dbt_lineage_guard.model.names import UNKNOWN

# NAME=value, "name": "value", --name value and NAME 'value'. A value that refers to another is no secret itself.
_GIVEN = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80})(?:\\?["']?\s{0,9}(?:=>|[=:\s])\s{0,9}\\?(?P<quote>["'])(?![$%{])"""
    r"""(?=(?P<quoted>[^"'\n]*[^"'\n\\])\\?(?P=quote))|(?P<mark>[= ])(?=(?P<bare>[^\s"'`$%{(;&\\][^\s"'`;&(),\\]*)))"""
)


def without_credentials(text: str, names: SecretNames) -> str:
    if "://" in text:
        text = re.sub(PASSWORD_IN_URL, _without_password, text)
    if names.occur_in(text):
        for start, end in reversed(list(_given_in(text, names))):
            text = text[:start] + UNKNOWN + text[end:]
    return text


def _given_in(text: str, names: SecretNames) -> Iterator[tuple[int, int]]:
    position = 0
    for match in _GIVEN.finditer(text):
        is_given = match["mark"] != " " or (match["name"].startswith("--") and not match["bare"].startswith("-"))
        if is_given and match.start() >= position and names.holds_a_secret(match["name"]):
            start, position = match.span("quoted" if match["quote"] else "bare")
            yield start, position


def _without_password(match: re.Match[str]) -> str:
    return match[0] if re.search(r"^[$%]|\{", match[2]) else match[1] + UNKNOWN
