"""Adds to YAML that people wrote. Their lines and comments stay as they are, which no dump of the data would do."""

import copy
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.terminal import printable
from dbt_lineage_guard.system.yaml_files import parse_yaml
from dbt_lineage_guard.system.yaml_text import yaml_text

Keys = tuple[str | int, ...]


class Edit(NamedTuple):
    """Sets the value under some keys, or adds it to the list there. A single text counts as a list."""

    keys: Keys
    value: Any
    how: Literal["set", "append", "prepend"] = "set"
    comment: str = ""


def edited(text: str, edit: Edit, origin: str) -> str:
    """The text with the edit made. It is read again, to be sure that nothing else has changed."""
    expected = _data_with(parse_yaml(text, origin), edit.keys, edit)
    text = text if text.endswith("\n") or not text else f"{text}\n"
    result = _Document(text).edited(edit)
    try:
        is_right = parse_yaml(result, origin) == expected
    except InputError:
        is_right = False
    if not is_right:
        where = ".".join(map(str, edit.keys))
        raise InputError(
            f"{origin}: was left as it is, since `{where}` is shared through an anchor, or written in a way that "
            f"cannot be added to. Put {yaml_text(edit.value)} there by hand."
        )
    return result


def _data_with(data: Any, keys: Keys, edit: Edit) -> Any:
    if keys:
        changed = copy.copy(data) or {}
        inner = changed[keys[0]] if isinstance(keys[0], int) else changed.get(keys[0])
        changed[keys[0]] = _data_with(inner, keys[1:], edit)
        return changed
    items = data if isinstance(data, list) else [] if data is None else [data]
    return {"set": edit.value, "append": [*items, edit.value], "prepend": [edit.value, *items]}[edit.how]


class _Document:
    def __init__(self, text: str) -> None:
        self._text = text

    def edited(self, edit: Edit) -> str:
        node, key, parent = YAML(typ="safe", pure=True).compose(self._text), None, None
        for depth, name in enumerate(edit.keys):
            if isinstance(node, SequenceNode) and isinstance(name, int):
                node, key, parent = node.value[name], None, node
            elif found := next((pair for pair in _pairs(node) if pair[0].value == name), None):
                (key, node), parent = found, node
            else:
                return self._with_new_key(node, key, parent, edit.keys[depth:], edit)
        if edit.how != "set" and isinstance(node, SequenceNode):
            return self._with_new_item(node, edit)
        items = [] if _is_blank(node) else [self._text[node.start_mark.index : node.end_mark.index]]
        items.insert(len(items) if edit.how == "append" else 0, yaml_text(edit.value))
        return self._replaced(node, key, yaml_text(edit.value) if edit.how == "set" else f"[{', '.join(items)}]", edit)

    def _with_new_key(self, node: Any, key: Any, parent: Any, keys: Keys, edit: Edit) -> str:
        value = _data_with(None, keys, edit)
        if isinstance(node, MappingNode) and node.flow_style:
            return self._in_brackets(node, yaml_text(value)[1:-1], edit, is_last=True)
        if isinstance(node, MappingNode):
            end, indent = self._end_of_line(_end_of(node)), node.value[0][0].start_mark.column
        elif parent is None:
            end, indent = len(self._text), 0
        elif key is not None and _is_empty(node) and not parent.flow_style:
            end, indent = self._end_of_line(key.end_mark.index), key.start_mark.column + 2
        else:
            return self._replaced(node, key, yaml_text(value), edit)
        gap = "\n" if not indent and self._text[:end].strip() else ""
        return self._inserted(end, gap + "".join(f"{' ' * indent}{line}\n" for line in _block(keys, edit)))

    def _with_new_item(self, node: Any, edit: Edit) -> str:
        if node.flow_style:
            return self._in_brackets(node, yaml_text(edit.value), edit, is_last=edit.how == "append")
        first = self._start_of_line(node.value[0].start_mark.index)
        dash = self._start_of_line(self._text.rindex("-", 0, node.value[0].start_mark.index))
        indent = self._text.index("-", dash) - dash
        place = self._end_of_line(_end_of(node)) if edit.how == "append" else min(first, dash)
        return self._inserted(place, f"{' ' * indent}- {yaml_text(edit.value)}{_beside(edit)}\n")

    def _in_brackets(self, node: Any, item: str, edit: Edit, *, is_last: bool) -> str:
        if node.value and is_last:
            last = node.value[-1]
            key, value = last if isinstance(last, tuple) else (None, last)
            end = self._after_colon(key) if key and _is_empty(value) else value.end_mark.index
            return self._commented(end, end, f"{' ' * _is_empty(value)}, {item}", edit)
        start = min(found for mark in "[{" if (found := self._text.find(mark, node.start_mark.index)) >= 0) + 1
        return self._commented(start, start, f"{item}, " if node.value else item, edit)

    def _replaced(self, node: Any, key: Any, written: str, edit: Edit) -> str:
        if key is not None and _is_empty(node):
            return self._commented(self._after_colon(key), self._after_colon(key), f" {written}", edit)
        return self._commented(node.start_mark.index, _end_of(node), written, edit)

    def _commented(self, start: int, end: int, written: str, edit: Edit) -> str:
        """Writes within a line, with the comment on a line of its own above."""
        line = self._start_of_line(start)
        before = self._text[line:start]
        indent = before[: len(before) - len(before.lstrip())]
        comment = f"{indent}# {printable(' '.join(edit.comment.split()))}\n" if edit.comment else ""
        return self._text[:line] + comment + before + written + self._text[end:]

    def _inserted(self, place: int, lines: str) -> str:
        return self._text[:place] + lines + self._text[place:]

    def _after_colon(self, key: Any) -> int:
        return self._text.find(":", key.end_mark.index) + 1

    def _start_of_line(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _end_of_line(self, index: int) -> int:
        """A `|` text ends after its line feed, and any other value before."""
        return self._text.index("\n", index - 1) + 1


def _pairs(node: Any) -> list[tuple[Any, Any]]:
    return node.value if isinstance(node, MappingNode) else []


def _is_blank(node: Any) -> bool:
    return isinstance(node, ScalarNode) and str(node.tag).endswith(":null")


def _is_empty(node: Any) -> bool:
    """Whether nothing at all is written, not even `null`."""
    return _is_blank(node) and not node.value


def _end_of(node: Any) -> int:
    """Where a node's last value ends. ruamel counts the comments after a block as part of it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    if isinstance(node, SequenceNode):
        return max(map(_end_of, node.value))
    key, value = node.value[-1]
    # An alias has the place of its anchor.
    return int(key.end_mark.index if _is_empty(value) else max(key.end_mark.index, _end_of(value)))


def _block(keys: Keys, edit: Edit) -> Iterator[str]:
    for depth, key in enumerate(keys[:-1]):
        yield f"{'  ' * depth}{yaml_text(key)}:"
    start = f"{'  ' * (len(keys) - 1)}{yaml_text(keys[-1])}:"
    if edit.how == "set":
        yield f"{start} {yaml_text(edit.value)}{_beside(edit)}"
    elif edit.comment or isinstance(edit.value, dict):
        yield from (start, f"{'  ' * len(keys)}- {yaml_text(edit.value)}{_beside(edit)}")
    else:
        yield f"{start} {yaml_text([edit.value])}"


def _beside(edit: Edit) -> str:
    return f"  # {printable(' '.join(edit.comment.split()))}" if edit.comment else ""
