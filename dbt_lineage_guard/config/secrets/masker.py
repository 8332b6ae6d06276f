"""Takes secrets out of any text, under whatever name they have got there."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from dbt_lineage_guard.config.secrets.credentials import masked_arguments, without_credentials
from dbt_lineage_guard.config.secrets.known_values import holds_only_secrets, secret_spellings
from dbt_lineage_guard.config.secrets.names import SecretNames
from dbt_lineage_guard.config.secrets.python_source import masked_python
from dbt_lineage_guard.model.names import UNKNOWN

_LARGEST_COUNT = 99_999
# Python that may give one by its position.
_GIVES_A_PASSWORD = re.compile(r"""auth ?=|Auth\(|login\(|["']--?[a-zA-Z]""")
_BEFORE_A_TABLE = re.compile(r"""(?i)(?:\b(?:from|join|into|table|update|truncate)\s+|[\w"`\]]\.)["`\[]?$""")
_BEFORE_ITS_TABLE = re.compile(r"""["`\]]?\.[\w"`\[]""")


class Secrets:
    def __init__(
        self, environment: Mapping[str, str], *documents: object, seen: Iterable[tuple[str, str]] = ()
    ) -> None:
        """`documents` are Variables, profiles and the like. `seen` are the names and values that code held."""
        self._names = SecretNames(environment)
        self._spellings = secret_spellings((environment, *documents), seen, self._names)
        self._masked: dict[str, str] = {}
        self._sources: dict[str, str] = {}

    def occur_in(self, data: bytes) -> bool:
        return any(spelling.encode(errors="replace") in data for spelling in self._spellings)

    def without_values(self, text: str) -> str:
        """A text without the secrets whose values are known. A mere word is one only where it stands alone."""
        for spelling in self._spellings:
            if spelling in text:
                is_a_word = re.fullmatch(r"[^\W\d]+|\d+", spelling)
                text = (
                    re.sub(rf"\b{spelling}\b", _unless_a_table, text) if is_a_word else text.replace(spelling, UNKNOWN)
                )
        return text

    def masked(self, text: str) -> str:
        """A text without known secrets, and without those that it spells out itself, as in `PGPASSWORD=x psql`."""
        if text not in self._masked:
            self._masked[text] = without_credentials(self.without_values(text), self._names)
        return self._masked[text]

    def masked_python(self, source: str) -> str:
        """Python source that still parses, with every statement on its line."""
        if source not in self._sources:
            may_have_one = self._names.occur_in(source) or _GIVES_A_PASSWORD.search(source)
            is_clean = not may_have_one and self.masked(source) == source
            self._sources[source] = source if is_clean else masked_python(source, self._names, self.masked)
        return self._sources[source]

    def masked_file(self, path: str, text: str) -> str:
        """A file's text, masked as its kind needs."""
        return self.masked_python(text) if path.endswith(".py") else self.masked(text)

    def masked_data(self, value: Any) -> Any:
        """JSON's data without secrets. A key or an option can say that the value beside it is one."""
        if isinstance(value, dict):
            # Kubernetes lists variables as pairs.
            pair = {"value": value["name"]} if isinstance(value.get("name"), str) and "$" not in value else {}
            return {key: self._under(str(pair.get(key, key)), item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked_data(item) for item in masked_arguments(value, self.masked)]
        return self.masked(value) if isinstance(value, str) else value

    def _under(self, name: str, value: Any) -> Any:
        if isinstance(value, dict) and value.get("$") == "tuple":
            return {**value, "items": self._under(name, value.get("items"))}
        if name.lower() == "auth" and isinstance(value, list) and len(value) == 2:
            return [value[0], UNKNOWN]
        if name.startswith("AIRFLOW_CONN_") and isinstance(value, str):
            return self.masked(value) if "://" in value and "?" not in value else UNKNOWN
        if self._names.may_hold_a_secret(name):
            if isinstance(value, list):
                return [self._under(name, item) for item in value]
            is_a_key = isinstance(value, dict) and "$" not in value and holds_only_secrets(name, self._names)
            is_a_number = type(value) is int and value > _LARGEST_COUNT and self._names.says_secret(name)
            if is_a_key or is_a_number or (isinstance(value, str) and self._names.is_secret(name, value)):
                return UNKNOWN
        return self.masked_data(value)

    def named_in(self, value: Any, name: str = "") -> Iterator[tuple[str, str]]:
        """The secrets in JSON's data, with their names. Code may have copied them to where they have none."""
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self.named_in(item, key)
        elif isinstance(value, list):
            for item in value:
                yield from self.named_in(item, name)
        elif isinstance(value, str) and self._names.is_secret(name, value):
            yield name, value


def _unless_a_table(word: re.Match[str]) -> str:
    """A password may be a mere word that is also part of a table's name."""
    before, after = word.string[max(0, word.start() - 12) : word.start()], word.string[word.end() : word.end() + 3]
    is_a_table = _BEFORE_A_TABLE.search(before) or _BEFORE_ITS_TABLE.match(after)
    return word[0] if is_a_table and (word[0].islower() or word[0].isupper()) else UNKNOWN


def with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    """JSON's data, with a function applied to each text in it but the keys."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
