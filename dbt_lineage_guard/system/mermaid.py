"""Mermaid flowcharts."""

import re
from collections.abc import Iterable, Iterator, Mapping


def label(text: str) -> str:
    """Text for between double quotes. Whatever Mermaid or HTML could take for syntax becomes an entity."""
    return re.sub(r"[^\w .,/()-]", lambda match: f"#{ord(match[0])};" if match[0].isprintable() else " ", text)


def subgraph(
    name: str, title: str, nodes: Mapping[str, tuple[str, str]], edges: Iterable[tuple[str, str]]
) -> Iterator[str]:
    """`nodes` maps a key to its text and its class. Users' names never become ids."""
    ids = {key: f"{name}{index}" for index, key in enumerate(nodes)}
    yield f'  subgraph {name}["{label(title)}"]'
    for key, (text, kind) in nodes.items():
        yield f'    {ids[key]}["{label(text)}"]{f":::{kind}" if kind else ""}'
    yield from (f"    {ids[start]} --> {ids[end]}" for start, end in edges if start in ids and end in ids)
    yield "  end"
