"""Text written into YAML so that every reader, of YAML 1.1 or 1.2, gets the same text back."""

import json
import re

_OTHER_THAN_TEXT = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def yaml_text(text: str, plain: str = r"[A-Za-z_/][\w./-]*") -> str:
    """`plain` matches what needs no quotes in the place where it will stand."""
    if re.fullmatch(plain, text, re.ASCII) and text.lower() not in _OTHER_THAN_TEXT:
        return text
    # JSON's own escapes would split an emoji in two, which YAML does not join again.
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))
