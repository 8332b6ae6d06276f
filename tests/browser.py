"""Real Chromium, for the tests, the page's benchmark and the screenshot. It can reach nothing but loopback."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# A busy machine is slow, and a wait ends as soon as it is met.
PATIENCE = 90_000


@contextmanager
def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "`python3 dev.py test` installs Chromium"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        # Where there is no graphics card, imitating one takes most of the time.
        yield playwright.chromium.launch(executable_path=program, args=[*offline, "--disable-gpu"])


@contextmanager
def new_page(browser, **options):
    """A window with no login. Its `errors` are what it has logged or thrown, each with where that came from."""
    with browser.new_context(
        **{"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce", **options}
    ) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda line: line.type == "error" and page.errors.append((line.location["url"], line.text)))
        page.on("pageerror", lambda error: page.errors.append((error.stack, error.message)))
        yield page


def log_in(page, url, user, password):
    """Through the form of whichever auth manager it is."""
    page.goto(url)
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda address: "login" not in address)


def drawn(page, pane, selector=".node .title"):
    """The texts in a graph, once it is drawn."""
    graph = page.get_by_role("group", name=pane).locator("svg")
    graph.wait_for()
    return sorted(graph.locator(selector).all_text_contents())
