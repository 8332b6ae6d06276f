"""Values written as YAML, so that every reader, of YAML 1.1 or 1.2, gets the same value back."""

import re
import sys
from functools import cache
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

# ruamel follows YAML 1.2, in which these are text. dbt's reader follows 1.1.
_BOOLEANS_OF_YAML_1_1 = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}


def yaml_text(value: object, plain: str = r"[A-Za-z_/][\w./-]*") -> str:
    """A value on one line. `plain` matches the texts that need no quotes in the place where it will stand."""
    written = StringIO()
    _writer(plain).dump(value, written)
    return written.getvalue().partition("\n")[0]


@cache
def _writer(plain: str) -> YAML:
    class Representer(SafeRepresenter):
        def ignore_aliases(self, _data: object) -> bool:
            return True

        def represent_str(self, text: str) -> Any:
            is_plain = re.fullmatch(plain, text, re.ASCII) and text.lower() not in _BOOLEANS_OF_YAML_1_1
            return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')

    Representer.add_multi_representer(str, Representer.represent_str)
    Representer.add_representer(str, Representer.represent_str)
    writer = YAML(typ="safe", pure=True)
    writer.Representer = Representer
    writer.default_flow_style, writer.width = True, sys.maxsize
    writer.representer.sort_base_mapping_type_on_output = False
    return writer
