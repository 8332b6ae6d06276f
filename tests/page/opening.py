"""Opens the stand-alone page of a report."""

import json
from urllib.parse import urlencode

from dbt_lineage_guard.page.document import stand_alone_page

VIEWS = ("gaps", "owners", "impact", "levels", "relationships", "coverage")


def show(page, folder, **state):
    page.goto("about:blank")
    page.goto(f"{(folder / 'out/index.html').as_uri()}#{urlencode(state)}")
    page.locator(".detail").wait_for()
    return page.locator(".detail")


def with_page_of(folder, report):
    (folder / "out").mkdir(parents=True, exist_ok=True)
    parts = (json.dumps(part).encode() for part in (report, report["relationships"]))
    (folder / "out/index.html").write_bytes(stand_alone_page(*parts))
    return folder


def titles(page):
    return page.locator(".choice strong")
