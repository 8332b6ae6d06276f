"""Takes secrets out of any text, under whatever name they have got there."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from dbt_lineage_guard.config.secrets.credentials import without_credentials
from dbt_lineage_guard.config.secrets.known_values import secret_spellings
from dbt_lineage_guard.config.secrets.names import SecretNames
from dbt_lineage_guard.config.secrets.python_source import masked_python
from dbt_lineage_guard.model.names import UNKNOWN


class Secrets:
    def __init__(
        self, environment: Mapping[str, str], *documents: object, seen: Iterable[tuple[str, str]] = ()
    ) -> None:
        """`documents` are Variables, profiles and the like. `seen` are the names and values that code held."""
        self._names = SecretNames(environment)
        self._spellings = secret_spellings((environment, *documents), seen, self._names)
        self._masked: dict[str, str] = {}

    def occur_in(self, data: bytes) -> bool:
        return any(spelling.encode(errors="replace") in data for spelling in self._spellings)

    def without_values(self, text: str) -> str:
        """A text without the secrets whose values are known."""
        for spelling in self._spellings:
            if spelling in text:
                # A mere word is a secret only where it stands alone.
                pattern = rf"\b{spelling}\b" if spelling.isalpha() or spelling.isdigit() else re.escape(spelling)
                text = re.sub(pattern, UNKNOWN, text)
        return text

    def masked(self, text: str) -> str:
        """A text without known secrets, and without those that it spells out itself, as in `PGPASSWORD=x psql`."""
        if text not in self._masked:
            self._masked[text] = without_credentials(self.without_values(text), self._names)
        return self._masked[text]

    def masked_python(self, source: str) -> str:
        """Python source that still parses, with every statement on its line."""
        if not self._names.occur_in(source) and self.masked(source) == source:
            return source
        return masked_python(source, self._names, self.masked)


def with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    """JSON's data, with a function applied to each text in it but the keys."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
