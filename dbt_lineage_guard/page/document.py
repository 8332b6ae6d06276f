"""Joins the assets into one HTML file, which loads nothing else."""

import re
import zlib
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from dbt_lineage_guard.page.modules import joined_modules

_ASSETS = Path(__file__).parent / "assets"


def stand_alone_page(report: bytes, relationships: bytes) -> bytes:
    """The page with a report's JSON inside it. The relationships, often half of it, are read only when needed."""
    # Packed, it is a tenth of the size, opens sooner, and holds nothing that could end its element.
    data = b"\n".join(
        b'<script type="text/plain" id="%s">%s</script>' % (name, b64encode(zlib.compress(part)))
        for name, part in ((b"relationships", relationships), (b"report", report))
    )
    return _page(connects_to="'none'").replace(b"<!-- report -->", data, 1)


def served_page() -> bytes:
    """The page without data. It asks the server that it came from for the report."""
    return _page(connects_to="'self'")


def is_our_page(html: bytes) -> bool:
    return b'<meta name="generator" content="lineage-guard">' in html


def icon() -> bytes:
    return (_ASSETS / "icon.svg").read_bytes()


@cache
def _page(connects_to: str) -> bytes:
    licence = _text("vendor/dagre.LICENSE")
    layout = f"/*\ndagre and graphlib\n\n{licence}*/\n" + _text("vendor/dagre.min.js").partition("/*! For license")[0]
    script = joined_modules(_ASSETS / "scripts", "main.js")
    style = "\n".join(map(_text, sorted(_ASSETS.glob("styles/*.css"))))
    policy = (
        f"default-src 'none'; script-src {_digest(layout)} {_digest(script)}; style-src {_digest(style)}; "
        f"img-src data:; connect-src {connects_to}; base-uri 'none'; form-action 'none'"
    )
    parts = {
        "policy": f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        "icon": f'<link rel="icon" href="data:image/svg+xml;base64,{b64encode(icon()).decode()}">',
        "styles": f"<style>{style}</style>",
        "scripts": f'<script>{layout}</script>\n<script type="module">{script}</script>',
    }
    return re.sub(r"<!-- (\w+) -->", lambda slot: parts.get(slot[1], slot[0]), _text("index.html")).encode()


def _text(name: str | Path) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
